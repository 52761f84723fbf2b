// Reverse-mode differentiation. Gradients are ordinary tensors, so they nest to any order and work under `compile`.
#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "weft/tensor.h"
#include "weft/variable.h"

namespace weft {

using TensorFunction = std::function<Tensor(const Tensor&)>;
using TensorsFunction = std::function<Tensor(const Tensors&)>;

struct ValueAndGrad {
  Tensor value;
  Tensor grad;
};

struct ValueAndGrads {
  Tensor value;
  Tensors grads;
};

/// `f(xs)`, and the gradient of `sum(f(xs) * dy)` for each of `xs`, which are float32 or complex64. `dy` defaults to
/// ones. The gradient is zero for an input that the result does not depend on.
ValueAndGrads differentiate(const TensorsFunction& f, const Tensors& xs, const Tensor& dy = {});

// Each of these four turns `f` into a function `g`, which is called as `g(x)` or `g(x, dy)`. See `differentiate`.

inline auto value_and_grads(TensorsFunction f) {
  return [f = std::move(f)](const Tensors& xs, const Tensor& dy = {}) { return differentiate(f, xs, dy); };
}
inline auto grads(TensorsFunction f) {
  return [f = std::move(f)](const Tensors& xs, const Tensor& dy = {}) { return differentiate(f, xs, dy).grads; };
}
inline auto value_and_grad(TensorFunction f) {
  return [f = std::move(f)](const Tensor& x, const Tensor& dy = {}) {
    ValueAndGrads result = differentiate([&](const Tensors& xs) { return f(xs[0]); }, Tensors{x}, dy);
    return ValueAndGrad{result.value, result.grads[0]};
  };
}
inline auto grad(TensorFunction f) {
  return [g = value_and_grad(std::move(f))](const Tensor& x, const Tensor& dy = {}) { return g(x, dy).grad; };
}

struct VariableGrad {
  Variable variable;
  Tensor grad;
};

struct VariableGrads {
  Tensor value;
  std::vector<VariableGrad> grads;

  /// Throws if there is no gradient for the variable.
  const Tensor& at(const Variable& variable) const;
};

/// The scalar `f()`, and its gradient for each trainable one of `variables`, in that order. With none given, it is for
/// all trainable variables, in the order in which `f` reads them. A variable that the result does not depend on is
/// left out, and it is an error if that leaves none.
VariableGrads variable_grads(const std::function<Tensor()>& f, const std::vector<Variable>& variables = {});

struct CustomGrad {
  Tensor value;
  /// Given the gradient of `value`, returns one for each input. An undefined tensor stands for zero.
  std::function<Tensors(const Tensor& dy)> gradient;
};

/// A function that computes the `value` of `f`, and whose gradient is the one that `f` supplies.
TensorsFunction custom_grad(std::function<CustomGrad(const Tensors&)> f);

/// The value of `x`, through which no gradient flows.
Tensor stop_gradient(const Tensor& x);

}  // namespace weft
