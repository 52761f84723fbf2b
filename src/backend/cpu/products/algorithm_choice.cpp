#include "backend/cpu/products/algorithm_choice.h"

#include "backend/cpu/convolution/convolutions.h"
#include "backend/cpu/gemm/matmul.h"
#include "backend/cpu/winograd/winograd.h"

namespace weft::cpu {

AlgorithmPtr make_convolution(const ConvShape& shape, const AlgorithmOptions& options) {
  if (shape.is_depthwise()) return make_depthwise_convolution(shape);
  if (AlgorithmPtr winograd = make_winograd_convolution(shape, options)) return winograd;
  if (AlgorithmPtr bf16 = make_bf16_convolution(shape, options)) return bf16;
  if (shape.is_pointwise()) return make_matmul({shape.input_pixels(), shape.inputs, shape.outputs}, options);
  return make_direct_convolution(shape, options);
}

AlgorithmPtr make_input_gradient(const ConvShape& shape, const AlgorithmOptions& options) {
  if (shape.is_pointwise()) {
    return make_matmul({shape.input_pixels(), shape.outputs, shape.inputs, {.transpose_b = true}}, options);
  }
  const bool unstrided = shape.depth.stride == 1 && shape.height.stride == 1 && shape.width.stride == 1;
  // The mirrored convolution also multiplies by the zeros around dy, which is most of the work if the filter is about
  // as large as the input.
  if (unstrided && shape.input_pixels() <= 2 * shape.output_pixels()) {
    return make_mirrored_convolution(shape, options);
  }
  if (AlgorithmPtr subpixel = unstrided ? nullptr : make_subpixel_convolution(shape, options)) return subpixel;
  return make_scattered_products(shape, options);
}

AlgorithmPtr make_filter_gradient(const ConvShape& shape, const AlgorithmOptions& options) {
  if (shape.is_depthwise() && shape.group_outputs() == 1) return make_depthwise_filter_gradient(shape, options);
  if (shape.is_pointwise() && shape.filter_floats() > kL1Floats) {
    return make_matmul({shape.inputs, shape.input_pixels(), shape.outputs, {.transpose_a = true}}, options);
  }
  if (AlgorithmPtr winograd = make_winograd_filter_gradient(shape, options)) return winograd;
  return make_direct_filter_gradient(shape, options);
}

}  // namespace weft::cpu
