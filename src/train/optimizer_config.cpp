// Optimizers from options, names and JSON, and back to JSON.
#include <utility>

#include "core/check.h"
#include "train/config_reader.h"
#include "train/names.h"
#include "train/optimizer_state.h"
#include "train/schedules.h"

namespace weft::train {
namespace {

Optimizer assemble(std::string_view class_name, Json config, Schedule schedule, const Clip& clip) {
  return Optimizer::State::handle(
      std::make_shared<Optimizer::State>(make_update_rule(class_name, std::move(config)), std::move(schedule), clip));
}

template <class Options>
Optimizer from_options(std::string_view class_name, const Options& options, Json::Object settings) {
  settings.insert(settings.begin(), {"learningRate", options.learning_rate});
  return assemble(class_name, Json::object(std::move(settings)), options.schedule, options.clip);
}

template <class Options>
Json::Object moment_settings(const Options& options, Json::Object others) {
  others.insert(others.begin(), {{"beta1", options.beta1}, {"beta2", options.beta2}, {"epsilon", options.epsilon}});
  return others;
}

Clip read_clip(const ConfigReader& config, std::string_view value, std::string_view norm,
               std::string_view global_norm) {
  const auto limit = [&](std::string_view key) { return static_cast<float>(config.get_number(key, 0)); };
  return {limit(value), limit(norm), limit(global_norm)};
}

/// Keras 2's legacy optimizers have a `decay`, and some differ in their arithmetic. Gives the decay of the rate.
double read_legacy_settings(const std::string& key, const ConfigReader& keras, Json& config, Clip& clip) {
  // Before it became part of TensorFlow, Keras gave an optimizer no name.
  const bool standalone = !keras.json().contains("name");
  if (standalone) clip.global_norm = std::exchange(clip.norm, 0);
  if (standalone && key == "adagrad")
    config.set("initialAccumulatorValue", keras.get_number("initial_accumulator_value", 0));
  if (key == "adagrad" || (key == "rmsprop" && keras.get_number("momentum", 0) == 0))
    config.set("epsilonOutsideRoot", true);
  if (key != "nadam") return keras.get_number("decay", 0);
  config.set("scheduleDecay", keras.get_number("schedule_decay", keras.get_number("decay", 0.004)));
  return 0;
}

/// `config` holds what a wrapper adds.
Optimizer from_keras(std::string class_name, const Json& json, Json config) {
  const ConfigReader keras(json, class_name);
  const std::string key = lookup_key(class_name);
  if (key == "lossscaleoptimizer" || key == "lossscaleoptimizerv3") {
    // Scaling by a power of two changes nothing in float32. What remains is that a step which overflows is skipped.
    keras.ignore("name initial_scale dynamic_growth_steps loss_scale");
    if (keras.get_bool("dynamic", true)) config.set("skipsNonFinite", true);
    const Json& inner = keras.at(json.contains("optimizer") ? "optimizer" : "inner_optimizer");
    keras.finish();
    return from_keras(inner.get_string("class_name"), inner["config"], std::move(config));
  }

  keras.ignore("name jit_compile is_legacy_optimizer loss_scale_factor ema_momentum ema_overwrite_frequency");
  if (keras.get_bool("use_ema", false)) {
    config.set("emaMomentum", keras.get_number("ema_momentum", 0.99))
        .set("emaOverwriteFrequency", keras.get_int("ema_overwrite_frequency", 0))
        .set("emaKeepsStart", json.contains("is_legacy_optimizer"));
  }
  if (key == "sgd" && keras.get_number("momentum", 0) > 0) class_name = "Momentum";
  config.set("asKeras", true);
  const std::pair<std::string_view, std::string_view> renamed[] = {
      {"beta_1", "beta1"},
      {"beta_2", "beta2"},
      {"epsilon", "epsilon"},
      {"amsgrad", "amsgrad"},
      {"momentum", "momentum"},
      {"nesterov", "useNesterov"},
      {"centered", "centered"},
      {"rho", key == "rmsprop" ? "decay" : "rho"},
      {"weight_decay", "weightDecay"},
      {"initial_accumulator_value", "initialAccumulatorValue"},
      {"gradient_accumulation_steps", "accumulationSteps"},
  };
  for (const auto& [from, to] : renamed) {
    if (!keras[from].is_null()) config.set(to, keras[from]);
  }
  // None switches these off, where Muon's defaults are not 0.
  if (key == "muon" && keras.is_none("weight_decay")) config.set("weightDecay", 0);
  for (const char* option : {"adam_weight_decay", "rms_rate"}) {
    if (keras.is_none(option)) config.set(option, 0);
  }
  Clip clip = read_clip(keras, "clipvalue", "clipnorm", "global_clipnorm");
  const bool is_legacy = json.contains("decay") || json.contains("schedule_decay");
  const auto decay = static_cast<float>(is_legacy ? read_legacy_settings(key, keras, config, clip) : 0);

  Schedule schedule;
  if (const Json& rate = keras[json.contains("lr") ? "lr" : "learning_rate"]; rate.is_object()) {
    if (decay > 0) refuse_option("decay beside a schedule", decay);
    schedule = schedule_from_json(rate);
    config.set("learningRate", peak_rate(rate));
  } else {
    config.set("learningRate", rate);
    if (decay > 0) schedule = inverse_time_decay({.steps = 1, .rate = decay});
  }
  // The options of the rules that TF.js lacks keep their names. A rule refuses any that it does not know.
  for (const std::string& option : keras.unread()) config.set(option, json[option]);
  return assemble(class_name, std::move(config), std::move(schedule), clip);
}

}  // namespace

Optimizer::Optimizer(std::string_view name) : Optimizer(assemble(name, Json::object(), {}, {})) {}

Optimizer Optimizer::from_json(const Json& json) {
  if (json.is_string()) return Optimizer(std::string_view(json.as_string()));
  const std::string& class_name = json.get_string(json.contains("className") ? "className" : "class_name");
  const Json config = Json::object(json["config"].members());
  for (const char* key : {"learning_rate", "lr", "inner_optimizer", "optimizer"}) {
    if (config.contains(key)) return from_keras(class_name, config, Json::object());
  }
  return assemble(class_name, config,
                  config["schedule"].is_null() ? Schedule() : schedule_from_json(config["schedule"]),
                  read_clip(ConfigReader(config), "clipValue", "clipNorm", "globalClipNorm"));
}

Json Optimizer::to_json() const {
  const State& self = state();
  Json config = self.rule.config;
  config.set("learningRate", learning_rate());
  if (self.clip.value > 0) config.set("clipValue", self.clip.value);
  if (self.clip.norm > 0) config.set("clipNorm", self.clip.norm);
  if (self.clip.global_norm > 0) config.set("globalClipNorm", self.clip.global_norm);
  if (!self.schedule.config.is_null()) config.set("schedule", self.schedule.config);
  return Json::object({{"class_name", self.rule.class_name}, {"config", std::move(config)}});
}

Optimizer sgd(const SgdOptions& options) { return from_options("SGD", options, {}); }

Optimizer momentum(const MomentumOptions& options) {
  return from_options("Momentum", options, {{"momentum", options.momentum}, {"useNesterov", options.nesterov}});
}

Optimizer adagrad(const AdagradOptions& options) {
  return from_options("Adagrad", options,
                      {{"initialAccumulatorValue", options.initial_accumulator_value}, {"epsilon", options.epsilon}});
}

Optimizer adadelta(const AdadeltaOptions& options) {
  return from_options("Adadelta", options, {{"rho", options.rho}, {"epsilon", options.epsilon}});
}

Optimizer rmsprop(const RmsPropOptions& options) {
  return from_options("RMSProp", options,
                      {{"decay", options.decay},
                       {"momentum", options.momentum},
                       {"epsilon", options.epsilon},
                       {"centered", options.centered}});
}

Optimizer adam(const AdamOptions& options) {
  return from_options("Adam", options, moment_settings(options, {{"amsgrad", options.amsgrad}}));
}

Optimizer adamw(const AdamWOptions& options) {
  return from_options("AdamW", options,
                      moment_settings(options, {{"amsgrad", options.amsgrad}, {"weightDecay", options.weight_decay}}));
}

Optimizer adamax(const AdamaxOptions& options) {
  return from_options("Adamax", options, moment_settings(options, {{"decay", options.decay}}));
}

}  // namespace weft::train
