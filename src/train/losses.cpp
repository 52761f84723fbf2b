#include "train/losses.h"

#include <cmath>
#include <limits>
#include <numbers>

#include "train/logit_finder.h"
#include "train/names.h"
#include "weft/ops/creation.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/nn.h"
#include "weft/ops/reduce.h"
#include "weft/ops/shape.h"

namespace weft::train {
namespace {

constexpr double kEpsilon = 1e-7;

struct LossSettings : LossOptions {
  /// Keras leaves a cross-entropy unclipped where it can find the logits, and reads hinge labels of 0 as -1.
  bool as_keras = false;
  double alpha = 0.25;
  double gamma = 2;
  bool balance_classes = false;
};

Tensor at_least_epsilon(const Tensor& x) { return clip_by_value(x, kEpsilon, std::numeric_limits<float>::max()); }

Tensor clip_probabilities(const Tensor& p) { return clip_by_value(p, kEpsilon, 1 - kEpsilon); }

Tensor smooth_labels(const Tensor& labels, float smoothing, std::int64_t classes) {
  return smoothing == 0 ? labels : labels * (1 - smoothing) + smoothing / static_cast<float>(classes);
}

Tensor log_probabilities(const Tensor& y_pred, const LossSettings& settings) {
  if (settings.from_logits) return log_softmax(y_pred);
  const Tensor logits = LogitFinder::logits_of(y_pred, LogitFinder::Activation::Softmax);
  if (!logits.defined()) return log(clip_probabilities(y_pred / sum(y_pred, -1, true)));
  return settings.as_keras ? log_softmax(logits) : maximum(log_softmax(logits), std::log(kEpsilon));
}

Tensor binary_logits(const Tensor& y_pred, const LossSettings& settings) {
  if (settings.from_logits) return y_pred;
  Tensor logits = LogitFinder::logits_of(y_pred, LogitFinder::Activation::Sigmoid);
  if (!logits.defined()) {
    const Tensor p = clip_probabilities(y_pred);
    return log(p / (1.0f - p));
  }
  const double highest = static_cast<float>(1 - kEpsilon);
  return settings.as_keras ? logits : clip_by_value(logits, std::log(kEpsilon), std::log(highest / (1 - highest)));
}

Tensor categorical_entropy(const Tensor& t, const Tensor& p, const LossSettings& settings) {
  return -sum(smooth_labels(t, settings.label_smoothing, t.dim(-1)) * log_probabilities(p, settings), -1);
}

Tensor categorical_focal_entropy(const Tensor& t, const Tensor& p, const LossSettings& settings) {
  const Tensor log_p = log_probabilities(p, settings);
  const Tensor focus = pow(-expm1(log_p), settings.gamma) * settings.alpha;
  return -sum(smooth_labels(t, settings.label_smoothing, t.dim(-1)) * log_p * focus, -1);
}

Tensor binary_entropy(const Tensor& t, const Tensor& p, const LossSettings& settings) {
  const Tensor logits = binary_logits(p, settings);
  return mean(softplus(logits) - logits * smooth_labels(t, settings.label_smoothing, 2), -1);
}

Tensor binary_focal_entropy(const Tensor& t, const Tensor& p, const LossSettings& settings) {
  const Tensor labels = smooth_labels(t, settings.label_smoothing, 2);
  const Tensor logits = binary_logits(p, settings);
  const Tensor missed = labels * sigmoid(-logits) + (1.0f - labels) * sigmoid(logits);
  Tensor losses = pow(missed, settings.gamma) * (softplus(logits) - logits * labels);
  if (settings.balance_classes) losses *= labels * settings.alpha + (1.0f - labels) * (1 - settings.alpha);
  return mean(losses, -1);
}

Tensor hinge_margins(const Tensor& t, const Tensor& p, const LossSettings& settings) {
  const Tensor signs = settings.as_keras ? where(all(logical_or(t == 0.0f, t == 1.0f)), t * 2.0f - 1.0f, t) : t;
  return relu(1.0f - signs * p);
}

Tensor negative_cosine(const Tensor& t, const Tensor& p, const LossSettings&) {
  return -sum(l2_normalize(t, -1, kEpsilon) * l2_normalize(p, -1, kEpsilon), -1);
}

Tensor divergence(const Tensor& t, const Tensor& p, const LossSettings&) {
  return sum(t * log(clip_by_value(t, kEpsilon, 1) / clip_by_value(p, kEpsilon, 1)), -1);
}

Tensor log_cosh(const Tensor& t, const Tensor& p, const LossSettings&) {
  const Tensor error = p - t;
  return mean(error + softplus(error * -2.0f) - std::numbers::ln2, -1);
}

Tensor huber(const Tensor& t, const Tensor& p, const LossSettings& settings) {
  const Tensor error = abs(p - t);
  return mean(where(error <= settings.delta, square(error) * 0.5f, (error - settings.delta / 2) * settings.delta), -1);
}

struct LossDefinition {
  std::string_view name;
  /// Other names, as lookup keys.
  std::string_view aliases[2];
  Tensor (*compute)(const Tensor& y_true, const Tensor& y_pred, const LossSettings&);
  bool in_tfjs = true;
  /// The targets are class numbers.
  bool sparse = false;
};

using Given = const Tensor&;

constexpr LossDefinition kLosses[] = {
    {"mean_squared_error", {"mse"}, [](Given t, Given p, const LossSettings&) { return mean(square(p - t), -1); }},
    {"mean_absolute_error", {"mae"}, [](Given t, Given p, const LossSettings&) { return mean(abs(p - t), -1); }},
    {"mean_absolute_percentage_error",
     {"mape"},
     [](Given t, Given p, const LossSettings&) { return mean(abs((t - p) / at_least_epsilon(abs(t))), -1) * 100.0f; }},
    {"mean_squared_logarithmic_error",
     {"msle"},
     [](Given t, Given p, const LossSettings&) {
       return mean(square(log1p(at_least_epsilon(p)) - log1p(at_least_epsilon(t))), -1);
     }},
    {"hinge", {}, [](Given t, Given p, const LossSettings& s) { return mean(hinge_margins(t, p, s), -1); }},
    {"squared_hinge",
     {},
     [](Given t, Given p, const LossSettings& s) { return mean(square(hinge_margins(t, p, s)), -1); }},
    {"categorical_hinge",
     {},
     [](Given t, Given p, const LossSettings&) { return relu(max((1.0f - t) * p, -1) - sum(t * p, -1) + 1.0f); }},
    {"poisson", {}, [](Given t, Given p, const LossSettings&) { return mean(p - t * log(p + kEpsilon), -1); }},
    {"logcosh", {"logcosherror"}, log_cosh},
    {"categorical_crossentropy", {"cce"}, categorical_entropy},
    {"sparse_categorical_crossentropy", {}, categorical_entropy, true, true},
    {"binary_crossentropy", {"bce"}, binary_entropy},
    {"kullback_leibler_divergence", {"kld", "kldivergence"}, divergence},
    {"cosine_proximity", {"cosine", "cosinesimilarity"}, negative_cosine},
    {"huber", {"huberloss"}, huber, false},
    {"binary_focal_crossentropy", {}, binary_focal_entropy, false},
    {"categorical_focal_crossentropy", {}, categorical_focal_entropy, false},
};

const LossDefinition* find_loss_definition(std::string_view name) {
  const std::string key = lookup_key(name);
  if (key.empty()) return nullptr;
  for (const LossDefinition& definition : kLosses) {
    if (key == lookup_key(definition.name) || key == definition.aliases[0] || key == definition.aliases[1]) {
      return &definition;
    }
  }
  return nullptr;
}

LossSettings read_loss_settings(const Check& check, const Json& config) {
  LossSettings settings;
  if (config.is_null()) return settings;
  check(config.get_int("axis", -1) == -1, "only axis -1 is supported, got {}", config["axis"].brief());
  settings.as_keras = true;
  settings.from_logits = config.get_bool("from_logits", false);
  settings.label_smoothing = static_cast<float>(config.get_number("label_smoothing", 0));
  settings.delta = static_cast<float>(config.get_number("delta", 1));
  settings.alpha = config.get_number("alpha", settings.alpha);
  settings.gamma = config.get_number("gamma", settings.gamma);
  settings.balance_classes = config.get_bool("apply_class_balancing", false);
  return settings;
}

Json keras_config_of(const LossOptions& options) {
  Json config;
  if (options.from_logits) config.set("from_logits", true);
  if (options.label_smoothing != 0) config.set("label_smoothing", options.label_smoothing);
  if (options.delta != 1) config.set("delta", options.delta);
  return config;
}

Loss known_loss(std::string_view name, const Json& keras_config) {
  if (std::optional<Loss> loss = find_loss(name, keras_config)) return std::move(*loss);
  std::string names;
  for (const LossDefinition& definition : kLosses) names += (names.empty() ? "" : ", ") + std::string(definition.name);
  fail("unknown loss '{}'. The losses are {}", name, names);
}

}  // namespace

Compared align(const Check& check, const Tensor& y_true, const Tensor& y_pred) {
  Compared pair{cast(y_true, DType::Float32), cast(y_pred, DType::Float32)};
  if (y_pred.shape().append(1) == y_true.shape()) pair.y_pred = expand_dims(pair.y_pred, -1);
  if (y_true.shape().append(1) == y_pred.shape()) pair.y_true = expand_dims(pair.y_true, -1);
  check(pair.y_true.shape() == pair.y_pred.shape(), "the targets have shape {}, but the predictions {}{}",
        y_true.shape(), y_pred.shape(),
        y_pred.rank() > 1 && y_true.size() * y_pred.dim(-1) == y_pred.size()
            ? ". For class numbers, use sparse_categorical_crossentropy"
            : "");
  return pair;
}

Tensor class_numbers(const Check& check, const Tensor& y_true, const Tensor& y_pred) {
  check(y_pred.rank() > 0, "the predictions need an axis of classes");
  const Shape samples = y_pred.shape().drop_last(1);
  check(y_true.shape() == samples || y_true.shape() == samples.append(1),
        "predictions of shape {} need class numbers of shape {}, got {}", y_pred.shape(), samples, y_true.shape());
  return reshape(cast(y_true, DType::Int32), samples);
}

Tensor spread_weights(const Check& check, const Tensor& weights, const Shape& values) {
  Shape shape = weights.shape();
  if (shape.rank() == values.rank() + 1 && shape.back() == 1) shape = shape.drop_last(1);
  check(shape.rank() <= values.rank() && shape == values.slice(0, shape.rank()),
        "weights of shape {} do not fit samples of shape {}", weights.shape(), values);
  shape = shape.append(Ints::filled(values.size() - shape.size(), 1));
  return broadcast_to(reshape(cast(weights, DType::Float32), shape), values);
}

NamedConfig read_objective(const Json& json) {
  if (json.is_string()) return {json.as_string()};
  const Json& config = json["config"];
  if (config.is_string()) return {config.as_string(), Json::object()};
  if (config["fn"].is_null()) return {json.get_string("class_name"), Json::object(config.members())};
  return {read_objective(config["fn"]).name, config};
}

bool is_tfjs_loss(std::string_view name) {
  const LossDefinition* definition = find_loss_definition(name);
  return definition != nullptr && definition->in_tfjs;
}

std::optional<Loss> find_loss(std::string_view name, const Json& keras_config) {
  const LossDefinition* definition = find_loss_definition(name);
  if (definition == nullptr) return {};
  const Check check{definition->name};
  const LossSettings settings = read_loss_settings(check, keras_config);
  Loss loss(std::string(definition->name), [=](const Tensor& y_true, const Tensor& y_pred) {
    const Tensor targets =
        definition->sparse ? one_hot(class_numbers(check, y_true, y_pred), y_pred.dim(-1), {.dtype = DType::Float32})
                           : y_true;
    const Compared pair = align(check, targets, y_pred);
    return definition->compute(pair.y_true, pair.y_pred, settings);
  });
  loss.config =
      keras_config.is_null() ? Json(loss.name) : Json::object({{"class_name", loss.name}, {"config", keras_config}});
  loss.sum_over_batch = keras_config["reduction"] == Json("sum");
  if (!keras_config["ignore_class"].is_null()) loss.ignored_class = keras_config.get_int("ignore_class");
  return loss;
}

Loss::Loss(std::string_view loss_name, const LossOptions& options)
    : Loss(known_loss(loss_name, keras_config_of(options))) {}

Loss::Loss(std::string loss_name, SampleFunction loss_function)
    : name(std::move(loss_name)), function(std::move(loss_function)), config(name) {}

Loss Loss::from_json(const Json& json) {
  const NamedConfig named = read_objective(json);
  return known_loss(named.name, named.config);
}

}  // namespace weft::train
