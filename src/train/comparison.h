// What losses and metrics share: bringing targets, predictions and sample weights into shapes that can be compared.
#pragma once

#include "core/check.h"
#include "train/library.h"
#include "weft/tensor.h"

namespace weft::train {

struct AlignedPair {
  Tensor y_true;
  Tensor y_pred;
};

/// Both as float32 of one shape, with a last axis to reduce.
AlignedPair align(const Check& check, const Tensor& y_true, const Tensor& y_pred);
/// Class numbers as int32, in the shape of `y_pred` without its last axis.
Tensor class_numbers(const Check& check, const Tensor& y_true, const Tensor& y_pred);
/// `weights`, whose axes are the first ones of `values`, in the shape of `values`.
Tensor spread_weights(const Check& check, const Tensor& weights, const Shape& values);

/// The cosine of the angle along `axis`.
Tensor cosine_between(const Tensor& a, const Tensor& b, int axis, Library library);

}  // namespace weft::train
