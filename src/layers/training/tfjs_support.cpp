// Which training configs TF.js 4.22 compiles, and trains with as weft does.
#include <algorithm>

#include "layers/portable/portable.h"
#include "train/losses.h"

namespace weft::layer_impl {
namespace {

bool is_tfjs_metric(std::string_view name) {
  constexpr std::string_view kNames[] = {"accuracy",
                                         "acc",
                                         "crossentropy",
                                         "ce",
                                         "mse",
                                         "mae",
                                         "mape",
                                         "cosine",
                                         "precision",
                                         "binary_accuracy",
                                         "categorical_accuracy",
                                         "categorical_crossentropy",
                                         "sparse_categorical_crossentropy"};
  return std::find(std::begin(kNames), std::end(kNames), name) != std::end(kNames);
}

/// TF.js takes a list of names, or a name for each output.
bool all_are_known(const Json& names, bool (*is_known)(std::string_view)) {
  const auto is_known_name = [&](const Json& name) { return name.is_string() && is_known(name.as_string()); };
  if (names.is_array()) return std::all_of(names.items().begin(), names.items().end(), is_known_name);
  if (!names.is_object()) return is_known_name(names);
  return std::all_of(names.members().begin(), names.members().end(),
                     [&](const Json::Member& entry) { return is_known_name(entry.second); });
}

bool is_tfjs_optimizer(const Json& optimizer) {
  constexpr std::string_view kClasses[] = {"SGD", "Momentum", "Adagrad", "Adadelta", "RMSProp", "Adam", "Adamax"};
  if (std::count(std::begin(kClasses), std::end(kClasses), optimizer.get_string("class_name", "")) == 0) return false;
  const Json& settings = optimizer["config"];
  for (const std::string_view key : {"schedule", "clipValue", "clipNorm", "globalClipNorm", "weightDecay", "asKeras",
                                     "accumulationSteps", "skipsNonFinite", "emaMomentum"}) {
    if (settings.contains(key)) return false;
  }
  return settings.contains("learningRate") && settings["amsgrad"] != Json(true);
}

}  // namespace

bool tfjs_compiles(const Json& config) {
  return is_tfjs_optimizer(config["optimizer_config"]) && all_are_known(config["loss"], train::is_tfjs_loss) &&
         (config["metrics"].is_null() || all_are_known(config["metrics"], is_tfjs_metric)) &&
         !config.get_bool("skip_masked_steps", false) && config["loss_weights"].is_null() &&
         config["weighted_metrics"].is_null();
}

}  // namespace weft::layer_impl
