// The arithmetic of each optimizer. An update is one elementwise chain, which a plan runs as a single pass.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "weft/json.h"
#include "weft/named_tensor.h"

namespace weft::train {

/// A running value that an optimizer keeps for each variable.
struct SlotSpec {
  /// What follows the variable's name when it is saved.
  std::string suffix;
  float initial_value = 0;
  bool starts_as_weight = false;
};

/// Replaces one variable's slots, and returns the amount to subtract from the variable.
/// `weight` is its name, and its value after any weight decay.
using Update = std::function<Tensor(const Tensor& gradient, Tensors& slots, const NamedTensor& weight)>;

/// An exponential moving average (EMA) of each variable, which replaces the variable at the end of `fit`.
struct Averaging {
  double momentum;
  /// It also does so after every so many updates. 0 is never.
  std::int64_t overwrite_every;
  /// Whether the value from before the first step is part of it, as in Keras 2.
  bool keeps_start;
};

struct UpdateRule {
  /// As TF.js names it.
  std::string class_name;
  /// The settings with their defaults filled in, under TF.js's names.
  Json config;
  std::vector<SlotSpec> slots;
  /// How many of them `Update` sees. The moving average and the accumulated gradient follow those.
  std::size_t own_slots = 0;
  /// Works out what all variables share in one step. `step` is the float32 number of steps before it.
  std::function<Update(const Tensor& rate, const Tensor& step)> begin_step;

  double weight_decay = 0;
  std::optional<Averaging> averaging;
  /// An update follows the mean gradient of this many steps. The last slot adds them up.
  std::int64_t accumulation_steps = 1;
  /// A step in which any gradient is not finite changes nothing, as under Keras's loss scaling.
  bool skips_non_finite = false;
};

/// Throws if there is no such optimizer, or a setting is out of range.
UpdateRule make_update_rule(std::string_view class_name, Json config);

}  // namespace weft::train
