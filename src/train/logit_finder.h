#pragma once

#include <unordered_map>

#include "engine/record.h"

namespace weft::train {

/// Remembers the inputs of the softmaxes and sigmoids that this thread records while it lives. A cross-entropy that
/// starts from those is shorter, and exact where the probabilities have rounded to 0 or 1.
class LogitFinder final : public RecordListener {
 public:
  enum class Activation : std::uint8_t { Softmax, Sigmoid };

  struct Origin {
    Activation activation;
    Tensor logits;
    Tensor probabilities;
    bool hidden = true;
  };

  /// Null if no finder saw the tensor come out of an activation.
  static const Origin* origin_of(const Tensor& probabilities) { return find(probabilities); }

  /// The tensor that `activation` turned into `probabilities`. Undefined if no finder saw that happen.
  static Tensor logits_of(const Tensor& probabilities, Activation activation) {
    const Origin* found = find(probabilities);
    return found != nullptr && found->activation == activation ? found->logits : Tensor();
  }

  /// Keras's activations hide their input on their output, and every cross-entropy starts from that, even the one
  /// that belongs to the other activation.
  static Tensor hidden_logits_of(const Tensor& probabilities, Activation activation) {
    const Origin* found = find(probabilities);
    return found != nullptr && (found->hidden || found->activation == activation) ? found->logits : Tensor();
  }

  /// For a softmax or sigmoid that is a bare op of TensorFlow, which hides nothing.
  static void mark_bare(const Tensor& probabilities) {
    if (Origin* found = find(probabilities)) found->hidden = false;
  }

  void on_record(const Operation& op, std::span<const Tensor> inputs, const Tensor& output) override {
    if (op.is(Prim::Softmax)) seen_[&Node::of(output)] = {Activation::Softmax, inputs[0], output};
    if (op.is(UnaryOp::Sigmoid)) seen_[&Node::of(output)] = {Activation::Sigmoid, inputs[0], output};
  }
  void on_variable_read(const Variable&, const Tensor&) override {}

 private:
  static Origin* find(const Tensor& probabilities) {
    for (RecordListener* listener : active()) {
      auto* finder = dynamic_cast<LogitFinder*>(listener);
      if (finder == nullptr) continue;
      if (const auto found = finder->seen_.find(&Node::of(probabilities)); found != finder->seen_.end())
        return &found->second;
    }
    return nullptr;
  }
  std::unordered_map<const Node*, Origin> seen_;
};

}  // namespace weft::train
