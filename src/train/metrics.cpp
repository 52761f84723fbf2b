#include <cmath>

#include "train/class_metrics.h"
#include "train/comparison.h"
#include "train/confusion_metrics.h"
#include "train/losses.h"
#include "train/metric_sums.h"
#include "train/names.h"
#include "weft/ops/creation.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/reduce.h"
#include "weft/ops/shape.h"

namespace weft::train {
namespace {

using Totals = std::span<const double>;

constexpr Check kMetricCheck{"metric"};

Tensor indicator(const Tensor& condition) { return cast(condition, DType::Float32); }

struct MeanOfTotals {
  double operator()(Totals totals) const { return fraction_of(totals[0], totals[1]); }
};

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

SampleFunction any_crossentropy(Library library) {
  return [library](const Tensor& y_true, const Tensor& y_pred) {
    const char* name = y_pred.dim(-1) == 1                   ? "binary_crossentropy"
                       : holds_class_numbers(y_true, y_pred) ? "sparse_categorical_crossentropy"
                                                             : "categorical_crossentropy";
    return as_in(library, Loss(name))(y_true, y_pred);
  };
}

// As in TensorFlow, all classes that tie for the last place are among the top.
SampleFunction top_k_accuracy(std::int64_t k) {
  return [k](const Tensor& y_true, const Tensor& y_pred) {
    const Tensor classes =
        class_numbers(kMetricCheck, holds_class_numbers(y_true, y_pred) ? y_true : arg_max(y_true, -1), y_pred);
    const Tensor chosen = one_hot(classes, y_pred.dim(-1)) > 0;
    const Tensor score = sum(where(chosen, y_pred, 0.0f), -1, true);
    return indicator(logical_and(any(logical_and(chosen, is_finite(y_pred)), -1), sum(y_pred > score, -1) < k));
  };
}

SampleFunction correlation(bool concordance, std::int64_t given_axis) {
  return [=](const Tensor& y_true, const Tensor& y_pred) {
    const auto [t, p] = align(Check{"correlation"}, y_true, y_pred);
    const int axis = kMetricCheck.axis(given_axis, t.rank());
    const Moments of_t = moments(t, axis, true), of_p = moments(p, axis, true);
    const Tensor products = (t - of_t.mean) * (p - of_p.mean);
    if (!concordance) return mean(products / (sqrt(of_t.variance) * sqrt(of_p.variance)), axis);
    return mean(products * 2.0f / (of_t.variance + of_p.variance + square(of_t.mean - of_p.mean) + 1e-7f), axis);
  };
}

/// The metrics, other than losses, that are the mean of one value for each sample. Null if `key` is none of them.
SampleFunction sample_metric(const std::string& key, const ConfigReader& config, Library library) {
  if (key == "accuracy" && !config.json().is_null()) return exact_accuracy;  // Keras's class of that name.
  if (key == "accuracy" || key == "acc") return any_accuracy;
  if (key == "crossentropy" || key == "ce") return any_crossentropy(library);
  // Keras 2 saves "accuracy" as this if it has not yet seen the targets, even where they are class numbers.
  if (key == "categoricalaccuracy" && library == Library::Keras2) {
    return [](const Tensor& t, const Tensor& p) {
      return holds_class_numbers(t, p) ? metrics::sparse_categorical_accuracy(t, p)
                                       : metrics::categorical_accuracy(t, p);
    };
  }
  if (key == "categoricalaccuracy") return metrics::categorical_accuracy;
  if (key == "sparsecategoricalaccuracy") return metrics::sparse_categorical_accuracy;
  if (key == "topkcategoricalaccuracy" || key == "sparsetopkcategoricalaccuracy") {
    config.ignore_at("from_sorted_ids", false);
    return top_k_accuracy(config.get_int("k", 5));
  }
  if (key == "binaryaccuracy") {
    return [threshold = config.get_number("threshold", 0.5)](const Tensor& y_true, const Tensor& y_pred) {
      return thresholded_accuracy(y_true, y_pred, threshold);
    };
  }
  if (key == "pearsoncorrelation" || key == "concordancecorrelation")
    return correlation(key[0] == 'c', config.get_int("axis", -1));
  // Keras has a loss of this name too, with the opposite sign. Only the config of that has a reduction.
  if (key == "cosinesimilarity" && !config.json().contains("reduction")) {
    return [library, axis = config.get_int("axis", -1)](const Tensor& y_true, const Tensor& y_pred) {
      const auto [t, p] = align(Check{"cosine_similarity"}, y_true, y_pred);
      return cosine_between(t, p, kMetricCheck.axis(axis, t.rank()), library);
    };
  }
  return nullptr;
}

/// The weighted sum of the values, and the sum of the weights.
Tensor mean_sums(const Tensor& given, const Tensor& weights, Library library) {
  Tensor values = cast(given, DType::Float32);
  if (values.rank() == 0 && weights.defined()) values = broadcast_to(values, weights.shape());
  const Tensor weight = weights.defined() ? weights_for(weights, values.shape()) : Tensor();
  const Tensor sums = weights.defined() ? stack({sum(values * weight), sum(weight)})
                                        : stack({sum(values), static_cast<float>(values.size())});
  // In Keras 3 a batch of longer sequences does not count for more.
  const bool by_sample = library == Library::Keras3 && values.rank() > 1 && values.size() > 0;
  return by_sample ? sums / static_cast<float>(values.shape().drop_first(1).elements()) : sums;
}

void define_mean(Metric& metric, SampleFunction function, Library library) {
  metric.sums = [function = std::move(function), library](const Tensor& y_true, const Tensor& y_pred,
                                                          const Tensor& weights) {
    return mean_sums(function(y_true, y_pred), weights, library);
  };
}

void define_loss_metric(Metric& metric, const Loss& loss, bool is_loss_object, Library library) {
  metric.sums = [=](const Tensor& y_true, const Tensor& y_pred, const Tensor& given) {
    const Tensor values = loss(y_true, y_pred);
    Tensor weights = given;
    // Without weights, Keras 3 counts the samples of an ignored class as having no loss.
    const bool leaves_out = given.defined() || is_loss_object || library != Library::Keras3;
    if (const Tensor counted = leaves_out ? counted_classes(loss, y_true, y_pred) : Tensor(); counted.defined()) {
      weights = weights_for(given, values.shape()) * indicator(counted);
    }
    const Tensor sums = mean_sums(values, weights, is_loss_object ? Library::Tfjs : library);
    if (!is_loss_object || reduction_of(loss) == Reduction::None) return sums;
    // As a metric, a loss object gives one number for each batch. Without weights, all batches count the same.
    const Tensors parts = unstack(sums);
    const Tensor count = given.defined() ? sum(cast(given, DType::Float32)) : 1.0f;
    return stack({(loss.sum_over_batch ? parts[0] : div_no_nan(parts[0], parts[1])) * count, count});
  };
}

/// Each column of the last axis has its own variance.
void define_r2(Metric& metric, const ConfigReader& config) {
  const std::string aggregation = config.get_string("class_aggregation", "uniform_average");
  const bool by_variance = aggregation == "variance_weighted_average";
  if (config.is_none("class_aggregation") || !(by_variance || aggregation == "uniform_average"))
    refuse_option("class_aggregation", config["class_aggregation"]);
  const double regressors = config.get_number("num_regressors", 0);
  metric.sums = [regressors](const Tensor& y_true, const Tensor& y_pred, const Tensor& weights) {
    const auto [t, p] = align(Check{"r2_score"}, y_true, y_pred);
    const Tensor weight = weights_for(weights, t.shape());
    const Tensor terms = stack({weight, t * weight, square(t) * weight, square(t - p) * weight}, -1);
    const Tensor sums = sum(reshape(terms, {-1, 4 * t.dim(-1)}), 0);
    return regressors == 0 ? sums : concat({sums, fill({1}, static_cast<float>(t.size()))});
  };
  metric.result = [=](Totals totals) {
    double scores = 0, weights = 0;
    for (std::size_t i = 0; i + 3 < totals.size(); i += 4) {
      const double spread = totals[i + 2] - totals[i + 1] * totals[i + 1] / totals[i];
      const double score = 1 - totals[i + 3] / spread, weight = by_variance ? spread : 1;
      scores += std::isinf(score) ? 0 : score * weight;
      weights += weight;
    }
    const double score = scores / weights, values = totals.back();
    return regressors == 0 || regressors >= values - 1 ? score
                                                       : 1 - (1 - score) * (values - 1) / (values - regressors - 1);
  };
}

/// What `Metric::sums` holds for a built-in metric. `std::function::target` finds it again, with its config.
struct BuiltinMetric {
  NamedConfig source;
  decltype(Metric::sums) sums;
  bool obeys_mask;

