#include "backend/cpu/elementwise/scalar_ops.h"

#include <cstring>
#include <type_traits>

#include "backend/reference/scalar.h"

namespace weft::cpu {
namespace {

template <class T, int kArity>
void apply_scalar_op(const OpCall& call) {
  using Lane = std::conditional_t<std::is_same_v<T, float>, float, std::int32_t>;
  const OpParameters& parameters = call.parameters;
  const UnaryAttrs attrs{static_cast<UnaryOp>(parameters.code), parameters.alpha, parameters.beta};
  for (std::int64_t row = 0; row < call.rows; ++row) {
    for (std::int64_t i = 0; i < call.columns; ++i) {
      const auto read = [&](const LaneBlock& block) {
        Lane lane;
        std::memcpy(&lane, block.data + row * block.row_stride + (i & block.column_mask), sizeof lane);
        return static_cast<T>(lane);
      };
      const Lane result =
          kArity == 1 ? reference::unary(attrs, read(call.in[0]))
                      : reference::binary(static_cast<BinaryOp>(parameters.code), read(call.in[0]), read(call.in[1]));
      std::memcpy(call.out.data + row * call.out.row_stride + i, &result, sizeof result);
    }
  }
}

template <int kArity>
OpFunction scalar_op(DType dtype) {
  if (dtype == DType::Float32) return apply_scalar_op<float, kArity>;
  return dtype == DType::Int32 ? apply_scalar_op<std::int32_t, kArity> : apply_scalar_op<bool, kArity>;
}

}  // namespace

OpFunction scalar_unary_op(DType dtype) { return scalar_op<1>(dtype); }
OpFunction scalar_binary_op(DType dtype) { return scalar_op<2>(dtype); }

}  // namespace weft::cpu
