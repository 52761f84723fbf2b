#include "tflite/ops/quantization.h"

#include <cmath>

#include "core/check.h"
#include "core/numbers.h"
#include "engine/record.h"
#include "weft/autodiff.h"
#include "weft/ops.h"

namespace weft::tflite {
namespace {

/// One value, or a tensor that broadcasts along the quantized axis.
template <class T>
Tensor along_quantized_axis(const std::vector<T>& values, const TensorDef& def) {
  if (values.size() == 1) return static_cast<float>(values[0]);
  const int after = def.shape.rank() - 1 - def.quantization.axis;
  return tensor(std::vector<float>(values.begin(), values.end()), Shape{-1}.append(Ints::filled(after, 1)));
}

}  // namespace

float scale_of(const TensorDef& tensor) {
  const std::vector<float>& scales = tensor.quantization.scales;
  if (scales.size() != 1) fail("'{}' must have one scale, and has {}", tensor.name, scales.size());
  return scales[0];
}

float zero_point_of(const TensorDef& tensor) {
  scale_of(tensor);
  return static_cast<float>(tensor.quantization.zero_points[0]);
}

Tensor real_from_levels(const Tensor& levels, const TensorDef& tensor) {
  return tensor.is_quantized() ? levels * along_quantized_axis(tensor.quantization.scales, tensor) : levels;
}

Tensor stored_from_levels(const Tensor& levels, const TensorDef& tensor) {
  if (!tensor.is_quantized()) return levels;
  return cast(levels + along_quantized_axis(tensor.quantization.zero_points, tensor), tensor.dtype);
}

Tensor levels_from_stored(const Tensor& stored, const TensorDef& tensor) {
  if (!tensor.is_quantized()) return stored;
  return cast(stored, DType::Float32) - along_quantized_axis(tensor.quantization.zero_points, tensor);
}

Tensor with_gradient_of(const Tensor& x, const Tensor& rounded) {
  return RecordListener::active().empty() ? rounded : stop_gradient(rounded) + (x - stop_gradient(x));
}

Tensor nearest_levels(const Tensor& steps, const TensorDef& tensor, float low, float high) {
  const float scale = scale_of(tensor), zero_point = zero_point_of(tensor);
  const float first = std::max(static_cast<float>(lowest_of(tensor.dtype)) - zero_point, std::round(low / scale));
  const float last = std::min(static_cast<float>(highest_of(tensor.dtype)) - zero_point, std::round(high / scale));
  const Tensor held = clip_by_value(steps, first, last);
  return with_gradient_of(held, round(held));
}

Tensor levels_from_real(const Tensor& real, const TensorDef& tensor) {
  return nearest_levels(real * (1 / scale_of(tensor)), tensor, -INFINITY, INFINITY);
}

DynamicLevels quantize_dynamically(const Tensor& x, const Ints& axes, bool asymmetric) {
  const Tensor values = stop_gradient(x);
  if (!asymmetric) {
    const Tensor reach = max(abs(values), axes, true);
    const Tensor steps = x * where(reach > 0.0F, 127.0F / reach, 1.0F);
    return {with_gradient_of(steps, round(steps)), where(reach > 0.0F, reach / 127.0F, 1.0F)};
  }
  // The range holds zero, and moves so that zero is one of its 256 levels.
  const Tensor low = minimum(min(values, axes, true), 0.0F), width = maximum(max(values, axes, true), 0.0F) - low;
  const Tensor per_unit = where(width > 0.0F, 255.0F / width, 1.0F);
  const Tensor first = round(low * per_unit), steps = x * per_unit;
  return {with_gradient_of(steps, minimum(maximum(round(steps), first), first + 255.0F)), 1.0F / per_unit};
}

}  // namespace weft::tflite
