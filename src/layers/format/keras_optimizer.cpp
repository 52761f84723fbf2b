// The inverse of `state_from_keras`.
#include <cmath>
#include <map>

#include "layers/format/keras.h"
#include "layers/format/keras_writer.h"
#include "layers/layer_state.h"
#include "layers/training/training_config.h"
#include "train/keras_state.h"
#include "train/optimizer_state.h"
#include "weft/ops/creation.h"
#include "weft/ops/math.h"
#include "weft/ops/reduce.h"

namespace weft::layer_impl {
namespace {

using train::KerasVariable;
using train::Optimizer;

Json settings_but_the_rate(const Optimizer& optimizer) {
  Optimizer::State::of(optimizer).follow_keras();
  Json settings = optimizer.to_json();
  settings.find("config")->erase("learningRate");
  // This setting comes from a LossScaleOptimizer around the optimizer, and not from the optimizer itself.
  settings.find("config")->erase("skipsNonFinite");
  return settings;
}

float nadam_momentum_product(double beta1, std::int64_t steps) {
  double product = 1;
  for (std::int64_t step = 1; step <= steps && product > 1e-45; ++step)
    product *= beta1 * (1 - 0.5 * std::pow(0.96, static_cast<double>(step)));
  return static_cast<float>(product);
}

/// For each weight, the value of each of its slots. Empty if one is missing.
std::vector<Tensors> slots_of(const NamedTensors& weights, const train::UpdateRule& rule,
                              const std::vector<io::Weight>& state) {
  std::multimap<std::string, Tensor> by_name;
  for (const io::Weight& weight : state) by_name.emplace(weight.name, weight.value);
  std::vector<Tensors> slots;
  for (const NamedTensor& weight : weights) {
    slots.emplace_back();
    for (const train::SlotSpec& slot : rule.slots) {
      const std::string name = weight.name + "/" + slot.suffix;
      const auto found = by_name.lower_bound(name);
      if (found == by_name.end() || found->first != name) return {};
      slots.back().push_back(by_name.extract(found).mapped());
    }
  }
  return slots;
}

/// The optimizer's variables in Keras's order, without those of a wrapper.
Tensors variables_of(const LayersModel::State& model, Json& saved) {
  io::ModelArtifacts now{.weights = model.optimizer_weights, .training_config = model.training_config};
  if (model.save_training) {
    now.weights.clear();
    model.save_training(now);
  }
  if (model.origin != Library::Keras3 || saved.is_null() || now.weights.empty()) return {};
  Json config =
      saved.is_string() ? class_json(saved.as_string(), Json::object({{"name", saved}, {"learning_rate", 1}})) : saved;
  unwrap_python_values(config);
  const Optimizer optimizer = Optimizer::from_json(now.training_config["optimizer_config"]);
  try {
    if (settings_but_the_rate(optimizer) != settings_but_the_rate(Optimizer::from_json(config))) return {};
  } catch (const Error&) {
    return {};  // weft lacks Keras's optimizer, and so has trained with another.
  }
  const NamedTensors weights = training::keras_trainable_weights(model.layer);
  const std::vector<Tensors> slots = slots_of(weights, Optimizer::State::of(optimizer).rule, now.weights);
  if (slots.empty()) return {};

  const Tensor steps = cast(now.weights[0].value, DType::Int64);
  Tensors values = {steps};
  if (config["config"]["learning_rate"].is_number()) {
    values.emplace_back(optimizer.learning_rate());
    if (saved.is_object()) saved.find("config")->set("learning_rate", optimizer.learning_rate());
  }
  for (const auto& [kind, weight, slot] : train::keras_variables(config, weights)) {
    values.push_back(
        kind == KerasVariable::Slot          ? slots[weight][slot]
        : kind == KerasVariable::NegatedSlot ? -slots[weight][slot]
        : kind == KerasVariable::RowMeans    ? mean(slots[weight][slot], -1)
        : kind == KerasVariable::ColumnMeans ? mean(slots[weight][slot], -2)
        : kind == KerasVariable::Unused      ? zeros(weights[weight].value.shape())
        : kind == KerasVariable::UnusedScalar
            ? Tensor(0.0F)
            : Tensor(nadam_momentum_product(config["config"].get_number("beta_1", 0.9), steps.item<std::int64_t>())));
  }
  return values;
}

bool is_mixed_float16(const Json& layer) {
  const Json& policy = layer["config"]["dtype"];
  if (!policy.is_null()) return (policy.is_string() ? policy : policy["config"]["name"]) == Json("mixed_float16");
  // A functional model does not record its policy.
  const Json& layers = layer["config"]["layers"];
  for (std::size_t i = 0; i < layers.size(); ++i) {
    if (is_mixed_float16(layers[i])) return true;
  }
  return false;
}

}  // namespace

NamedTensors keras_optimizer_datasets(const LayersModel::State& model, Json& config) {
  Json& compiled = *config.find("compile_config");
  Json& saved = *compiled.find("optimizer");
  const bool names_wrapper = saved["config"].contains("inner_optimizer");
  Tensors values = variables_of(model, names_wrapper ? *saved.find("config")->find("inner_optimizer") : saved);
  NamedTensors datasets;
  const auto add_values = [&](std::string_view prefix) {
    for (std::size_t i = 0; i < values.size(); ++i) datasets.push_back({fmt::format("{}{}", prefix, i), values[i]});
  };
  // With mixed precision, Keras's `compile` adds a LossScaleOptimizer that the config does not name.
  if (!values.empty() && (names_wrapper || (compiled.get_bool("auto_scale_loss", true) && is_mixed_float16(config)))) {
    add_values("optimizer/inner_optimizer/vars/");
    // The wrapper's unused step count and rate, the steps since its scale changed, and that scale.
    const Tensor none = zeros({}, DType::Int64);
    const auto scale = static_cast<float>(saved["config"].get_number("initial_scale", 0x1p15));
    values.insert(values.begin(), {none, Tensor(0.0F), none, Tensor(scale)});
  }
  add_values(train::kKerasStatePrefix);
  return datasets;
}

}  // namespace weft::layer_impl
