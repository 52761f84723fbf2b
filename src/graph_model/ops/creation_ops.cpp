#include "core/numbers.h"
#include "engine/record.h"
#include "graph_model/ops/common.h"
#include "graph_model/run/op_call.h"
#include "weft/ops/creation.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"

namespace weft::tf {
namespace {

Tensor range_op(OpCall& call) {
  const DType dtype = call[0].dtype();
  return with_arithmetic_of(dtype, [&]<class T>(T) {
    const auto bound = [&](int input) { return cast(call[input], dtype_of<T>).template item<T>(); };
    const T start = bound(0), limit = bound(1), delta = bound(2);
    std::vector<T> values(range_length(start, limit, delta));
    if (values.empty() && start != limit) fail("a step of {} does not lead from {} to {}", delta, start, limit);
    for (std::size_t i = 0; i < values.size(); ++i) {
      if constexpr (std::is_integral_v<T>) {
        values[i] = i == 0 ? start : values[i - 1] + delta;
      } else {
        values[i] = start + static_cast<T>(i) * delta;
      }
    }
    // Stored, since shapes and indices are read from it while tracing.
    const TensorType type{{std::ssize(values)}, dtype};
    BufferPtr buffer = Buffer::allocate(type.bytes());
    cast_numbers(values.data(), dtype_of<T>, buffer->data(), dtype, std::ssize(values));
    return from_buffer(type, std::move(buffer));
  });
}

Tensor linspace_op(OpCall& call) {
  const std::int64_t count = call.integer(2);
  if (count < 1) fail("the number of values must be positive, and is {}", count);
  require_room(count, sizeof(double));
  const auto spaced = [&]<class T>(T start, T stop) {
    std::vector<T> values(count, stop);
    const T step = (stop - start) / static_cast<T>(count - 1);
    for (std::int64_t i = 1; i + 1 < count; ++i) values[i] = start + step * static_cast<T>(i);
    values[0] = start;
    return tensor(values);
  };
  if (call[0].dtype() == DType::Float64) return spaced(call.number(0), call.number(1));
  return spaced(static_cast<float>(call.number(0)), static_cast<float>(call.number(1)));
}

Tensor one_hot_op(OpCall& call) {
  const Tensor hot = one_hot(call[0], call.integer(1), {.axis = call.small_attr("axis")});
  return call.count() < 4 ? cast(hot, call.dtype_attr("T")) : where(cast(hot, DType::Bool), call[2], call[3]);
}

}  // namespace

OpDefs creation_ops() {
  static constexpr OpDef kOps[] = {
      {"Fill", +[](OpCall& call) { return fill(call.shape(0), reshape(call[1], {})); }},
      {"Ones", +[](OpCall& call) { return ones(call.shape(0), call.dtype_attr("T")); }},
      {"Zeros", +[](OpCall& call) { return zeros(call.shape(0), call.dtype_attr("T")); }},
      {"Empty", +[](OpCall& call) { return zeros(call.shape(0), call.dtype_attr("dtype")); }},
      {"OnesLike", ones_like},
      {"ZerosLike", zeros_like},
      {"LinSpace", linspace_op},
      {"OneHot", one_hot_op},
      {"Range", range_op},
  };
  return kOps;
}

}  // namespace weft::tf
