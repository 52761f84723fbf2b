// The losses and metrics of `compile`. Names are matched in snake_case, camelCase or as Keras's class names.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "weft/json.h"
#include "weft/tensor.h"

namespace weft::train {

/// Compares targets with predictions, and gives one value for each sample: the last axis is reduced.
using SampleFunction = std::function<Tensor(const Tensor& y_true, const Tensor& y_pred)>;

struct LossOptions {
  /// For the cross-entropies: the predictions are logits, not probabilities.
  bool from_logits = false;
  float label_smoothing = 0;
  /// Where "huber" turns from quadratic to linear.
  float delta = 1;
};

struct Loss {
  /// A built-in loss, such as "categorical_crossentropy".
  Loss(std::string_view name, const LossOptions& options = {});
  Loss(const char* name, const LossOptions& options = {}) : Loss(std::string_view(name), options) {}
  Loss(std::string name, SampleFunction function);
  /// Reads a name, or a Keras class with its config.
  static Loss from_json(const Json& json);

  Tensor operator()(const Tensor& y_true, const Tensor& y_pred) const { return function(y_true, y_pred); }

  /// In snake_case.
  std::string name;
  SampleFunction function;
  /// What is saved with a model.
  Json config;
  /// Whether a batch's loss is the sum over its samples, not the mean.
  bool sum_over_batch = false;
  /// For class numbers as targets: samples of this class take no part. Any other class out of range is an error.
  std::optional<std::int64_t> ignored_class;
};

/// A value that is accumulated over many batches. Each batch gives a few sums, and `result` works from their totals.
struct Metric {
  /// A built-in metric, or any built-in loss. "accuracy" and "crossentropy" take their form from the tensors' shapes.
  Metric(std::string_view name);
  Metric(const char* name) : Metric(std::string_view(name)) {}
  /// The mean of `function` over all samples.
  Metric(std::string name, SampleFunction function);
  /// Reads a name, or a Keras class with its config.
  static Metric from_json(const Json& json);

  /// The metric for these samples alone.
  double operator()(const Tensor& y_true, const Tensor& y_pred) const;

  /// The key in the logs.
  std::string name;
  /// A float32 vector of sums for one batch. `weights` is undefined, or has one weight for each sample.
  std::function<Tensor(const Tensor& y_true, const Tensor& y_pred, const Tensor& weights)> sums;
  std::function<double(std::span<const double> totals)> result;
  /// What is saved with a model.
  Json config;
  /// Whether sample and class weights count in it, as they do in the loss.
  bool weighted = false;
};

}  // namespace weft::train

/// One value for each sample, as `tf.metrics` gives.
namespace weft::metrics {

Tensor binary_accuracy(const Tensor& y_true, const Tensor& y_pred);
Tensor categorical_accuracy(const Tensor& y_true, const Tensor& y_pred);
Tensor sparse_categorical_accuracy(const Tensor& y_true, const Tensor& y_pred);
Tensor binary_crossentropy(const Tensor& y_true, const Tensor& y_pred);
Tensor categorical_crossentropy(const Tensor& y_true, const Tensor& y_pred);
Tensor sparse_categorical_crossentropy(const Tensor& y_true, const Tensor& y_pred);
Tensor cosine_proximity(const Tensor& y_true, const Tensor& y_pred);
Tensor mean_absolute_error(const Tensor& y_true, const Tensor& y_pred);
Tensor mean_absolute_percentage_error(const Tensor& y_true, const Tensor& y_pred);
Tensor mean_squared_error(const Tensor& y_true, const Tensor& y_pred);

// These three give a scalar for the whole batch.
Tensor precision(const Tensor& y_true, const Tensor& y_pred);
Tensor recall(const Tensor& y_true, const Tensor& y_pred);
Tensor r2_score(const Tensor& y_true, const Tensor& y_pred);

}  // namespace weft::metrics
