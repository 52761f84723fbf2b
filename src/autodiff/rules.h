// The gradient of each primitive. Rules are written with ops, so they can themselves be differentiated.
#pragma once

#include <span>

#include "autodiff/gradient_sum.h"
#include "core/primitive.h"

namespace weft::autodiff {

/// A recorded operation `y = op(inputs)`, and the gradient of `y`.
struct GradCall {
  const Operation& op;
  const Tensors& inputs;
  const Tensor& y;
  const Tensor& dy;
};

/// Adds the gradient of each input to its sum. A null sum marks an input whose gradient is not needed.
void propagate(const GradCall& call, std::span<GradientSum* const> sums);

/// The same for a Loop, from the gradients that have reached `results`.
void propagate_loop(const Tensor& loop, const Tensors& operands, GradientSum& results,
                    std::span<GradientSum* const> sums);

// Each gives the gradient of one input, in its shape, or an undefined tensor where that is zero everywhere.
Tensor unary_grad(const GradCall& call);
Tensor binary_grad(const GradCall& call, int input);
Tensor gather_grad(const GradCall& call);
Tensor scatter_grad(const GradCall& call, int input);
Tensor reduce_grad(const GradCall& call);
Tensor scan_grad(const GradCall& call);
Tensor normalize_grad(const GradCall& call);
Tensor conv_grad(const GradCall& call, int input);
Tensor pool_grad_grad(const GradCall& call);

void add_matmul_grad(const GradCall& call, int input, GradientSum& sum);

}  // namespace weft::autodiff
