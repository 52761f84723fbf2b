#include "train/confusion_metrics.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "train/comparison.h"
#include "train/losses.h"
#include "train/metric_sums.h"
#include "train/names.h"
#include "weft/ops/creation.h"
#include "weft/ops/linalg.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/nn.h"
#include "weft/ops/reduce.h"
#include "weft/ops/search.h"
#include "weft/ops/shape.h"

namespace weft::train {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
/// What a prediction outside the top k counts as.
constexpr float kOutsideTop = -1e10f;

/// The counts at one of several thresholds. The sums are all positives and all negatives, and then the true and the
/// false positives for each threshold in turn.
struct Confusion {
  Confusion(std::span<const double> totals, std::size_t threshold)
      : true_positives(totals[2 * threshold + 2]),
        false_positives(totals[2 * threshold + 3]),
        false_negatives(totals[0] - true_positives),
        true_negatives(totals[1] - false_positives) {}

  double positives() const { return true_positives + false_negatives; }
  double predicted() const { return true_positives + false_positives; }
  double precision() const { return fraction_of(true_positives, predicted()); }
  double recall() const { return fraction_of(true_positives, positives()); }
  double specificity() const { return fraction_of(true_negatives, false_positives + true_negatives); }
  double fallout() const { return fraction_of(false_positives, false_positives + true_negatives); }
  /// Precision gain if `errors` are the false positives, and recall gain if they are the false negatives.
  double gain(double errors) const {
    return 1 - fraction_of(positives(), false_positives + true_negatives) * errors / true_positives;
  }

  double true_positives, false_positives, false_negatives, true_negatives;
};

struct Counting {
  std::vector<float> thresholds;
  bool from_logits = false;
  std::optional<std::int64_t> top_k;
  std::optional<std::int64_t> class_id;
  /// Each column of the last axis has counts of its own, one after the other.
  bool by_label = false;
  std::vector<float> label_weights;

