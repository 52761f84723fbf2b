#include <cmath>

#include "train/losses.h"
#include "train/names.h"
#include "weft/ops/creation.h"
#include "weft/ops/linalg.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/reduce.h"
#include "weft/ops/search.h"
#include "weft/ops/shape.h"

namespace weft::train {
namespace {

using Totals = std::span<const double>;

constexpr Check kMetricCheck{"metric"};

Tensor indicator(const Tensor& condition) { return cast(condition, DType::Float32); }

double ratio(double part, double whole) { return whole == 0 ? 0 : part / whole; }

Tensor weights_for(const Tensor& weights, const Shape& shape) {
  return weights.defined() ? spread_weights(kMetricCheck, weights, shape) : ones(shape);
}

bool holds_class_numbers(const Tensor& y_true, const Tensor& y_pred) { return y_true.size() < y_pred.size(); }

Tensor thresholded_accuracy(const Tensor& y_true, const Tensor& y_pred, double threshold) {
  const auto [t, p] = align(Check{"binary_accuracy"}, y_true, y_pred);
  return mean(indicator(t == indicator(p > threshold)), -1);
}

Tensor exact_accuracy(const Tensor& y_true, const Tensor& y_pred) {
  const auto [t, p] = align(Check{"accuracy"}, y_true, y_pred);
  return mean(indicator(t == p), -1);
}

Tensor any_accuracy(const Tensor& y_true, const Tensor& y_pred) {
  if (y_pred.dim(-1) == 1) return metrics::binary_accuracy(y_true, y_pred);
  return holds_class_numbers(y_true, y_pred) ? metrics::sparse_categorical_accuracy(y_true, y_pred)
                                             : metrics::categorical_accuracy(y_true, y_pred);
}

Tensor any_crossentropy(const Tensor& y_true, const Tensor& y_pred) {
  if (y_pred.dim(-1) == 1) return metrics::binary_crossentropy(y_true, y_pred);
  return holds_class_numbers(y_true, y_pred) ? metrics::sparse_categorical_crossentropy(y_true, y_pred)
                                             : metrics::categorical_crossentropy(y_true, y_pred);
}

SampleFunction top_k_accuracy(std::int64_t k) {
  return [k](const Tensor& y_true, const Tensor& y_pred) {
    const Tensor classes =
        class_numbers(kMetricCheck, holds_class_numbers(y_true, y_pred) ? y_true : arg_max(y_true, -1), y_pred);
    const Tensor hits = in_top_k(reshape(y_pred, {-1, y_pred.dim(-1)}), flatten(classes), std::min(k, y_pred.dim(-1)));
    return reshape(indicator(hits), classes.shape());
  };
}

/// The metrics that are the mean of one value for each sample. Null if `key` is none of them.
SampleFunction sample_metric(const std::string& key, const Json& config) {
  if (key == "accuracy" && !config.is_null()) return exact_accuracy;  // Keras's class of that name.
  if (key == "accuracy" || key == "acc") return any_accuracy;
  if (key == "crossentropy" || key == "ce") return any_crossentropy;
  if (key == "categoricalaccuracy") return metrics::categorical_accuracy;
  if (key == "sparsecategoricalaccuracy") return metrics::sparse_categorical_accuracy;
  if (key == "topkcategoricalaccuracy" || key == "sparsetopkcategoricalaccuracy") {
    return top_k_accuracy(config.get_int("k", 5));
  }
  if (key == "binaryaccuracy") {
    return [threshold = config.get_number("threshold", 0.5)](const Tensor& y_true, const Tensor& y_pred) {
      return thresholded_accuracy(y_true, y_pred, threshold);
    };
  }
  if (key == "cosinesimilarity") {
    return [](const Tensor& y_true, const Tensor& y_pred) { return -metrics::cosine_proximity(y_true, y_pred); };
  }
  const std::optional<Loss> loss = find_loss(key, config);
  return loss ? loss->function : nullptr;
}

/// The counts at one of several thresholds. The sums are the true and the false positives for each threshold in turn.
struct Confusion {
  Confusion(Totals totals, std::size_t threshold)
      : true_positives(totals[2 * threshold + 2]),
        false_positives(totals[2 * threshold + 3]),
        false_negatives(totals[0] - true_positives),
        true_negatives(totals[1] - false_positives) {}

