#include "tflite/ops/weighted_sum.h"

#include "tflite/ops/quantization.h"
#include "weft/ops/math.h"

namespace weft::tflite {
namespace {

/// `before * scale / after`, for each output channel or for all.
Tensor channel_factors(const TensorDef& weights, int output_axis, float before, float after) {
  std::vector<float> factors = weights.quantization.scales;
  if (factors.size() > 1 && weights.quantization.axis != output_axis) {
    fail("'{}' has a scale for each index along axis {}, and its outputs lie along axis {}", weights.name,
         weights.quantization.axis, output_axis);
  }
  for (float& factor : factors) factor = before * factor / after;
  return factors.size() == 1 ? Tensor(factors[0]) : tensor(factors);
}

Tensor with_bias(const Tensor& sums, const Tensor& bias) {
  if (bias.size() != sums.dim(-1)) fail("the bias {} does not fit a result of {}", bias.shape(), sums.shape());
  return sums + flatten(cast(bias, sums.dtype()));
}

}  // namespace

Tensor real_product(OpCall& call, const WeightedSum& sum, const Tensor& x, const Product& product) {
  const TensorDef& weights = call.input_def(sum.weights);
  if (!weights.is_quantized()) return product(x, call.levels(sum.weights));
  const auto [levels, scales] = quantize_dynamically(x, sum.shared_axes, sum.asymmetric);
  return product(levels, call.levels(sum.weights)) * channel_factors(weights, sum.output_axis, 1, 1) * scales;
}

Tensor weighted_sum(OpCall& call, const WeightedSum& sum, const Tensor& x, const Product& product) {
  const TensorDef &input = call.input_def(sum.input), &weights = call.input_def(sum.weights),
                  &output = call.output_def();
  const bool has_bias = call.has(sum.bias);
  if (is_floating(input.dtype) && is_floating(output.dtype) && (is_floating(weights.dtype) || weights.is_quantized())) {
    const Tensor sums = real_product(call, sum, x, product);
    return call.activated(has_bias ? with_bias(sums, call.real(sum.bias)) : sums);
  }
  if (!input.is_quantized() || !weights.is_quantized() || !output.is_quantized() ||
      (has_bias && !is_integer(call.levels(sum.bias).dtype()))) {
    fail("{} times {} cannot give {}, unless all have scales and the bias is an integer", input.dtype, weights.dtype,
         output.dtype);
  }
  // The bias is in the units of the sums.
  const Tensor sums = product(x, call.levels(sum.weights));
  return call.activated_levels((has_bias ? with_bias(sums, call.levels(sum.bias)) : sums) *
                               channel_factors(weights, sum.output_axis, scale_of(input), scale_of(output)));
}

}  // namespace weft::tflite
