#include "tflite/ops/quantization.h"
#include "tflite/ops/weighted_sum.h"
#include "weft/ops.h"

namespace weft::tflite {
namespace {

Padding padding_option(OpCall& call) {
  constexpr int kSame = 0, kValid = 1;
  const int code = call.int_option("padding");
  if (code != kSame && code != kValid) fail("padding {} is neither SAME nor VALID", code);
  return code == kSame ? Padding::Same : Padding::Valid;
}

ConvOptions window_options(OpCall& call, int spatial_axes = 2) {
  ConvOptions options{{call.int_option("stride_h"), call.int_option("stride_w")},
                      padding_option(call),
                      {call.int_option("dilation_h_factor", 1), call.int_option("dilation_w_factor", 1)}};
  if (spatial_axes == 3) {
    options.strides.insert(0, call.int_option("stride_d"));
    options.dilations.insert(0, call.int_option("dilation_d_factor", 1));
  }
  return options;
}

Tensor batch_of_images(const OpCall& call, int input, int spatial_axes = 2) {
  Tensor x = call[input];
  if (x.rank() != spatial_axes + 2)
    fail("input {} must have rank {}, and has shape {}", input, spatial_axes + 2, x.shape());
  return x;
}

Tensor conv_2d_op(OpCall& call) {
  const ConvOptions options = window_options(call);
  const bool has_channel_scales = call.input_def(1).quantization.scales.size() > 1;
  const WeightedSum sum{.input = 0,
                        .weights = 1,
                        .bias = 2,
                        .output_axis = 0,
                        .shared_axes = {1, 2, 3},
                        .asymmetric = has_channel_scales};
  return weighted_sum(call, sum, batch_of_images(call, 0), [&](const Tensor& x, const Tensor& w) {
    return conv2d(x, transpose(w, {1, 2, 3, 0}), options);
  });
}

Tensor depthwise_conv_2d_op(OpCall& call) {
  const ConvOptions options = window_options(call);
  const Shape filter = batch_of_images(call, 1).shape();
  const WeightedSum sum{.input = 0, .weights = 1, .bias = 2, .output_axis = 3, .shared_axes = {1, 2, 3}};
  return weighted_sum(call, sum, batch_of_images(call, 0), [&](const Tensor& x, const Tensor& w) {
    return conv2d(x, reshape(w, {filter[1], filter[2], 1, filter[3]}), options);
  });
}

Tensor transpose_conv_op(OpCall& call) {
  const ConvOptions options = window_options(call);
  const Shape shape = call.ints(0);
  const WeightedSum sum{.input = 2, .weights = 1, .bias = 3, .output_axis = 0, .shared_axes = {1, 2, 3}};
  return weighted_sum(call, sum, batch_of_images(call, 2), [&](const Tensor& x, const Tensor& w) {
    return conv2d_transpose(x, transpose(w, {1, 2, 0, 3}), shape, options);
  });
}

Tensor conv_3d_op(OpCall& call) {
  const ConvOptions options = window_options(call, 3);
  const WeightedSum sum{.input = 0, .weights = 1, .bias = 2, .output_axis = 4, .shared_axes = {1, 2, 3, 4}};
  return weighted_sum(call, sum, batch_of_images(call, 0, 3),
                      [&](const Tensor& x, const Tensor& w) { return conv3d(x, w, options); });
}

Tensor conv_3d_transpose_op(OpCall& call) {
  const ConvOptions options = window_options(call, 3);
  const Shape shape = call.ints(0);
  const WeightedSum sum{.input = 2, .weights = 1, .bias = 3, .output_axis = 3, .shared_axes = {1, 2, 3, 4}};
  return weighted_sum(call, sum, batch_of_images(call, 2, 3),
                      [&](const Tensor& x, const Tensor& w) { return conv3d_transpose(x, w, shape, options); });
}

PoolOptions pool_options(OpCall& call) {
  const ConvOptions options = window_options(call);
  return {{call.int_option("filter_height"), call.int_option("filter_width")}, options.strides, options.padding};
}

Tensor max_pool_2d_op(OpCall& call) {
  const Tensor largest = max_pool(batch_of_images(call, 0), pool_options(call));
  return call.activated_levels(largest);
}

Tensor average_pool_2d_op(OpCall& call) {
  const PoolOptions options = pool_options(call);
  const Tensor means = avg_pool(batch_of_images(call, 0), options);
  if (!call.output_def().is_quantized()) return call.activated(means);
  // TFLite rounds a mean of the stored integers half away from zero, whereas `round` goes to even. Nudging the mean
  // away from zero settles the ties. Any other mean is at least twice the nudge from a half, so it rounds as before.
  const float nudge = 0.25F / static_cast<float>(Shape(options.window).elements());
  return call.activated_levels(means + sign(means + zero_point_of(call.output_def())) * nudge);
}

Tensor l2_pool_2d_op(OpCall& call) {
  return call.activated(sqrt(avg_pool(square(batch_of_images(call, 0)), pool_options(call))));
}

image::ResizeOptions resize_options(OpCall& call) {
  return {call.flag("align_corners"), call.flag("half_pixel_centers"), true};
}

Tensor resize_bilinear_op(OpCall& call) {
  Tensor resized = image::resize_bilinear(batch_of_images(call, 0), call.ints(1), resize_options(call));
  return is_integer(call.output_def().dtype) ? with_gradient_of(resized, floor(resized + 0.5F)) : resized;
}

Tensor resize_nearest_op(OpCall& call) {
  return image::resize_nearest_neighbor(batch_of_images(call, 0), call.ints(1), resize_options(call));
}

}  // namespace

OpDefs window_ops() {
  static constexpr OpDef kOps[] = {
      {"AVERAGE_POOL_2D", average_pool_2d_op, Operands::Moved},
      {"CONV_2D", conv_2d_op, Operands::Levels},
      {"CONV_3D", conv_3d_op, Operands::Levels},
      {"CONV_3D_TRANSPOSE", conv_3d_transpose_op, Operands::Levels},
      {"DEPTHWISE_CONV_2D", depthwise_conv_2d_op, Operands::Levels},
      {"L2_POOL_2D", l2_pool_2d_op},
      {"MAX_POOL_2D", max_pool_2d_op, Operands::Moved},
      {"RESIZE_BILINEAR", resize_bilinear_op, Operands::Moved},
      {"RESIZE_NEAREST_NEIGHBOR", resize_nearest_op, Operands::Moved},
      {"TRANSPOSE_CONV", transpose_conv_op, Operands::Levels},
  };
  return kOps;
}

}  // namespace weft::tflite
