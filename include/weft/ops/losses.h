// Losses between labels and predictions of one shape.
#pragma once

#include <cstdint>

#include "weft/tensor.h"

namespace weft::losses {

/// Mean divides the sum by that of the weights, and SumByNonzeroWeights by the count of those that are not 0.
enum class Reduction : std::uint8_t { None, Mean, Sum, SumByNonzeroWeights };

struct Weighting {
  /// They broadcast to the losses, and default to 1.
  Tensor weights = {};
  Reduction reduction = Reduction::SumByNonzeroWeights;
};

Tensor compute_weighted_loss(const Tensor& losses, const Weighting& weighting = {});
Tensor absolute_difference(const Tensor& labels, const Tensor& predictions, const Weighting& weighting = {});
Tensor mean_squared_error(const Tensor& labels, const Tensor& predictions, const Weighting& weighting = {});
/// Both must have unit length along `axis`.
Tensor cosine_distance(const Tensor& labels, const Tensor& predictions, int axis, const Weighting& weighting = {});
/// Labels are 0 or 1.
Tensor hinge_loss(const Tensor& labels, const Tensor& predictions, const Weighting& weighting = {});
Tensor huber_loss(const Tensor& labels, const Tensor& predictions, const Weighting& weighting = {}, float delta = 1);
Tensor log_loss(const Tensor& labels, const Tensor& predictions, const Weighting& weighting = {},
                float epsilon = 1e-7F);
Tensor sigmoid_cross_entropy(const Tensor& labels, const Tensor& logits, const Weighting& weighting = {},
                             float label_smoothing = 0);
/// The last axis holds the classes, and `labels` their probabilities.
Tensor softmax_cross_entropy(const Tensor& labels, const Tensor& logits, const Weighting& weighting = {},
                             float label_smoothing = 0);

}  // namespace weft::losses
