// Finds a built-in loss by name, reads its options, and prepares its targets. loss_definitions.cpp has the formulas.
#include "train/losses.h"

#include <algorithm>

#include "core/text.h"
#include "ops/index_check.h"
#include "train/comparison.h"
#include "train/config_reader.h"
#include "train/loss_definitions.h"
#include "train/names.h"
#include "weft/ops/creation.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/reduce.h"
#include "weft/ops/shape.h"

namespace weft::train {
namespace {

const LossDefinition* find_loss_definition(std::string_view name) {
  const std::string key = lookup_key(name);
  if (key.empty()) return nullptr;
  for (const LossDefinition& definition : loss_definitions()) {
    if (key == lookup_key(definition.name) || key == definition.aliases[0] || key == definition.aliases[1]) {
      return &definition;
    }
  }
  return nullptr;
}

Reduction read_reduction(const ConfigReader& config) {
  const std::string name = config.get_string("reduction", config.is_none("reduction") ? "none" : "mean");
  if (name == "sum") return Reduction::Sum;
  if (name == "none") return Reduction::None;
  if (name == "mean_with_sample_weight") return Reduction::WeightedMean;
  if (name != "mean" && name != "sum_over_batch_size" && name != "auto") refuse_option("reduction", name);
  return Reduction::Mean;
}

LossSettings read_loss_settings(const LossDefinition& definition, const Json& config, Library library) {
  LossSettings settings;
  settings.library = library;
  settings.as_keras = !config.is_null() || library != Library::Tfjs;
  const ConfigReader reader(config, definition.name);
  reader.ignore("name dtype fn");
  reader.ignore(definition.options);
  settings.reduction = read_reduction(reader);
  reader.finish();

  settings.from_logits = reader.get_bool("from_logits", false);
  settings.label_smoothing = static_cast<float>(reader.get_number("label_smoothing", 0));
  settings.delta = static_cast<float>(reader.get_number("delta", 1));
  if (!reader["alpha"].is_null()) settings.alpha = reader.get_numbers("alpha");
  settings.gamma = reader.get_number("gamma", settings.gamma);
  settings.balance_classes = reader.get_bool("apply_class_balancing", false);
  settings.config = config;
  if (definition.has_class_axis)
    settings.axis = static_cast<int>(std::clamp<std::int64_t>(reader.get_int("axis", -1), -99, 99));
  if (!reader["ignore_class"].is_null()) settings.ignored_class = reader.get_int("ignore_class");
  return settings;
}

/// What `Loss::function` holds for a built-in loss. `std::function::target` finds it again, with its settings.
struct BuiltinLoss {
  const LossDefinition* definition;
  LossSettings settings;

  Tensor classes_last(const Tensor& x) const {
    return settings.axis == -1 || settings.axis == x.rank() - 1 ? x : move_axis(x, settings.axis, -1);
  }

  Tensor labels(const Tensor& y_true, const Tensor& y_pred) const {
    return class_numbers({definition->name}, y_true.rank() == y_pred.rank() ? classes_last(y_true) : y_true,
                         classes_last(y_pred));
  }

