#include "weft/ops/losses.h"

#include "ops/arguments.h"
#include "weft/ops/creation.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/nn.h"
#include "weft/ops/reduce.h"

namespace weft::losses {
namespace {

/// The labels as float32, once they are known to match the predictions.
Tensor matching_labels(const Check& check, const Tensor& labels, const Tensor& predictions) {
  check(labels.shape() == predictions.shape(), "labels {} and predictions {} must have one shape", labels.shape(),
        predictions.shape());
  return as_float(check, labels);
}

Tensor smooth_labels(const Tensor& labels, float smoothing, std::int64_t classes) {
  return smoothing > 0 ? labels * (1 - smoothing) + smoothing / static_cast<float>(classes) : labels;
}

}  // namespace

Tensor compute_weighted_loss(const Tensor& losses, const Weighting& weighting) {
  const Check check{"compute_weighted_loss"};
  const Tensor& weights = weighting.weights;
  if (weights.defined()) check.broadcast(losses.shape(), weights.shape());
  const Tensor weighted = weights.defined() ? as_float(check, losses) * weights : as_float(check, losses);
  if (weighting.reduction == Reduction::None) return weighted;
  if (weighting.reduction == Reduction::Sum) return sum(weighted);
  if (!weights.defined()) return mean(weighted);
  const Tensor counted = weighting.reduction == Reduction::Mean ? weights : not_equal(weights, 0);
  return div_no_nan(sum(weighted), sum(ones_like(weighted) * counted));
}

Tensor absolute_difference(const Tensor& labels, const Tensor& predictions, const Weighting& weighting) {
  return compute_weighted_loss(abs(matching_labels({"absolute_difference"}, labels, predictions) - predictions),
                               weighting);
}

Tensor mean_squared_error(const Tensor& labels, const Tensor& predictions, const Weighting& weighting) {
  const Tensor targets = matching_labels({"mean_squared_error"}, labels, predictions);
  return compute_weighted_loss(squared_difference(targets, predictions), weighting);
}

Tensor cosine_distance(const Tensor& labels, const Tensor& predictions, int axis, const Weighting& weighting) {
  const Tensor targets = matching_labels({"cosine_distance"}, labels, predictions);
  return compute_weighted_loss(1.0F - sum(targets * predictions, axis, true), weighting);
}

Tensor hinge_loss(const Tensor& labels, const Tensor& predictions, const Weighting& weighting) {
  const Tensor signs = 2.0F * matching_labels({"hinge_loss"}, labels, predictions) - 1.0F;
  return compute_weighted_loss(relu(1.0F - signs * predictions), weighting);
}

Tensor huber_loss(const Tensor& labels, const Tensor& predictions, const Weighting& weighting, float delta) {
  const Tensor error = abs(predictions - matching_labels({"huber_loss"}, labels, predictions));
  const Tensor near = minimum(error, delta);
  return compute_weighted_loss(near * (error - 0.5F * near), weighting);
}

Tensor log_loss(const Tensor& labels, const Tensor& predictions, const Weighting& weighting, float epsilon) {
  const Tensor targets = matching_labels({"log_loss"}, labels, predictions);
  return compute_weighted_loss(
      (targets - 1.0F) * log(1.0F - predictions + epsilon) - targets * log(predictions + epsilon), weighting);
}

Tensor sigmoid_cross_entropy(const Tensor& labels, const Tensor& logits, const Weighting& weighting,
                             float label_smoothing) {
  const Tensor targets = smooth_labels(matching_labels({"sigmoid_cross_entropy"}, labels, logits), label_smoothing, 2);
  // Two terms that are never negative: nothing cancels for large logits, and the gradient is smooth at 0.
  return compute_weighted_loss(targets * softplus(-logits) + (1.0F - targets) * softplus(logits), weighting);
}

Tensor softmax_cross_entropy(const Tensor& labels, const Tensor& logits, const Weighting& weighting,
                             float label_smoothing) {
  const Check check{"softmax_cross_entropy"};
  require_min_rank(check, "logits", logits, 1);
  const Tensor targets = smooth_labels(matching_labels(check, labels, logits), label_smoothing, logits.dim(-1));
  return compute_weighted_loss(-sum(targets * log_softmax(logits), -1), weighting);
}

}  // namespace weft::losses
