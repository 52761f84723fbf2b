#pragma once

#include <unordered_map>

#include "engine/record.h"

namespace weft::train {

/// Remembers the inputs of the softmaxes and sigmoids that this thread records while it lives. A cross-entropy that
/// starts from those is shorter, and exact where the probabilities have rounded to 0 or 1.
class LogitFinder final : public RecordListener {
 public:
  enum class Activation : std::uint8_t { Softmax, Sigmoid };

  /// The tensor that `activation` turned into `probabilities`. Undefined if no finder saw that happen.
  static Tensor logits_of(const Tensor& probabilities, Activation activation) {
    for (const RecordListener* listener : active()) {
      const auto* finder = dynamic_cast<const LogitFinder*>(listener);
      if (finder == nullptr) continue;
      const auto found = finder->seen_.find(&Node::of(probabilities));
      if (found != finder->seen_.end() && found->second.activation == activation) return found->second.logits;
    }
    return {};
  }

  void on_record(const Operation& op, std::span<const Tensor> inputs, const Tensor& output) override {
    if (op.is(Prim::Softmax)) seen_[&Node::of(output)] = {Activation::Softmax, inputs[0], output};
    if (op.is(UnaryOp::Sigmoid)) seen_[&Node::of(output)] = {Activation::Sigmoid, inputs[0], output};
  }
  void on_variable_read(const Variable&, const Tensor&) override {}

 private:
  struct Sighting {
    Activation activation;
    Tensor logits;
    Tensor probabilities;
  };
  std::unordered_map<const Node*, Sighting> seen_;
};

}  // namespace weft::train