  double precision() const { return ratio(true_positives, true_positives + false_positives); }
  double recall() const { return ratio(true_positives, true_positives + false_negatives); }
  double fallout() const { return ratio(false_positives, false_positives + true_negatives); }

  double true_positives, false_positives, false_negatives, true_negatives;
};

decltype(Metric::sums) confusion_sums(std::vector<float> thresholds) {
  // Everything passes this first threshold, which so counts all positives and negatives.
  thresholds.insert(thresholds.begin(), -std::numeric_limits<float>::infinity());
  return [limits = tensor(thresholds, {-1, 1})](const Tensor& y_true, const Tensor& y_pred, const Tensor& weights) {
    const auto [t, p] = align(kMetricCheck, y_true, y_pred);
    const Tensor weight = flatten(weights_for(weights, t.shape()));
    const Tensor positive = flatten(indicator(t != 0.0f)) * weight;
    return flatten(matmul(indicator(reshape(p, {1, -1}) > limits), stack({positive, weight - positive}, 1)));
  };
}

decltype(Metric::result) confusion_result(const std::string& key) {
  if (key == "precision") return [](Totals totals) { return Confusion(totals, 0).precision(); };
  if (key == "recall") return [](Totals totals) { return Confusion(totals, 0).recall(); };
  if (key == "truepositives") return [](Totals totals) { return Confusion(totals, 0).true_positives; };
  if (key == "falsepositives") return [](Totals totals) { return Confusion(totals, 0).false_positives; };
  if (key == "truenegatives") return [](Totals totals) { return Confusion(totals, 0).true_negatives; };
  if (key == "falsenegatives") return [](Totals totals) { return Confusion(totals, 0).false_negatives; };
  return nullptr;
}

/// The area under the ROC curve, by trapezoids between evenly spaced thresholds.
void define_auc(Metric& metric, const Json& config) {
  const std::int64_t count = config.get_int("num_thresholds", 200);
  const Check check{"AUC"};
  check(count >= 2 && count <= 10'000, "num_thresholds must be from 2 to 10000, got {}", count);
  check(config.get_string("curve", "ROC") == "ROC" && !config.get_bool("multi_label", false),
        "only the ROC curve over all labels together is supported");
  const bool from_logits = config.get_bool("from_logits", false);
  std::vector<float> thresholds{-std::numeric_limits<float>::infinity()};
  for (std::int64_t i = 1; i + 1 < count; ++i) {
    const double p = static_cast<double>(i) / static_cast<double>(count - 1);
    thresholds.push_back(static_cast<float>(from_logits ? std::log(p / (1 - p)) : p));
  }
  thresholds.push_back(std::numeric_limits<float>::infinity());
  metric.sums = confusion_sums(thresholds);
  metric.result = [count](Totals totals) {
    double area = 0;
    for (std::int64_t i = 0; i + 1 < count; ++i) {
      const Confusion low(totals, i), high(totals, i + 1);
      area += (low.fallout() - high.fallout()) * (low.recall() + high.recall()) / 2;
    }
    return area;
  };
}

/// The mean over the columns of the last axis, each with its own variance.
void define_r2(Metric& metric) {
  metric.sums = [](const Tensor& y_true, const Tensor& y_pred, const Tensor& weights) {
    const auto [t, p] = align(Check{"r2_score"}, y_true, y_pred);
    const Tensor weight = weights_for(weights, t.shape());
    const Tensor terms = stack({weight, t * weight, square(t) * weight, square(t - p) * weight}, -1);
    return sum(reshape(terms, {-1, 4 * t.dim(-1)}), 0);
  };
  metric.result = [](Totals totals) {
    double scores = 0;
    for (std::size_t i = 0; i < totals.size(); i += 4) {
      scores += 1 - totals[i + 3] / (totals[i + 2] - totals[i + 1] * totals[i + 1] / totals[i]);
    }
    return scores * 4 / static_cast<double>(totals.size());
  };
}

Metric known_metric(std::string_view name, const Json& config) {
  const std::string key = lookup_key(name);
  const bool is_rmse = key == "rootmeansquarederror" || key == "rmse";
  const SampleFunction function = is_rmse ? metrics::mean_squared_error : sample_metric(key, config);
  Metric metric(config.get_string("name", name), function);
  if (is_rmse) {
    metric.result = [](Totals totals) { return std::sqrt(ratio(totals[0], totals[1])); };
  } else if (key == "auc") {
    define_auc(metric, config);
  } else if (key == "r2score") {
    define_r2(metric);
  } else if (!function) {
    metric.result = confusion_result(key);
    if (!metric.result) fail("unknown metric '{}'", name);
    Check{name}(config["top_k"].is_null() && config["class_id"].is_null(), "top_k and class_id are not supported");
    metric.sums = confusion_sums({static_cast<float>(config.get_number("thresholds", 0.5))});
  }
  if (!config.is_null()) metric.config = Json::object({{"class_name", name}, {"config", config}});
  return metric;
}

}  // namespace

Metric::Metric(std::string_view metric_name) : Metric(known_metric(metric_name, {})) {}

Metric::Metric(std::string metric_name, SampleFunction function)
    : name(std::move(metric_name)),
      sums([function = std::move(function)](const Tensor& y_true, const Tensor& y_pred, const Tensor& weights) {
        const Tensor values = cast(function(y_true, y_pred), DType::Float32);
        if (!weights.defined()) return stack({sum(values), static_cast<float>(values.size())});
        const Tensor weight = weights_for(weights, values.shape());
        return stack({sum(values * weight), sum(weight)});
      }),
      result([](Totals totals) { return ratio(totals[0], totals[1]); }),
      config(name) {}

Metric Metric::from_json(const Json& json) {
  const NamedConfig named = read_objective(json);
  return known_metric(named.name, named.config);
}

double Metric::operator()(const Tensor& y_true, const Tensor& y_pred) const {
  const std::vector<float> values = sums(y_true, y_pred, {}).to_vector();
  return result(std::vector<double>(values.begin(), values.end()));
}

}  // namespace weft::train

namespace weft::metrics {
namespace {

/// The share of `among` that is also `other`. As in TF.js, only a 1 counts as a positive.
Tensor share_of_positives(const Tensor& among, const Tensor& other) {
  const Tensor counted = train::indicator(among == 1.0f);
  return div_no_nan(sum(where(other == 1.0f, counted, 0.0f)), sum(counted));
}

}  // namespace

Tensor binary_accuracy(const Tensor& y_true, const Tensor& y_pred) {
  return train::thresholded_accuracy(y_true, y_pred, 0.5);
}

Tensor categorical_accuracy(const Tensor& y_true, const Tensor& y_pred) {
  const auto [t, p] = train::align(Check{"categorical_accuracy"}, y_true, y_pred);
  return train::indicator(arg_max(t, -1) == arg_max(p, -1));
}

Tensor sparse_categorical_accuracy(const Tensor& y_true, const Tensor& y_pred) {
  const Tensor classes = train::class_numbers(Check{"sparse_categorical_accuracy"}, y_true, y_pred);
  return train::indicator(classes == arg_max(y_pred, -1));
}

Tensor binary_crossentropy(const Tensor& y_true, const Tensor& y_pred) {
  return train::Loss("binary_crossentropy")(y_true, y_pred);
}

Tensor categorical_crossentropy(const Tensor& y_true, const Tensor& y_pred) {
  return train::Loss("categorical_crossentropy")(y_true, y_pred);
}

Tensor sparse_categorical_crossentropy(const Tensor& y_true, const Tensor& y_pred) {
  return train::Loss("sparse_categorical_crossentropy")(y_true, y_pred);
}

Tensor cosine_proximity(const Tensor& y_true, const Tensor& y_pred) { return train::Loss("cosine")(y_true, y_pred); }

Tensor mean_absolute_error(const Tensor& y_true, const Tensor& y_pred) { return train::Loss("mae")(y_true, y_pred); }

Tensor mean_absolute_percentage_error(const Tensor& y_true, const Tensor& y_pred) {
  return train::Loss("mape")(y_true, y_pred);
}

Tensor mean_squared_error(const Tensor& y_true, const Tensor& y_pred) { return train::Loss("mse")(y_true, y_pred); }

Tensor precision(const Tensor& y_true, const Tensor& y_pred) { return share_of_positives(y_pred, y_true); }

Tensor recall(const Tensor& y_true, const Tensor& y_pred) { return share_of_positives(y_true, y_pred); }

Tensor r2_score(const Tensor& y_true, const Tensor& y_pred) {
  const auto [t, p] = train::align(Check{"r2_score"}, y_true, y_pred);
  return 1.0f - sum(square(t - p)) / sum(square(t - mean(t)));
}

}  // namespace weft::metrics
