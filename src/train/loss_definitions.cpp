#include "train/loss_definitions.h"

#include <cmath>
#include <limits>
#include <numbers>

#include "train/comparison.h"
#include "train/joint_losses.h"
#include "train/logit_finder.h"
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

}  // namespace

std::span<const LossDefinition> loss_definitions() { return kLosses; }

}  // namespace weft::train
