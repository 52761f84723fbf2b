#include "train/keras_state.h"

#include <algorithm>

#include "train/optimizer_state.h"
#include "train/rule_settings.h"
#include "weft/ops/creation.h"

namespace weft::train {
namespace {

/// Without the wrapper that scales the loss.
const Json& inner_settings(const Json& optimizer) {
  const Json& settings = optimizer["config"];
  for (const char* key : {"inner_optimizer", "optimizer"}) {
    if (settings.contains(key)) return inner_settings(settings[key]);
  }
  return settings;
}

std::vector<KerasVariable> layout_of(const UpdateRule& rule, const Json& settings, const NamedTensors& weights) {
  using enum KerasVariable::Kind;
  const bool is_legacy = settings.contains("decay") || settings.contains("schedule_decay");
  const bool is_keras2 = is_legacy || settings.contains("is_legacy_optimizer");
  const std::string& name = rule.class_name;
  std::vector<KerasVariable> layout;
  const auto for_all_weights = [&](std::size_t slot, KerasVariable::Kind kind = Slot) {
    for (std::size_t i = 0; i < weights.size(); ++i) layout.push_back({kind, i, slot});
  };
  for (std::size_t slot = rule.own_slots; slot < rule.slots.size(); ++slot) for_all_weights(slot);
  if (name == "SGD") {
    if (is_keras2 && !is_legacy) for_all_weights(0, Unused);
  } else if (name == "Momentum") {
    for_all_weights(0, NegatedSlot);
  } else if (name == "RMSProp" || (is_legacy && name != "Ftrl")) {
    for (std::size_t slot = 0; slot < rule.own_slots; ++slot) {
      if (rule.slots[slot].suffix != "momentum" || rule.config.get_number("momentum", 1) > 0) for_all_weights(slot);
    }
  } else {
    // The first two slots of each weight lie together.
    for (std::size_t i = 0; i < weights.size(); ++i) {
      if (name == "Adafactor" && weights[i].value.rank() > 1) {
        layout.insert(layout.end(), {{RowMeans, i}, {ColumnMeans, i}});
      } else if (name == "Adafactor" && !is_keras2) {
        layout.insert(layout.end(), 2, {UnusedScalar, i});
      }
      layout.push_back({Slot, i, 0});
      if (rule.own_slots > 1 && (name != "Muon" || muon_uses_adam(rule.config, weights[i])))
        layout.push_back({Slot, i, 1});
    }
    if (rule.own_slots > 2) for_all_weights(2);
    if (name == "Nadam" && !is_keras2) layout.push_back({MomentumProduct});
  }
  return layout;
}

}  // namespace

std::vector<KerasVariable> keras_variables(const Json& config, const NamedTensors& weights) {
  return layout_of(Optimizer::State::of(Optimizer::from_json(config)).rule, inner_settings(config), weights);
}

NamedTensors state_from_keras(const Json& config, const NamedTensors& weights, NamedTensors variables) {
  Optimizer optimizer;
  try {
    optimizer = Optimizer::from_json(config);
  } catch (const Error&) {
    return {};  // The model still predicts. Training reads the config again, and reports this.
  }
  const UpdateRule& rule = Optimizer::State::of(optimizer).rule;
  const std::vector<KerasVariable> layout = layout_of(rule, inner_settings(config), weights);
  std::sort(variables.begin(), variables.end(), [](const NamedTensor& a, const NamedTensor& b) {
    return a.name.size() != b.name.size() ? a.name.size() < b.name.size() : a.name < b.name;
  });
  // The step count and perhaps the rate come first, after the scalars of Keras 3's LossScaleOptimizer if there is one.
  constexpr std::size_t kLossScaleScalars = 4;
  const std::size_t scalars = variables.size() - std::min(layout.size(), variables.size());
  const std::size_t first_own = scalars > kLossScaleScalars ? kLossScaleScalars : 0;
  if (scalars != first_own + 1 && scalars != first_own + 2) return {};
  for (std::size_t i = 0; i < scalars; ++i) {
    if (variables[i].value.rank() != 0) return {};
  }

  NamedTensors state = {{"iter", cast(variables[first_own].value, DType::Int32)}};
  for (const SlotSpec& slot : rule.slots) {
    for (const auto& [name, value] : weights) state.push_back({name + "/" + slot.suffix, zeros(value.shape())});
  }
  for (std::size_t i = 0; i < layout.size(); ++i) {
    const auto [kind, weight, slot] = layout[i];
    if (kind != KerasVariable::Slot && kind != KerasVariable::NegatedSlot) continue;
    const Tensor value = cast(variables[scalars + i].value, DType::Float32);
    if (value.shape() != weights[weight].value.shape()) return {};
    state[1 + slot * weights.size() + weight].value = kind == KerasVariable::Slot ? value : -value;
  }
  return state;
}

}  // namespace weft::train
