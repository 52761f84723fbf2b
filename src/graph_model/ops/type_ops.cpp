#include <bit>
#include <cstring>

#include "core/half.h"
#include "graph_model/ops/common.h"
#include "graph_model/run/op_call.h"
#include "weft/ops/creation.h"
#include "weft/ops/host_op.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/reduce.h"

namespace weft::tf {
namespace {

template <float (*Round)(float)>
Tensor rounded_on_host(const Tensor& x) {
  static const HostOp op = host_op("RoundToHalf", [](std::span<const HostArray> inputs, HostArray& output) {
    const std::span<const float> values = inputs[0].data();
    std::transform(values.begin(), values.end(), output.mutable_data().begin(), Round);
  });
  return op({x}, x.shape(), DType::Float32);
}

float nearest_half(float value) {
  const std::uint16_t half = to_half(value);
  widen_halves(&half, 1, &value);
  return value;
}

float nearest_bfloat16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  return value != value ? value : std::bit_cast<float>((bits + 0x7fffU + (bits >> 16 & 1)) & 0xffff0000U);
}

Tensor cast_op(OpCall& call) {
  const DataType to = call.type_attr("DstT");
  const DType dtype = call.dtype_attr("DstT");
  // The upper half of uint32 is held as negative numbers.
  constexpr float kHalfRange = 0x1p31F;
  Tensor x = call[0];
  if (call.type_attr("SrcT") == DataType::Uint32 && dtype == DType::Float32) x = where(x < 0, x + 2 * kHalfRange, x);
  if (to == DataType::Uint32 && x.dtype() == DType::Float32) x = where(x >= kHalfRange, x - 2 * kHalfRange, x);
  const Tensor result = cast(x, dtype);
  if (to == DataType::Half) return rounded_on_host<nearest_half>(result);
  if (to == DataType::Bfloat16) return rounded_on_host<nearest_bfloat16>(result);
  return wrap_to(result, to);
}

Tensor same_bits_as(const Tensor& x, DType dtype) {
  static const HostOp op = host_op("Bitcast", [](std::span<const HostArray> inputs, HostArray& output) {
    std::memcpy(output.elements, inputs[0].elements, output.shape.elements() * sizeof(float));
  });
  return x.dtype() == dtype ? x : op({x}, x.shape(), dtype);
}

Tensor bitcast_op(OpCall& call) {
  const DataType from = call.type_attr("T");
  const DataType to = call.type_attr("type");
  if (from == to) return call[0];
  for (const DataType type : {from, to}) {
    if (type != DataType::Float && (dtype_for(type) != DType::Int32 || stored_size(type) > 4)) {
      fail("only float32 and integers of up to 32 bits can be reinterpreted, not {}", name_of(type));
    }
  }
  if (call[0].dtype() != dtype_for(from)) fail("the input is {}, and not {}", call[0].dtype(), name_of(from));
  const int from_bits = bit_width(from);
  const int to_bits = bit_width(to);
  const Tensor shifts = range(0, std::max(from_bits, to_bits), std::min(from_bits, to_bits), DType::Int32);
  Tensor bits = same_bits_as(call[0], DType::Int32);
  if (to_bits < from_bits) bits = right_shift(expand_dims(bits, -1), shifts);
  if (to_bits > from_bits) bits = sum(left_shift(bitwise_and(bits, (1 << from_bits) - 1), shifts), -1);
  return same_bits_as(wrap_to(bits, to), *dtype_for(to));
}

}  // namespace

OpDefs type_ops() {
  static constexpr OpDef kOps[] = {
      {"Bitcast", bitcast_op},
      {"Cast", cast_op},
  };
  return kOps;
}

}  // namespace weft::tf