  Tensor operator()(const Tensor& y_true, const Tensor& y_pred, const Tensor& weights) const {
    const Check check{"metric"};
    auto [t, p] = align(check, y_true, y_pred);
    Tensor weight = weights_for(weights, t.shape());
    if (from_logits) p = sigmoid(p);
    if (top_k) p = where(sum(one_hot(topk(p, *top_k).indices, p.dim(-1)), -2) > 0, p, kOutsideTop);
    if (!label_weights.empty()) weight *= tensor(label_weights);
    if (class_id) {
      check(*class_id >= 0 && *class_id < p.dim(-1), "class_id {} is not in [0, {}]", *class_id, p.dim(-1) - 1);
      for (Tensor* x : {&t, &p, &weight}) *x = slice_axis(*x, -1, *class_id, 1);
    }
    const auto rows = [&](const Tensor& x) { return transpose(reshape(x, {-1, by_label ? x.dim(-1) : 1})); };
    const Tensor positive = rows(where(t != 0.0f, weight, 0.0f));
    // Everything passes this first threshold, which so counts all positives and negatives.
    std::vector<float> limits = {-kInfinity};
    limits.insert(limits.end(), thresholds.begin(), thresholds.end());
    const Tensor passed = cast(expand_dims(rows(p), 1) > tensor(limits, {-1, 1}), DType::Float32);
    return flatten(matmul(passed, stack({positive, rows(weight) - positive}, -1)));
  }
};

enum class Curve : std::uint8_t { Roc, PrecisionRecall, Gains };
enum class Summation : std::uint8_t { Interpolation, Minoring, Majoring };

std::pair<double, double> point_on(Curve curve, const Confusion& c) {
  if (curve == Curve::Roc) return {c.fallout(), c.recall()};
  if (curve == Curve::PrecisionRecall) return {c.recall(), c.precision()};
  if (c.true_positives == 0) return {0, 1};
  return {std::max(c.gain(c.false_negatives), 0.0), c.gain(c.false_positives)};
}

/// Davis and Goadrich's interpolation: between two thresholds, the counts are linear, and precision is not.
double precision_recall_strip(const Confusion& low, const Confusion& high) {
  const double gained = low.true_positives - high.true_positives;
  const double slope = fraction_of(gained, low.predicted() - high.predicted());
  const double intercept = high.true_positives - slope * high.predicted();
  const double growth = high.predicted() > 0 ? std::log(low.predicted() / high.predicted()) : 0;
  return fraction_of(slope * (gained + intercept * growth), high.positives());
}

double area_under(Curve curve, Summation summation, std::span<const double> totals) {
  double area = 0;
  for (std::size_t i = 0; i + 2 < totals.size() / 2; ++i) {
    const Confusion low(totals, i), high(totals, i + 1);
    if (curve == Curve::PrecisionRecall && summation == Summation::Interpolation) {
      area += precision_recall_strip(low, high);
      continue;
    }
    const auto [x0, y0] = point_on(curve, low);
    const auto [x1, y1] = point_on(curve, high);
    area += (x0 - x1) * (summation == Summation::Minoring   ? std::min(y0, y1)
                         : summation == Summation::Majoring ? std::max(y0, y1)
                                                            : (y0 + y1) / 2);
  }
  return area;
}

/// The first choice is the default.
template <class Value>
Value read_choice(const ConfigReader& config, std::string_view key,
                  std::initializer_list<std::pair<std::string_view, Value>> choices) {
  const std::string given = lookup_key(config.get_string(key, choices.begin()->first));
  for (const auto& [name, value] : choices) {
    if (name == given) return value;
  }
  refuse_option(key, config[key]);
}

std::vector<float> auc_thresholds(const ConfigReader& config) {
  std::vector<double> inner = config.get_numbers("thresholds");
  const std::int64_t wanted = config.get_int("num_thresholds", 200);
  const std::int64_t count = config["thresholds"].is_null() ? wanted : std::ssize(inner) + 2;
  Check{"AUC"}(count >= 2 && count <= 10'000, "num_thresholds must be from 2 to 10000, got {}", count);
  while (std::ssize(inner) + 2 < count)
    inner.push_back(static_cast<double>(inner.size() + 1) / static_cast<double>(count - 1));
  std::sort(inner.begin(), inner.end());
  std::vector<float> thresholds = {-kInfinity};
  thresholds.insert(thresholds.end(), inner.begin(), inner.end());
  thresholds.push_back(kInfinity);
  return thresholds;
}

void define_auc(Metric& metric, const ConfigReader& config) {
  const auto curve = read_choice<Curve>(
      config, "curve", {{"roc", Curve::Roc}, {"pr", Curve::PrecisionRecall}, {"prgain", Curve::Gains}});
  const auto summation = read_choice<Summation>(config, "summation_method",
                                                {{"interpolation", Summation::Interpolation},
                                                 {"minoring", Summation::Minoring},
                                                 {"majoring", Summation::Majoring}});
  const std::vector<double> label_weights = config.get_numbers("label_weights");
  config.ignore("num_labels");
  Counting counting{.thresholds = auc_thresholds(config),
                    .from_logits = config.get_bool("from_logits", false),
                    .by_label = config.get_bool("multi_label", false)};
  // With counts for each label, the weights apply to the areas.
  if (!counting.by_label) counting.label_weights.assign(label_weights.begin(), label_weights.end());
  metric.result = [=, width = 2 * counting.thresholds.size() + 2](std::span<const double> totals) {
    const std::size_t labels = totals.size() / width;
    const bool weighs = counting.by_label && !label_weights.empty();
    Check{"AUC"}(!weighs || label_weights.size() == labels, "there are {} label weights for {} labels",
                 label_weights.size(), labels);
    double areas = 0, weights = 0;
    for (std::size_t i = 0; i < labels; ++i) {
      const double weight = weighs ? label_weights[i] : 1;
      areas += area_under(curve, summation, totals.subspan(i * width, width)) * weight;
      weights += weight;
    }
    return fraction_of(areas, weights);
  };
  metric.sums = std::move(counting);
}

/// The best of one figure, over the thresholds at which another reaches a given value.
struct BestMetric {
  std::string_view key;
  double (Confusion::*best)() const;
  std::string_view option;
  double (Confusion::*bounded)() const;
};

constexpr BestMetric kBestMetrics[] = {
    {"sensitivityatspecificity", &Confusion::recall, "specificity", &Confusion::specificity},
    {"specificityatsensitivity", &Confusion::specificity, "sensitivity", &Confusion::recall},
    {"precisionatrecall", &Confusion::precision, "recall", &Confusion::recall},
    {"recallatprecision", &Confusion::recall, "precision", &Confusion::precision},
};

void define_best(Metric& metric, const BestMetric& entry, const ConfigReader& config) {
  const std::int64_t count = config.get_int("num_thresholds", 200);
  Check{metric.name}(count >= 1 && count <= 10'000, "num_thresholds must be from 1 to 10000, got {}", count);
  Counting counting;
  for (std::int64_t i = 0; i < count; ++i)
    counting.thresholds.push_back(count == 1 ? 0.5f : static_cast<float>(i) / static_cast<float>(count - 1));
  if (!config["class_id"].is_null()) counting.class_id = config.get_int("class_id");
  metric.sums = std::move(counting);
  // In float32, as Keras compares them.
  metric.result = [&entry,
                   least = static_cast<float>(config.get_number(entry.option))](std::span<const double> totals) {
    double best = 0;
    for (std::size_t i = 0; i + 1 < totals.size() / 2; ++i) {
      const Confusion counts(totals, i);
      if (static_cast<float>((counts.*entry.bounded)()) >= least) best = std::max(best, (counts.*entry.best)());
    }
    return best;
  };
}

struct CountMetric {
  std::string_view key;
  double (*of)(const Confusion&);
};

constexpr CountMetric kCountMetrics[] = {
    {"precision", [](const Confusion& c) { return c.precision(); }},
    {"recall", [](const Confusion& c) { return c.recall(); }},
    {"truepositives", [](const Confusion& c) { return c.true_positives; }},
    {"falsepositives", [](const Confusion& c) { return c.false_positives; }},
    {"truenegatives", [](const Confusion& c) { return c.true_negatives; }},
    {"falsenegatives", [](const Confusion& c) { return c.false_negatives; }},
};

}  // namespace

bool define_confusion_metric(Metric& metric, std::string_view key, const ConfigReader& config) {
  if (key == "auc") {
    define_auc(metric, config);
    return true;
  }
  for (const BestMetric& entry : kBestMetrics) {
    if (entry.key != key) continue;
    define_best(metric, entry, config);
    return true;
  }
  for (const CountMetric& entry : kCountMetrics) {
    if (entry.key != key) continue;
    Counting counting;
    if (!config["top_k"].is_null()) counting.top_k = config.get_int("top_k");
    if (!config["class_id"].is_null()) counting.class_id = config.get_int("class_id");
    // Several thresholds give a list, where the logs hold one number.
    const std::vector<double> given = config.get_numbers("thresholds");
    if (given.size() > 1) refuse_option("thresholds", config["thresholds"]);
    counting.thresholds = {!given.empty() ? static_cast<float>(given[0]) : counting.top_k ? kOutsideTop : 0.5f};
    metric.sums = std::move(counting);
    metric.result = [of = entry.of](std::span<const double> totals) { return of(Confusion(totals, 0)); };
    return true;
  }
  return false;
}

}  // namespace weft::train
