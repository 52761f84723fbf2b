// The gradient of a loop is a loop in the other direction. Its step is the usual rules over the forward body, whose
// values it reads from stacked results of the forward loop. Only those that a rule uses are ever stored.
#include "autodiff/rules.h"
#include "autodiff/tape.h"
#include "engine/loop_trace.h"
#include "ops/primitives.h"
#include "weft/ops/creation.h"
#include "weft/ops/math.h"
#include "weft/ops/shape.h"

namespace weft::autodiff {
namespace {

/// For each value of the body, whether it depends on an operand whose gradient is needed.
std::vector<bool> find_active(const LoopAttrs& loop, std::span<GradientSum* const> sums) {
  const Graph& body = *loop.body;
  std::vector<bool> active(body.nodes.size());
  for (std::size_t i = 0; i < sums.size(); ++i) active[body.inputs[i]] = sums[i] != nullptr;
  for (bool again = true; std::exchange(again, false);) {
    for (ValueId id = 0; id < body.size(); ++id) {
      if (!is_differentiable(body[id].dtype())) continue;
      for (const ValueId input : body[id].inputs) active[id] = active[id] || active[input];
    }
    for (int i = 0; i < loop.states; ++i) {
      if (active[body.outputs[i]] && !active[body.inputs[i]]) active[body.inputs[i]] = again = true;
    }
  }
  return active;
}

class BackwardLoop {
 public:
  BackwardLoop(const Tensor& loop, const Tensors& operands, std::span<GradientSum* const> sums)
      : forward_(loop),
        loop_(Node::of(loop).as<LoopAttrs>()),
        body_(*loop_.body),
        operands_(operands),
        sums_(sums),
        active_(find_active(loop_, sums)),
        inner_(body_.nodes.size()) {}

  void run(const std::vector<GradientSum::OfResult>& results) {
    recall_forward_values();
    seed(results);
    for (ValueId id = body_.size(); id-- > 0;) {
      if (active_[id] && !body_[id].is_leaf()) propagate_node(id);
    }
    for (int i = 0; i < std::ssize(operands_); ++i) collect(i);
    trace_.close(next_states_, outputs_);
    trace_.run(loop_.steps, !loop_.reverse);
    for (const std::function<void()>& deliver : deliveries_) deliver();
  }

 private:
  bool is_state(int operand) const { return operand < loop_.states; }
  bool is_sequence(int operand) const { return !is_state(operand) && operand < loop_.states + loop_.sequences; }
  TensorType stacked_type(ValueId id) const {
    return {Shape{loop_.steps}.append(body_[id].shape()), body_[id].dtype()};
  }

  Tensors values_of(const std::vector<ValueId>& ids) const {
    Tensors tensors;
    for (const ValueId id : ids) tensors.push_back(values_[id]);
    return tensors;
  }

  void recall_forward_values() {
    values_.resize(body_.nodes.size());
    for (int i = loop_.states; i < std::ssize(operands_); ++i) {
      values_[body_.inputs[i]] = is_sequence(i) ? trace_.row(operands_[i]) : operands_[i];
    }
    for (ValueId id = 0; id < body_.size(); ++id) {
      const GraphNode& node = body_[id];
      if (values_[id].defined()) continue;
      // A view costs less to take again than to store. An inner loop cannot be stored.
      const bool repeats = node.is(PrimKind::Reshape) || node.is(PrimKind::View) || node.is(PrimKind::Loop);
      values_[id] = repeats ? record(node, values_of(node.inputs)) : trace_.row(node.type, [this, id] {
        return record({Prim::LoopResult, stacked_type(id), LoopResultAttrs{id, true}}, {forward_});
      });
    }
  }

