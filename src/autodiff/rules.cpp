#include "autodiff/rules.h"

#include "core/check.h"
#include "engine/record.h"
#include "ops/primitives.h"
#include "weft/ops/creation.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/reduce.h"
#include "weft/ops/shape.h"

namespace weft::autodiff {
namespace {

Tensor unbroadcast(const Tensor& dy, const Shape& shape) {
  if (dy.dtype() != DType::Complex64) return prim::sum_to(dy, shape);
  return prim::as_complex(prim::sum_to(prim::as_pairs(dy), shape.append(2)));
}

Tensor select_grad(const GradCall& call, int input) {
  const Tensor& condition = call.inputs[0];
  return prim::sum_to(input == 1 ? where(condition, call.dy, 0.0f) : where(condition, 0.0f, call.dy),
                      call.inputs[input].shape());
}

Tensor pad_grad(const GradCall& call, int input) {
  const auto& [begin, step] = call.op.as<PadAttrs>();
  Tensor inside = prim::slice(call.dy, call.inputs[0].shape(), {begin, step});
  return input == 0 ? inside : unbroadcast(call.dy, {}) - unbroadcast(inside, {});
}

Tensor fft_grad(const GradCall& call) {
  const bool inverse = call.op.as<FftAttrs>().inverse;
  const auto length = static_cast<float>(call.dy.dim(1));
  return record({Prim::Fft, call.op.type, FftAttrs{!inverse}}, {call.dy}) * (inverse ? 1 / length : length);
}

void add_concat_grads(const GradCall& call, std::span<GradientSum* const> sums) {
  const int axis = call.op.as<AxisAttrs>().axis;
  std::int64_t offset = 0;
  for (std::size_t i = 0; i < sums.size(); ++i) {
    const std::int64_t length = call.inputs[i].dim(axis);
    if (sums[i] != nullptr) sums[i]->add(slice_axis(call.dy, axis, offset, length));
    offset += length;
  }
}

Tensor input_grad(const GradCall& call, int input) {
  const auto& [op, inputs, y, dy] = call;
  const TensorType& type = type_of(inputs[input]);
  switch (op.prim) {
    case Prim::Unary:
      return unary_grad(call);
    case Prim::Binary:
      return binary_grad(call, input);
    case Prim::Select:
      return select_grad(call, input);
    case Prim::Cast:
      return cast(dy, type.dtype);
    case Prim::Reshape:
      return record({Prim::Reshape, type}, {dy});
    case Prim::Transpose:
      return prim::transpose(dy, prim::inverse_permutation(op.as<TransposeAttrs>().permutation));
    case Prim::Broadcast:
      return unbroadcast(dy, type.shape);
    case Prim::Pad:
      return pad_grad(call, input);
    case Prim::Gather:
      return gather_grad(call);
    case Prim::Scatter:
      return scatter_grad(call, input);
    case Prim::Reduce:
      return reduce_grad(call);
    case Prim::Scan:
      return scan_grad(call);
    case Prim::Softmax:
      return y * (dy - sum(dy * y, -1, true));
    case Prim::LogSoftmax:
      return dy - exp(y) * sum(dy, -1, true);
    case Prim::Normalize:
      return normalize_grad(call);
    case Prim::Conv:
    case Prim::ConvGradInput:
    case Prim::ConvGradFilter:
      return conv_grad(call, input);
    case Prim::Pool:
      return record({Prim::PoolGrad, type, op.attrs}, {dy, inputs[0]});
    case Prim::PoolGrad:
      return input == 0 ? pool_grad_grad(call) : Tensor();
    case Prim::Resize:
      return record({Prim::ResizeGrad, type, op.attrs}, {dy});
    case Prim::ResizeGrad:
      return record({Prim::Resize, type, op.attrs}, {dy});
    case Prim::Fft:
      return fft_grad(call);
    default:
      fail("grad: {} has no gradient. Give it one with custom_grad, or use stop_gradient", name_of(op));
  }
}

}  // namespace

void propagate(const GradCall& call, std::span<GradientSum* const> sums) {
  if (call.op.is(Prim::Concat)) return add_concat_grads(call, sums);
  if (call.op.is(Prim::LoopResult)) return sums[0]->add_result(call.op.as<LoopResultAttrs>(), call.dy);
  for (int input = 0; input < static_cast<int>(sums.size()); ++input) {
    GradientSum* const sum = sums[input];
    if (sum == nullptr) continue;
    if (call.y.size() == 0 || call.inputs[input].size() == 0) {
      sum->add(zeros_like(call.inputs[input]));
    } else if (call.op.is(Prim::Slice)) {
      sum->add_slice(call.dy, call.op.as<SliceAttrs>());
    } else if (call.op.is(Prim::MatMul)) {
      add_matmul_grad(call, input, *sum);
    } else if (const Tensor gradient = input_grad(call, input); gradient.defined()) {
      sum->add(gradient);
    }
  }
}

}  // namespace weft::autodiff