  Tensor operator()(const Tensor& y_true, const Tensor& y_pred) const {
    const Check check{definition->name};
    LossSettings now = settings;
    const bool squeezed = y_true.rank() > 1 && y_true.shape().append(1) == y_pred.shape();
    now.finds_logits = !squeezed && !(now.ignored_class && now.library == Library::Keras3);
    if (definition->targets == TargetForm::Own)
      return definition->compute(cast(y_true, DType::Int32), cast(y_pred, DType::Float32), now);
    if (definition->targets == TargetForm::LikePredictions) {
      const auto [t, p] = align(check, y_true, y_pred);
      now.smoothed_classes = t.rank() == 0 ? 1 : t.dim(now.library == Library::Keras3 ? -1 : now.axis);
      return definition->compute(classes_last(t), classes_last(p), now);
    }
    const Tensor p = classes_last(cast(y_pred, DType::Float32));
    Tensor classes = labels(y_true, y_pred);
    const Tensor counted = now.ignored_class ? classes != *now.ignored_class : Tensor();
    if (counted.defined()) classes = where(counted, classes, 0);
    const Tensor hot = one_hot(in_range(check, classes, p.dim(-1), 0, "class"), p.dim(-1), {.dtype = DType::Float32});
    const Tensor values = definition->compute(hot, p, now);
    return counted.defined() ? where(counted, values, 0.0f) : values;
  }
};

/// Only the options that the loss has: one set of them may be meant for the losses of several outputs.
Json keras_config_of(std::string_view name, const LossOptions& options) {
  const LossDefinition* definition = find_loss_definition(name);
  Json config;
  const auto set = [&](std::string_view key, Json value) {
    if (definition != nullptr && definition->options.find(key) != std::string_view::npos)
      config.set(key, std::move(value));
  };
  if (options.from_logits) set("from_logits", true);
  if (options.label_smoothing != 0) set("label_smoothing", options.label_smoothing);
  if (options.delta != 1) set("delta", options.delta);
  return config;
}

Loss known_loss(std::string_view name, const Json& keras_config) {
  if (std::optional<Loss> loss = find_loss(name, keras_config)) return std::move(*loss);
  fail("unknown loss '{}'. The losses are {}", name, join_each(loss_definitions(), &LossDefinition::name));
}

}  // namespace

NamedConfig read_objective(const Json& json) {
  if (json.is_string()) return {json.as_string()};
  const Json& config = json["config"];
  if (config.is_string()) return {config.as_string(), Json::object()};
  if (config["fn"].is_null()) return {json.get_string("class_name"), Json::object(config.members())};
  // The function may be an object, with a config of its own.
  NamedConfig wrapped = read_objective(config["fn"]);
  for (const auto& [key, value] : config.members()) {
    if (key != "fn") wrapped.config.set(key, value);
  }
  wrapped.config = Json::object(wrapped.config.members());
  return wrapped;
}

bool is_tfjs_loss(std::string_view name) {
  const LossDefinition* definition = find_loss_definition(name);
  return definition != nullptr && definition->in_tfjs;
}

std::optional<Loss> find_loss(std::string_view name, const Json& keras_config, Library library) {
  const LossDefinition* definition = find_loss_definition(name);
  if (definition == nullptr) return {};
  const LossSettings settings = read_loss_settings(*definition, keras_config, library);
  Loss loss(std::string(definition->name), BuiltinLoss{definition, settings});
  loss.config =
      keras_config.is_null() ? Json(loss.name) : Json::object({{"class_name", loss.name}, {"config", keras_config}});
  loss.sum_over_batch = settings.reduction == Reduction::Sum;
  loss.ignored_class = settings.ignored_class;
  return loss;
}

Loss as_in(Library library, Loss loss) {
  if (auto* builtin = loss.function.target<BuiltinLoss>()) {
    builtin->settings.library = library;
    builtin->settings.as_keras |= library != Library::Tfjs;
    builtin->settings.ignored_class = loss.ignored_class;
  }
  return loss;
}

Reduction reduction_of(const Loss& loss) {
  if (loss.sum_over_batch) return Reduction::Sum;
  const auto* builtin = loss.function.target<BuiltinLoss>();
  const Reduction saved = builtin != nullptr ? builtin->settings.reduction : Reduction::Mean;
  return saved == Reduction::Sum ? Reduction::Mean : saved;
}

Tensor counted_classes(const Loss& loss, const Tensor& y_true, const Tensor& y_pred) {
  if (!loss.ignored_class) return {};
  const auto* builtin = loss.function.target<BuiltinLoss>();
  return (builtin != nullptr ? builtin->labels(y_true, y_pred) : class_numbers({"ignore_class"}, y_true, y_pred)) !=
         *loss.ignored_class;
}

Loss::Loss(std::string_view loss_name, const LossOptions& options)
    : Loss(known_loss(loss_name, keras_config_of(loss_name, options))) {}

Loss::Loss(std::string loss_name, SampleFunction loss_function)
    : name(std::move(loss_name)), function(std::move(loss_function)), config(name) {}

Loss Loss::from_json(const Json& json) {
  const NamedConfig named = read_objective(json);
  return known_loss(named.name, named.config);
}

}  // namespace weft::train
