#pragma once

#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "train/update_rules.h"
#include "weft/train/optimizer.h"

namespace weft::train {

/// One variable in an optimizer's step: its value, its gradient and its slots.
struct VariableUpdate {
  Tensor value;
  Tensor grad;
  Tensors slots;
  std::string name = {};
};

class Optimizer::State {
 public:
  State(UpdateRule rule, Schedule schedule, const Clip& clip);
  static Optimizer handle(std::shared_ptr<State> state) { return Optimizer(std::move(state)); }

  static State& of(const Optimizer& optimizer) { return optimizer.state(); }

  /// Changes to Keras's arithmetic, unless the optimizer holds state that was gathered with TF.js's.
  void follow_keras();
  /// Gives slots to the variables that have none yet, in this order, which is the order in which they are saved.
  void adopt(const std::vector<Variable>& variables);
  void apply(std::vector<VariableGrad> grads);
  /// The arithmetic of `apply`, on state that the caller keeps. Replaces each value and slot, and gives the next count.
  Tensor advance(std::vector<VariableUpdate>& entries, const Tensor& base_rate, const Tensor& count) const;
  /// Gives these variables their moving averages, if the rule keeps any.
  void assign_averages(const std::vector<Variable>& variables);
  NamedTensors weights() const;
  /// `model_names` are those of all weights of the model. If the state is named after these, it never goes by position.
  void set_weights(const NamedTensors& weights, const std::unordered_set<std::string>& model_names = {});

  UpdateRule rule;
  const Schedule schedule;
  const Clip clip;
  const Variable rate;
  const Variable iterations;

 private:
  struct Slots {
    Variable owner;
    std::vector<Variable> values;
  };
  struct SavedSlots {
    std::string owner_name;
    Tensors values;
  };

  /// For each variable, the values that its slots start from: those it takes out of `saved`, or the initial ones.
  std::vector<Tensors> claim(const std::vector<Variable>& variables, std::vector<SavedSlots>& saved) const;

  std::vector<Slots> slots_;
  std::unordered_map<const void*, std::size_t> positions_;
  /// Restored, for variables that this optimizer has not met yet.
  std::vector<SavedSlots> unclaimed_;
  bool trusts_names_ = false;
};

}  // namespace weft::train
