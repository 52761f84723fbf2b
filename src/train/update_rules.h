// The arithmetic of each optimizer. An update is one elementwise chain, which a plan runs as a single pass.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "weft/json.h"
#include "weft/tensor.h"

namespace weft::train {

/// A running value that an optimizer keeps for each variable.
struct SlotSpec {
  /// What follows the variable's name when it is saved.
  std::string suffix;
  float initial_value = 0;
};

/// Replaces one variable's slots, and returns the amount to subtract from the variable.
using Update = std::function<Tensor(const Tensor& gradient, Tensors& slots)>;

struct UpdateRule {
  /// As TF.js names it.
  std::string class_name;
  /// The settings with their defaults filled in, under TF.js's names.
  Json config;
  std::vector<SlotSpec> slots;
  /// Works out what all variables share in one step. `step` is the float32 number of steps before it.
  std::function<Update(const Tensor& rate, const Tensor& step)> begin_step;

  double weight_decay = 0;
  /// An update follows the mean gradient of this many steps. The last slot adds them up, unseen by `Update`.
  std::int64_t accumulation_steps = 1;
  /// A step in which any gradient is not finite changes nothing, as under Keras's loss scaling.
  bool skips_non_finite = false;
};

/// Throws if there is no such optimizer, or a setting is out of range.
UpdateRule make_update_rule(std::string_view class_name, Json config);

}  // namespace weft::train
