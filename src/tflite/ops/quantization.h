// Ops compute on the levels of a quantized tensor: float32 that holds `q - zero_point`. Their sums and products are
// whole numbers, which float32 has exactly, so the float kernels give what TFLite's integer ones do.
#pragma once

#include "tflite/format/model_def.h"

namespace weft::tflite {

/// These three leave a tensor that is not quantized as it is.
Tensor real_from_levels(const Tensor& levels, const TensorDef& tensor);
Tensor stored_from_levels(const Tensor& levels, const TensorDef& tensor);
Tensor levels_from_stored(const Tensor& stored, const TensorDef& tensor);

/// Rounds to the nearest level, with ties to even, and saturates.
Tensor levels_from_real(const Tensor& real, const TensorDef& tensor);
/// The same for values that are already in units of the scale. They are also held within two real bounds.
Tensor nearest_levels(const Tensor& steps, const TensorDef& tensor, float low, float high);
/// The straight-through estimator: `rounded`, with the gradient of `x`. The true gradient of rounding is zero.
Tensor with_gradient_of(const Tensor& x, const Tensor& rounded);

/// These throw unless the tensor has one scale for all its elements.
float scale_of(const TensorDef& tensor);
float zero_point_of(const TensorDef& tensor);

/// What an op with quantized weights makes of a float input.
struct DynamicLevels {
  Tensor levels;
  /// Has size 1 on the axes that share a scale.
  Tensor scales;
};

/// To 8 bits, by the range that the values along `axes` have.
DynamicLevels quantize_dynamically(const Tensor& x, const Ints& axes, bool asymmetric);

}  // namespace weft::tflite