  void seed(const std::vector<GradientSum::OfResult>& results) {
    std::vector<GradientSum> of_final_states(loop_.states);
    for (const auto& [result, gradient] : results) {
      if (!active_[result.value]) continue;
      const auto state = std::find(body_.outputs.begin(), body_.outputs.end(), result.value) - body_.outputs.begin();
      if (result.stacked) {
        inner_[result.value].add(trace_.row(gradient));
      } else if (state < loop_.states) {
        of_final_states[state].add(gradient);
      } else {
        const Shape all = stacked_type(result.value).shape;
        PadAttrs at_last_step{Ints::filled(all.size(), 0), Ints::filled(all.size(), 1)};
        at_last_step.begin[0] = loop_.reverse ? 0 : loop_.steps - 1;
        inner_[result.value].add(
            trace_.row(prim::pad(expand_dims(gradient, 0), zeros({}, gradient.dtype()), all, at_last_step)));
      }
    }
    for (int i = 0; i < loop_.states; ++i) {
      if (!active_[body_.inputs[i]]) continue;
      const Tensor carried = trace_.state(take_or_zeros(of_final_states[i], body_[body_.inputs[i]].type));
      inner_[body_.outputs[i]].add(carried);
    }
  }

  static Tensor take_or_zeros(GradientSum& sum, const TensorType& type) {
    const Tensor total = sum.take(type);
    return total.defined() ? total : zeros(type.shape, type.dtype);
  }

  void propagate_node(ValueId id) {
    const GraphNode& node = body_[id];
    std::vector<GradientSum*> targets;
    for (const ValueId input : node.inputs) targets.push_back(active_[input] ? &inner_[input] : nullptr);
    const Tensors inputs = values_of(node.inputs);
    if (node.is(Prim::Loop)) return propagate_loop(values_[id], inputs, inner_[id], targets);
    const Tensor dy = inner_[id].take(node.type);
    if (dy.defined()) propagate({node, inputs, values_[id], dy}, targets);
  }

  /// Hands the gradient of one input of the body to the next step, or out of the loop.
  void collect(int operand) {
    const ValueId id = body_.inputs[operand];
    if (!active_[id]) return;
    GradientSum* const sum = sums_[operand];
    if (is_state(operand)) {
      const Tensor next = next_states_.emplace_back(take_or_zeros(inner_[id], body_[id].type));
      if (sum != nullptr) deliveries_.emplace_back([this, sum, next] { sum->add(trace_.last(next)); });
      return;
    }
    if (!is_sequence(operand)) collect_products(inner_[id], *sum);
    const Tensor gradient = inner_[id].take(body_[id].type);
    if (!gradient.defined()) return;
    if (is_sequence(operand)) {
      outputs_.push_back(gradient);
      deliveries_.emplace_back([this, sum, gradient] { sum->add(trace_.stacked(gradient)); });
    } else {
      const Tensor total = next_states_.emplace_back(trace_.state(zeros_like(operands_[operand])) + gradient);
      deliveries_.emplace_back([this, sum, total] { sum->add(trace_.last(total)); });
    }
  }

  /// A weight's gradient is one product over all the steps, and not one for each.
  void collect_products(GradientSum& inner, GradientSum& sum) {
    const auto [lefts, rights] = inner.take_products();
    for (std::size_t i = 0; i < lefts.size(); ++i) {
      outputs_.insert(outputs_.end(), {lefts[i], rights[i]});
      deliveries_.emplace_back([this, &sum, left = lefts[i], right = rights[i]] {
        const auto all_rows = [&](const Tensor& x) { return reshape(trace_.stacked(x), {-1, x.dim(1)}); };
        const Tensor all_left = all_rows(left);
        sum.add_product(all_left, all_rows(right));
      });
    }
  }

  const Tensor& forward_;
  const LoopAttrs& loop_;
  const Graph& body_;
  const Tensors& operands_;
  const std::span<GradientSum* const> sums_;
  const std::vector<bool> active_;

  LoopTrace trace_;
  /// For each value of the forward body, what it is in a backward step, and its gradient there.
  Tensors values_;
  std::vector<GradientSum> inner_;
  Tensors next_states_;
  Tensors outputs_;
  std::vector<std::function<void()>> deliveries_;
};

}  // namespace

void propagate_loop(const Tensor& loop, const Tensors& operands, GradientSum& results,
                    std::span<GradientSum* const> sums) {
  const std::vector<GradientSum::OfResult> gradients = results.take_results();
  if (!gradients.empty()) BackwardLoop(loop, operands, sums).run(gradients);
}

}  // namespace weft::autodiff
