#include "train/losses.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "ops/index_check.h"
#include "train/config_reader.h"
#include "train/joint_losses.h"
#include "train/logit_finder.h"
#include "train/names.h"
#include "weft/autodiff.h"
#include "weft/ops/creation.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/nn.h"
#include "weft/ops/reduce.h"
#include "weft/ops/shape.h"

namespace weft::train {
namespace {

constexpr double kEpsilon = 1e-7;

using Activation = LogitFinder::Activation;

struct LossSettings : LossOptions {
  Library library = Library::Tfjs;
  /// Keras leaves a cross-entropy unclipped where it can find the logits, and reads hinge labels of 0 as -1. So does a
  /// loss with options in any model, as TF.js has none.
  bool as_keras = false;
  /// One for all classes, or one for each.
  std::vector<double> alpha = {0.25};
  double gamma = 2;
  bool balance_classes = false;
  /// Of the classes.
  int axis = -1;
  std::optional<std::int64_t> ignored_class;
  Reduction reduction = Reduction::Mean;
  /// For the options that only one loss has.
  Json config;

  // These follow from the tensors of one call.
  /// False where Keras changes the predictions before it looks for their logits.
  bool finds_logits = true;
  /// Keras 3 spreads the smoothing of labels over the size of the last axis, whichever holds the classes.
  std::int64_t smoothed_classes = 0;
};

Tensor at_least_epsilon(const Tensor& x) { return clip_by_value(x, kEpsilon, std::numeric_limits<float>::max()); }

Tensor clip_probabilities(const Tensor& p) { return clip_by_value(p, kEpsilon, 1 - kEpsilon); }

Tensor smooth_labels(const Tensor& labels, float smoothing, std::int64_t classes) {
  return smoothing == 0 ? labels : labels * (1 - smoothing) + smoothing / static_cast<float>(classes);
}

/// The logits behind the predictions, or the predictions themselves if they are said to be logits. Else undefined.
Tensor logits_behind(const Tensor& y_pred, Activation activation, const LossSettings& settings) {
  if (settings.library == Library::Tfjs)
    return settings.from_logits ? y_pred : LogitFinder::logits_of(y_pred, activation);
  const Tensor hidden = settings.finds_logits ? LogitFinder::hidden_logits_of(y_pred, activation) : Tensor();
  return !hidden.defined() && settings.from_logits ? y_pred : hidden;
}

Tensor clipped_shares(const Tensor& p) { return clip_probabilities(p / sum(p, -1, true)); }

Tensor log_probabilities(const Tensor& y_pred, const LossSettings& settings) {
  const Tensor logits = logits_behind(y_pred, Activation::Softmax, settings);
  if (!logits.defined()) return log(clipped_shares(y_pred));
  return settings.as_keras ? log_softmax(logits) : maximum(log_softmax(logits), std::log(kEpsilon));
}

Tensor categorical_entropy(const Tensor& t, const Tensor& p, const LossSettings& settings) {
  const Tensor labels = smooth_labels(t, settings.label_smoothing, settings.smoothed_classes);
  const Tensor log_p = log_probabilities(p, settings);
  Tensor losses = -sum(labels * log_p, -1);
  const Tensor logits = logits_behind(p, Activation::Softmax, settings);
  if (settings.library == Library::Tfjs || !logits.defined()) return losses;
  // TensorFlow's gradient is softmax - labels, also where the labels do not add up to one.
  const Tensor missing = stop_gradient(exp(log_p) * (1.0f - sum(labels, -1, true)));
  const Tensor term = sum(missing * logits, -1);
  return losses + (term - stop_gradient(term));
}

Tensor sparse_entropy(const Tensor& t, const Tensor& p, const LossSettings& settings) {
  const bool renormalizes =
      settings.library != Library::Tfjs && !logits_behind(p, Activation::Softmax, settings).defined();
  const Tensor losses =
      -sum(t * (renormalizes ? log_softmax(log(clip_probabilities(p))) : log_probabilities(p, settings)), -1);
  if (settings.label_smoothing == 0) return losses;
  LossSettings plain = settings;
  plain.finds_logits = false;
  return losses * (1 - settings.label_smoothing) - mean(log_probabilities(p, plain), -1) * settings.label_smoothing;
}

Tensor class_factors(const LossSettings& settings) {
  return tensor(std::vector<float>(settings.alpha.begin(), settings.alpha.end()));
}

Tensor categorical_focal_entropy(const Tensor& t, const Tensor& p, LossSettings settings) {
  settings.finds_logits &= settings.library != Library::Keras3;
  Tensor log_p;
  if (settings.library == Library::Tfjs) {
    log_p = log_probabilities(p, settings);
  } else {
    const Tensor logits = logits_behind(p, Activation::Softmax, settings);
    log_p = log(clipped_shares(logits.defined() ? softmax(logits) : p));
  }
  const Tensor focus = pow(-expm1(log_p), settings.gamma) * class_factors(settings);
  return -sum(smooth_labels(t, settings.label_smoothing, settings.smoothed_classes) * log_p * focus, -1);
}

/// For each element.
Tensor binary_entropies(const Tensor& labels, const Tensor& p, const LossSettings& settings) {
  Tensor logits = logits_behind(p, Activation::Sigmoid, settings);
  if (!logits.defined()) {
    const Tensor clipped = clip_probabilities(p);
    const double extra = settings.library == Library::Keras2 ? kEpsilon : 0;
    return -(labels * log(clipped + extra) + (1.0f - labels) * log(1.0f - clipped + extra));
  }
  const double highest = static_cast<float>(1 - kEpsilon);
  if (!settings.as_keras) logits = clip_by_value(logits, std::log(kEpsilon), std::log(highest / (1 - highest)));
  return softplus(logits) - logits * labels;
}

Tensor binary_entropy(const Tensor& t, const Tensor& p, const LossSettings& settings) {
  return mean(binary_entropies(smooth_labels(t, settings.label_smoothing, 2), p, settings), -1);
}

Tensor binary_focal_entropy(const Tensor& t, const Tensor& p, LossSettings settings) {
  settings.finds_logits &= settings.library != Library::Keras3 || !settings.from_logits;
  const Tensor labels = smooth_labels(t, settings.label_smoothing, 2);
  const Tensor positive = settings.from_logits ? sigmoid(p) : p;
  const Tensor missed = labels * (1.0f - positive) + (1.0f - labels) * positive;
  Tensor losses = pow(missed, settings.gamma) * binary_entropies(labels, p, settings);
  const Tensor alpha = class_factors(settings);
  if (settings.balance_classes) losses *= labels * alpha + (1.0f - labels) * (1.0f - alpha);
  return mean(losses, -1);
}

Tensor hinge_margins(const Tensor& t, const Tensor& p, const LossSettings& settings) {
  const Tensor signs = settings.as_keras ? where(all(logical_or(t == 0.0f, t == 1.0f)), t * 2.0f - 1.0f, t) : t;
  return relu(1.0f - signs * p);
}

Tensor negative_cosine(const Tensor& t, const Tensor& p, const LossSettings& settings) {
  return -cosine_between(t, p, -1, settings.library);
}

Tensor divergence(const Tensor& t, const Tensor& p, const LossSettings& settings) {
  const Tensor clipped = clip_by_value(t, kEpsilon, 1);
  return sum((settings.library == Library::Tfjs ? t : clipped) * log(clipped / clip_by_value(p, kEpsilon, 1)), -1);
}

Tensor log_cosh(const Tensor& t, const Tensor& p, const LossSettings&) {
  const Tensor error = p - t;
  return mean(error + softplus(error * -2.0f) - std::numbers::ln2, -1);
}

Tensor huber(const Tensor& t, const Tensor& p, const LossSettings& settings) {
  const Tensor error = abs(p - t);
  return mean(where(error <= settings.delta, square(error) * 0.5f, (error - settings.delta / 2) * settings.delta), -1);
}

Tensor overlap_loss(const Tensor& t, const Tensor& p, const LossSettings& settings, double alpha, double beta,
                    double epsilon) {
  const Ints axes = settings.config.get_ints("axis", {});
  const Tensor shared = sum(t * p, axes);
  return 1.0f - shared / (shared + sum((1.0f - t) * p, axes) * alpha + sum(t * (1.0f - p), axes) * beta + epsilon);
}

Tensor dice(const Tensor& t, const Tensor& p, const LossSettings& settings) {
  return overlap_loss(t, p, settings, 0.5, 0.5, kEpsilon / 2);
}

Tensor tversky(const Tensor& t, const Tensor& p, const LossSettings& settings) {
  return overlap_loss(t, p, settings, settings.config.get_number("alpha", 0.5), settings.config.get_number("beta", 0.5),
                      kEpsilon);
}

Tensor generalized_entropy(const Tensor& t, const Tensor& p, const LossSettings& settings) {
  const double q = settings.config.get_number("q", 0.5);
  return (1.0f - pow(sum(t * p, -1), q)) / q;
}

/// Class 0 is the blank, and pads the targets.
Tensor padded_ctc(const Tensor& t, const Tensor& p, const LossSettings&) {
  return ctc_loss(t, p, sum(t != 0, -1), p.dim(1), 0);
}

Tensor circle(const Tensor& t, const Tensor& p, const LossSettings& settings) {
  const Json& config = settings.config;
  const Tensor values = circle_loss(t, p, config.get_number("gamma", 80), config.get_number("margin", 0.4),
                                    config.get_bool("remove_diagonal", true));
  if (config.is_null() || settings.reduction != Reduction::Mean) return values;
  // The mean is over the samples that have a loss.
  return values / maximum(mean(values > 0.0f), kEpsilon);
}

enum class TargetForm : std::uint8_t {
  LikePredictions,
  ClassNumbers,
  /// The loss checks them itself.
  Own,
};

struct LossDefinition {
  std::string_view name;
  /// Other names, as lookup keys.
  std::string_view aliases[2];
  Tensor (*compute)(const Tensor& y_true, const Tensor& y_pred, const LossSettings&);
  /// The keys of Keras's config that it reads, between spaces.
  std::string_view options = {};
  bool in_tfjs = true;
  TargetForm targets = TargetForm::LikePredictions;
  /// Whether its "axis" is the one of the classes.
  bool has_class_axis = true;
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
    {"categorical_crossentropy", {"cce"}, categorical_entropy, "from_logits label_smoothing axis"},
    {"sparse_categorical_crossentropy",
     {},
     sparse_entropy,
     "from_logits ignore_class axis label_smoothing",
     true,
     TargetForm::ClassNumbers},
    {"binary_crossentropy", {"bce"}, binary_entropy, "from_logits label_smoothing axis"},
    {"kullback_leibler_divergence", {"kld", "kldivergence"}, divergence},
    {"cosine_proximity", {"cosine", "cosinesimilarity"}, negative_cosine, "axis"},
    {"huber", {"huberloss"}, huber, "delta", false},
    {"binary_focal_crossentropy",
     {},
     [](Given t, Given p, const LossSettings& s) { return binary_focal_entropy(t, p, s); },
     "from_logits label_smoothing axis alpha gamma apply_class_balancing",
     false},
    {"categorical_focal_crossentropy",
     {},
     [](Given t, Given p, const LossSettings& s) { return categorical_focal_entropy(t, p, s); },
     "from_logits label_smoothing axis alpha gamma",
     false},
    {"sparse_categorical_focal_crossentropy",
     {},
     [](Given t, Given p, const LossSettings& s) { return categorical_focal_entropy(t, p, s); },
     "from_logits ignore_class axis alpha gamma",
     false,
     TargetForm::ClassNumbers},
    {"categorical_generalized_cross_entropy", {}, generalized_entropy, "q", false, TargetForm::ClassNumbers},
    {"dice", {}, dice, "axis", false, TargetForm::LikePredictions, false},
    {"tversky", {}, tversky, "axis alpha beta", false, TargetForm::LikePredictions, false},
    {"ctc", {}, padded_ctc, "", false, TargetForm::Own},
    {"circle", {}, circle, "gamma margin remove_diagonal", false, TargetForm::Own},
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

/// What `Loss::function` holds for a built-in loss, by which it is known again.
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

Tensor cosine_between(const Tensor& a, const Tensor& b, int axis, Library library) {
  // The least squared length.
  const float least = library == Library::Tfjs ? 1e-7f : library == Library::Keras2 ? 1e-12f : 1e-14f;
  return sum(l2_normalize(a, axis, least) * l2_normalize(b, axis, least), axis);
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