  Tensor operator()(const Tensor& y_true, const Tensor& y_pred, const Tensor& weights) const {
    return sums(y_true, y_pred, weights);
  }
};

Metric known_metric(std::string_view name, const Json& json, Library library = Library::Tfjs) {
  const std::string key = lookup_key(name);
  const ConfigReader config(json, name);
  Metric metric(config.get_string("name", name), nullptr);
  config.ignore("dtype fn");
  bool is_mean = true;
  std::optional<Loss> loss;
  if (SampleFunction function = sample_metric(key, config, library)) {
    define_mean(metric, std::move(function), library);
  } else if ((loss = find_loss(key, json, library))) {
    define_loss_metric(metric, *loss, json.contains("reduction"), library);
  } else if (key == "rootmeansquarederror" || key == "rmse") {
    define_mean(metric, metrics::mean_squared_error, library);
    metric.result = [](Totals totals) { return std::sqrt(fraction_of(totals[0], totals[1])); };
    is_mean = false;
  } else {
    if (key == "r2score") {
      define_r2(metric, config);
    } else if (!define_confusion_metric(metric, key, config) && !define_class_metric(metric, key, config)) {
      fail("unknown metric '{}'", name);
    }
    is_mean = false;
  }
  if (!loss) config.finish();
  metric.sums = BuiltinMetric{{std::string(name), json}, std::move(metric.sums), is_mean || library != Library::Keras3};
  if (!json.is_null()) metric.config = Json::object({{"class_name", name}, {"config", json}});
  return metric;
}

}  // namespace

Metric as_in(Library library, Metric metric) {
  if (const auto* builtin = metric.sums.target<BuiltinMetric>()) {
    metric.sums = known_metric(builtin->source.name, builtin->source.config, library).sums;
  }
  return metric;
}

bool obeys_mask(const Metric& metric) {
  const auto* builtin = metric.sums.target<BuiltinMetric>();
  return builtin == nullptr || builtin->obeys_mask;
}

bool is_mean(const Metric& metric) { return metric.result.target<MeanOfTotals>() != nullptr; }

Metric::Metric(std::string_view metric_name) : Metric(known_metric(metric_name, {})) {}

Metric::Metric(std::string metric_name, SampleFunction function)
    : name(std::move(metric_name)),
      sums([function = std::move(function)](const Tensor& y_true, const Tensor& y_pred, const Tensor& weights) {
        return mean_sums(function(y_true, y_pred), weights, Library::Tfjs);
      }),
      result(MeanOfTotals{}),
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
