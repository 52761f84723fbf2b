#include "weft/autodiff.h"

#include <unordered_map>

#include "autodiff/tape.h"
#include "core/check.h"
#include "weft/ops/creation.h"
#include "weft/ops/math.h"

namespace weft {
namespace {

using autodiff::Recorder;
using autodiff::Tape;

/// The same value as a node of its own, which a tape can tell from other uses of `x`.
Tensor alias_of(const Tensor& x) { return record({Prim::Reshape, type_of(x)}, {x}); }

/// Finds the variables that a function reads, and watches each value that they take.
class VariableSources {
 public:
  explicit VariableSources(const std::vector<Variable>& wanted) : open_(wanted.empty()) {
    for (const Variable& variable : wanted) add(variable);
  }

  void on_read(Recorder& recorder, const Variable& variable, const Tensor& value) {
    if (!variable.trainable() || !autodiff::is_differentiable(value.dtype())) return;
    if (open_) add(variable);
    const auto found = index_.find(variable.id());
    if (found == index_.end() || latest_[found->second] == &Node::of(value)) return;
    latest_[found->second] = &Node::of(value);
    positions_.push_back(recorder.watch(value));
    owners_.push_back(found->second);
  }

  const std::vector<int>& positions() const { return positions_; }

  std::vector<VariableGrad> collect(const Tensors& grads) {
    for (std::size_t i = 0; i < grads.size(); ++i) {
      Tensor& total = grads_[owners_[i]].grad;
      if (grads[i].defined()) total = total.defined() ? total + grads[i] : grads[i];
    }
    std::erase_if(grads_, [](const VariableGrad& entry) { return !entry.grad.defined(); });
    return std::move(grads_);
  }

 private:
  void add(const Variable& variable) {
    if (!index_.emplace(variable.id(), grads_.size()).second) return;
    grads_.push_back({variable});
    latest_.push_back(nullptr);
  }

  const bool open_;
  std::unordered_map<const void*, std::size_t> index_;
  std::vector<VariableGrad> grads_;
  std::vector<const Node*> latest_;
  std::vector<int> positions_;
  std::vector<std::size_t> owners_;
};

}  // namespace

ValueAndGrads differentiate(const TensorsFunction& f, const Tensors& xs, const Tensor& dy) {
  const Check check{"grad"};
  Tape tape;
  std::vector<int> sources;
  Tensor value;
  int result = -1;
  {
    Recorder recorder(tape);
    Tensors watched;
    for (const Tensor& x : xs) {
      check(autodiff::is_differentiable(x.dtype()), "input {} is {}, but only floats and complex64 have gradients",
            watched.size(), x.dtype());
      watched.push_back(alias_of(x));
      sources.push_back(recorder.watch(watched.back()));
    }
    value = f(watched);
    check(value.defined(), "the function returned no tensor");
    result = recorder.find(value);
  }
  check(autodiff::is_differentiable(value.dtype()), "the function returned {}, which has no gradient", value.dtype());
  check(!dy.defined() || dy.shape() == value.shape(), "dy has shape {}, but the function's result has {}",
        dy.defined() ? dy.shape() : Shape{}, value.shape());
  const Tensor seed = dy.defined() ? cast(dy, value.dtype()) : ones_like(value);
  Tensors grads = autodiff::backward(std::move(tape), result, seed, sources);
  for (std::size_t i = 0; i < xs.size(); ++i) {
    if (!grads[i].defined()) grads[i] = zeros_like(xs[i]);
  }
  return {std::move(value), std::move(grads)};
}

const Tensor& VariableGrads::at(const Variable& variable) const {
  for (const VariableGrad& entry : grads) {
    if (entry.variable == variable) return entry.grad;
  }
  fail("variable_grads: there is no gradient for '{}'", variable.name());
}

VariableGrads variable_grads(const std::function<Tensor()>& f, const std::vector<Variable>& variables) {
  const Check check{"variable_grads"};
  Tape tape;
  VariableSources sources(variables);
  Tensor value;
  int result = -1;
  {
    Recorder recorder(tape);
    recorder.variable_hook = [&](const Variable& variable, const Tensor& read) {
      sources.on_read(recorder, variable, read);
    };
    value = f();
    check(value.defined(), "the function returned no tensor");
    result = recorder.find(value);
  }
  check(value.rank() == 0 && is_floating(value.dtype()), "the function must return a float scalar, not {}",
        to_string(type_of(value)));
  std::vector<VariableGrad> grads =
      sources.collect(autodiff::backward(std::move(tape), result, ones_like(value), sources.positions()));
  check(!grads.empty(), "the result depends on no trainable variable. Read the variables inside the function");
  return {std::move(value), std::move(grads)};
}

TensorsFunction custom_grad(std::function<CustomGrad(const Tensors&)> f) {
  return [f = std::move(f)](const Tensors& inputs) {
    // The tapes see inside `f` too, since a second derivative goes through the values that `gradient` captures.
    const CustomGrad result = f(inputs);
    Check{"custom_grad"}(result.value.defined() && result.gradient, "the function must give a value and a gradient");
    Tensor output = stop_gradient(result.value);
    for (RecordListener* listener : RecordListener::active()) {
      if (auto* recorder = dynamic_cast<Recorder*>(listener)) recorder->add_custom(inputs, output, result.gradient);
    }
    return output;
  };
}

Tensor stop_gradient(const Tensor& x) {
  const PauseListeners pause;
  return alias_of(x);
}

}  // namespace weft
