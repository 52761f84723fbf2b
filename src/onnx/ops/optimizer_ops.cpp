// One step of an optimizer, from the domain ai.onnx.preview.training.
#include "onnx/op_call.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"

namespace weft::onnx {
namespace {

/// After the rate and the step, the inputs are all weights, then all gradients, and then all of each kind of state.
/// `update(weights, gradient, states)` gives the new weights and states, and the outputs are grouped in the same way.
template <class Update>
Tensors update_each_weight(const OpCall& call, int states, const Update& update) {
  const int count = (call.count() - 2) / (2 + states);
  if (call.count() != 2 + count * (2 + states)) fail("it needs {} inputs for each weight", 2 + states);
  Tensors outputs(static_cast<std::size_t>(count) * (1 + states));
  for (int i = 0; i < count; ++i) {
    Tensors before;
    for (int state = 0; state < states; ++state) before.push_back(call[2 + (2 + state) * count + i]);
    const Tensor& x = call[2 + i];
    const Tensors after = update(x, call[2 + count + i] + x * call.float_attr("norm_coefficient"), before);
    for (int kind = 0; kind <= states; ++kind) outputs[kind * count + i] = cast(after[kind], x.dtype());
  }
  return outputs;
}

Tensor step_number(const OpCall& call) { return cast(call.scalar(1), call[0].dtype()); }

Tensors adagrad_op(OpCall& call) {
  const Tensor rate = call.scalar(0) / (step_number(call) * call.float_attr("decay_factor") + 1.0F);
  return update_each_weight(call, 1, [&](const Tensor& x, const Tensor& gradient, const Tensors& states) -> Tensors {
    const Tensor squares = states[0] + square(gradient);
    return {x - rate * gradient / (sqrt(squares) + call.float_attr("epsilon")), squares};
  });
}

Tensors momentum_op(OpCall& call) {
  const float alpha = call.float_attr("alpha");
  const Tensor beta = where(step_number(call) > 0.0F, call.float_attr("beta"), 1.0F);
  return update_each_weight(call, 1, [&](const Tensor& x, const Tensor& gradient, const Tensors& states) -> Tensors {
    const Tensor velocity = states[0] * alpha + gradient * beta;
    return {x - call.scalar(0) * (call.string_attr("mode") == "nesterov" ? gradient + velocity * alpha : velocity),
            velocity};
  });
}

Tensors adam_op(OpCall& call) {
  const double alpha = call.float_attr("alpha"), beta = call.float_attr("beta");
  const Tensor step = step_number(call);
  const Tensor rate =
      call.scalar(0) * where(step > 0.0F, sqrt(1.0F - pow(beta, step)) / (1.0F - pow(alpha, step)), 1.0F);
  return update_each_weight(call, 2, [&](const Tensor& x, const Tensor& gradient, const Tensors& states) -> Tensors {
    const Tensor mean = states[0] * alpha + gradient * (1 - alpha),
                 squares = states[1] * beta + square(gradient) * (1 - beta);
    const Tensor moved = x - rate * mean / (sqrt(squares) + call.float_attr("epsilon"));
    return {moved * (1 - call.float_attr("norm_coefficient_post")), mean, squares};
  });
}

}  // namespace

OpDefs optimizer_ops() {
  static constexpr OpDef kOps[] = {
      {"ai.onnx.preview.training.Adagrad",
       {1, 1},
       kManyInputs,
       "decay_factor=0 epsilon=1e-6 norm_coefficient=0",
       adagrad_op},
      {"ai.onnx.preview.training.Adam",
       {1, 1},
       kManyInputs,
       "alpha=0.9 beta=0.999 epsilon=1e-6 norm_coefficient=0 norm_coefficient_post=0",
       adam_op},
      {"ai.onnx.preview.training.Momentum",
       {1, 1},
       kManyInputs,
       "alpha! beta! mode!standard|nesterov norm_coefficient!",
       momentum_op},
  };
  return kOps;
}

}  // namespace weft::onnx
