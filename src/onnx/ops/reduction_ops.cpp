#include "onnx/op_call.h"
#include "weft/ops/creation.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/nn.h"
#include "weft/ops/reduce.h"
#include "weft/ops/shape.h"

namespace weft::onnx {
namespace {

/// Later opsets have the axes as an input.
constexpr std::string_view kReduceAttributes = "axes keepdims=1 noop_with_empty_axes=0";

using Reduction = Tensor (*)(const Tensor& x, const Ints& axes, bool keep_dims);

Tensor sum_of_sizes(const Tensor& x, const Ints& axes, bool keep_dims) { return sum(abs(x), axes, keep_dims); }
Tensor sum_of_squares(const Tensor& x, const Ints& axes, bool keep_dims) { return sum(square(x), axes, keep_dims); }
Tensor log_of_sum(const Tensor& x, const Ints& axes, bool keep_dims) { return log(sum(x, axes, keep_dims)); }

/// Integers go through a reduction that `NeedsFloats` as float64, and are then truncated.
template <Reduction Reduce, bool NeedsFloats = false>
Tensor reduce_op(OpCall& call) {
  const Tensor x = NeedsFloats && !is_floating(call[0].dtype()) ? cast(call[0], DType::Float64) : call[0];
  const Ints axes = call.ints_of("axes", 1);
  // A reduction over no axes still applies its elementwise parts, such as ReduceSumSquare's square, so it reduces a new
  // axis of size 1.
  const bool is_alone = axes.empty() && call.bool_attr("noop_with_empty_axes");
  return cast(is_alone ? Reduce(expand_dims(x, -1), -1, false) : Reduce(x, axes, call.bool_attr("keepdims")),
              call[0].dtype());
}

template <Tensor (*Find)(const Tensor&, int)>
Tensor arg_reduce_op(OpCall& call) {
  const Tensor& x = call[0];
  const int axis = call.axis_attr("axis", x.rank());
  const Tensor found =
      call.bool_attr("select_last_index") ? (x.dim(axis) - 1) - Find(reverse(x, axis), axis) : Find(x, axis);
  return cast(call.bool_attr("keepdims") ? expand_dims(found, axis) : found, DType::Int64);
}

template <Tensor (*Accumulate)(const Tensor&, int, const ScanOptions&)>
Tensor cumulative_op(OpCall& call) {
  return Accumulate(call[0], Check{}.axis(call.integer(1), call[0].rank()),
                    {.exclusive = call.bool_attr("exclusive"), .reverse = call.bool_attr("reverse")});
}

Tensor hardmax(const Tensor& x, int axis) {
  return x.size() == 0 ? x : one_hot(arg_max(x, axis), x.dim(axis), {.dtype = x.dtype(), .axis = axis});
}

/// Before opset 13, a row is all axes from `axis` on.
template <Tensor (*Apply)(const Tensor&, int)>
Tensor row_op(OpCall& call) {
  const Shape& shape = call[0].shape();
  const int axis = call.axis_attr("axis", shape.rank());
  if (call.opset() >= 13) return Apply(call[0], axis);
  return reshape(Apply(reshape(call[0], shape.slice(0, axis).append(shape.drop_first(axis).elements())), axis), shape);
}

}  // namespace

OpDefs reduction_ops() {
  static constexpr OpDef kOps[] = {
      {"ArgMax", {1}, 1, "axis=0 keepdims=1 select_last_index=0", arg_reduce_op<arg_max>},
      {"ArgMin", {1}, 1, "axis=0 keepdims=1 select_last_index=0", arg_reduce_op<arg_min>},
      {"CumProd", {26}, 2, "exclusive=0 reverse=0", cumulative_op<cumprod>},
      {"CumSum", {11}, 2, "exclusive=0 reverse=0", cumulative_op<cumsum>},
      {"Hardmax", {1, 12}, 1, "axis=1", row_op<hardmax>},
      {"Hardmax", {13}, 1, "axis=-1", row_op<hardmax>},
      {"LogSoftmax", {1, 12}, 1, "axis=1", row_op<log_softmax>},
      {"LogSoftmax", {13}, 1, "axis=-1", row_op<log_softmax>},
      {"Softmax", {1, 12}, 1, "axis=1", row_op<softmax>},
      {"Softmax", {13}, 1, "axis=-1", row_op<softmax>},
      {"ReduceL1", {1}, 2, kReduceAttributes, reduce_op<sum_of_sizes>},
      {"ReduceL2", {1}, 2, kReduceAttributes, reduce_op<euclidean_norm, true>},
      {"ReduceLogSum", {1}, 2, kReduceAttributes, reduce_op<log_of_sum, true>},
      {"ReduceLogSumExp", {1}, 2, kReduceAttributes, reduce_op<log_sum_exp, true>},
      {"ReduceMax", {1}, 2, kReduceAttributes, reduce_op<weft::max>},
      {"ReduceMean", {1}, 2, kReduceAttributes, reduce_op<weft::mean, true>},
      {"ReduceMin", {1}, 2, kReduceAttributes, reduce_op<weft::min>},
      {"ReduceProd", {1}, 2, kReduceAttributes, reduce_op<weft::prod>},
      {"ReduceSum", {1}, 2, kReduceAttributes, reduce_op<weft::sum>},
      {"ReduceSumSquare", {1}, 2, kReduceAttributes, reduce_op<sum_of_squares>},
  };
  return kOps;
}

}  // namespace weft::onnx
