// What the definitions of the metrics share.
#pragma once

#include "train/comparison.h"
#include "train/losses.h"
#include "weft/ops/creation.h"

namespace weft::train {

inline double fraction_of(double part, double whole) { return whole == 0 ? 0 : part / whole; }

/// Ones if there are no weights.
inline Tensor weights_for(const Tensor& weights, const Shape& shape) {
  return weights.defined() ? spread_weights({"metric"}, weights, shape) : ones(shape);
}

inline bool holds_class_numbers(const Tensor& y_true, const Tensor& y_pred) { return y_true.size() < y_pred.size(); }

}  // namespace weft::train
