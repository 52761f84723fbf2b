// The sums of both kinds are three for each class: its true positives, its targets and its predictions.
#include "train/class_metrics.h"

#include "train/metric_sums.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/reduce.h"
#include "weft/ops/segment.h"
#include "weft/ops/shape.h"

namespace weft::train {
namespace {

double f_score(double hits, double targets, double predictions, double beta) {
  constexpr double kKerasEpsilon = 1e-7;
  const double precision = hits / (predictions + kKerasEpsilon), recall = hits / (targets + kKerasEpsilon);
  return (1 + beta * beta) * precision * recall / (beta * beta * precision + recall + kKerasEpsilon);
}

void define_f_score(Metric& metric, double beta, const ConfigReader& config) {
  // Without an average Keras gives a list, and shows its mean.
  const std::string average = config.get_string("average", "macro");
  if (average != "macro" && average != "micro" && average != "weighted") refuse_option("average", average);
  const std::vector<double> threshold = config.get_numbers("threshold");
  metric.sums = [threshold, has_options = !config.json().is_null()](const Tensor& y_true, const Tensor& y_pred,
                                                                    const Tensor& weights) {
    const Check check{"f_score"};
    check(y_pred.rank() > 1, "the predictions need an axis of classes, got the shape {}", y_pred.shape());
    const std::int64_t classes = y_pred.dim(-1);
    const auto [t, p] = align(
        check, holds_class_numbers(y_true, y_pred) ? one_hot(class_numbers(check, y_true, y_pred), classes) : y_true,
        y_pred);
    // Keras's class picks the largest output, so a single output always counts as positive. A metric that is given by
    // its bare name compares a single output with 0.5 instead.
    const Tensor chosen = !threshold.empty()             ? p > threshold[0]
                          : classes == 1 && !has_options ? p > 0.5f
                                                         : logical_and(p >= max(p, -1, true), abs(p) > 1e-9f);
    const Tensor weight = weights_for(weights, t.shape()), predicted = where(chosen, weight, 0.0f);
    return sum(reshape(stack({predicted * t, weight * t, predicted}, -1), {-1, 3 * classes}), 0);
  };
  metric.result = [=](std::span<const double> totals) {
    double hits = 0, targets = 0, predictions = 0, scores = 0, weights = 0;
    for (std::size_t i = 0; i + 2 < totals.size(); i += 3) {
      hits += totals[i];
      targets += totals[i + 1];
      predictions += totals[i + 2];
      const double weight = average == "weighted" ? totals[i + 1] : 1;
      scores += f_score(totals[i], totals[i + 1], totals[i + 2], beta) * weight;
      weights += weight;
    }
    return average == "micro" ? f_score(hits, targets, predictions, beta) : fraction_of(scores, weights);
  };
}

/// How targets and predictions become class numbers, and which of them count.
struct OverlapCounting {
  /// 0 to take it from the predictions, with their form and that of the targets.
  std::int64_t classes;
  bool sparse_targets;
  bool sparse_predictions;
  int axis;
  std::optional<double> threshold;
  std::optional<std::int64_t> ignored_class;
  /// Keras 3 counts in integers by default.
  bool truncates_weights;

  OverlapCounting fitted_to(const Tensor& y_true, const Tensor& y_pred) const {
    OverlapCounting fitted = *this;
    if (classes > 0) return fitted;
    fitted.classes = std::max<std::int64_t>(y_pred.dim(-1), 2);
    fitted.sparse_predictions = y_pred.dim(-1) == 1;
    fitted.sparse_targets = fitted.sparse_predictions || holds_class_numbers(y_true, y_pred);
    if (fitted.sparse_predictions) fitted.threshold = 0.5;
    return fitted;
  }

  Tensor sums(const Tensor& y_true, const Tensor& y_pred, const Tensor& weights) const {
    const Tensor given = sparse_targets ? y_true : arg_max(y_true, axis);
    const Tensor guessed = threshold ? y_pred >= *threshold : sparse_predictions ? y_pred : arg_max(y_pred, axis);
    Check{"iou"}(given.size() == guessed.size(),
                 "targets of shape {} do not fit predictions of shape {}. Set sparse_y_true and sparse_y_pred to say "
                 "which hold class numbers",
                 y_true.shape(), y_pred.shape());
    const Tensor t = flatten(cast(given, DType::Int32)), p = flatten(cast(guessed, DType::Int32));
    Tensor counted = logical_and(minimum(t, p) >= 0, maximum(t, p) < classes);
    if (ignored_class) counted = logical_and(counted, t != *ignored_class);
    Tensor weight = flatten(weights_for(weights, given.shape()));
    weight = where(counted, truncates_weights ? floor(weight) : weight, 0.0f);
    return flatten(stack({unsorted_segment_sum(where(t == p, weight, 0.0f), t, classes),
                          unsorted_segment_sum(weight, t, classes), unsorted_segment_sum(weight, p, classes)},
                         -1));
  }
};

void define_iou(Metric& metric, std::string_view key, const ConfigReader& config) {
  const bool binary = key == "binaryiou", one_hot = key.starts_with("onehot");
  OverlapCounting counting{.classes = binary ? 2 : config.get_int("num_classes", 0),
                           .sparse_targets = config.get_bool("sparse_y_true", !one_hot),
                           .sparse_predictions = config.get_bool("sparse_y_pred", !one_hot),
                           .axis = static_cast<int>(std::clamp<std::int64_t>(config.get_int("axis", -1), -99, 99)),
                           .truncates_weights = config.get_string("dtype", "").starts_with("int")};
  if (binary) counting.threshold = config.get_number("threshold", 0.5);
  if (!config["ignore_class"].is_null()) counting.ignored_class = config.get_int("ignore_class");
  const Ints wanted = config.get_ints("target_class_ids", {});
  for (const std::int64_t id : wanted)
    Check{metric.name}(id >= 0 && id < counting.classes, "there is no class {} among {}", id, counting.classes);
  metric.sums = [counting](const Tensor& y_true, const Tensor& y_pred, const Tensor& weights) {
    return counting.fitted_to(y_true, y_pred).sums(y_true, y_pred, weights);
  };
  metric.result = [wanted](std::span<const double> totals) {
    double scores = 0, present = 0;
    for (const std::int64_t id : wanted.empty() ? Ints::sequence(totals.size() / 3) : wanted) {
      const std::span<const double> sums = totals.subspan(3 * id, 3);
      const double either = sums[1] + sums[2] - sums[0];
      scores += fraction_of(sums[0], either);
      present += either > 0 ? 1 : 0;
    }
    return fraction_of(scores, present);
  };
}

}  // namespace

bool define_class_metric(Metric& metric, std::string_view key, const ConfigReader& config) {
  if (key == "f1" || key == "f1score" || key == "fbetascore") {
    define_f_score(metric, key == "fbetascore" ? config.get_number("beta", 1) : 1, config);
  } else if (key == "iou" || key == "meaniou" || key == "binaryiou" || key == "onehotiou" || key == "onehotmeaniou") {
    define_iou(metric, key, config);
  } else {
    return false;
  }
  return true;
}

}  // namespace weft::train
