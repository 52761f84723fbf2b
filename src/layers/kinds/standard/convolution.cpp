#include "layers/kinds/standard/common.h"
#include "weft/ops/conv.h"

namespace weft::layer_impl {
namespace {

struct ConvWindow {
  int rank;
  Shape size;
  Ints strides;
  Ints dilations;
  Padding::Mode padding;

  ConvWindow(const ConfigReader& config, int spatial_rank)
      : rank(spatial_rank),
        size(spatial_option(config, "kernel_size", rank)),
        strides(spatial_option(config, "strides", rank, 1)),
        dilations(spatial_option(config, "dilation_rate", rank, 1)),
        padding(padding_option(config)) {}

  Tensor operator()(const Tensor& x, const Tensor& filter) const {
    return convolve(x, filter, strides, padding, dilations);
  }
  /// A depthwise filter is a grouped one with a group for each channel.
  Tensor depthwise(const Tensor& x, const Parameter& kernel, std::int64_t multiplier) const {
    return (*this)(x, reshape(kernel(size.append({x.dim(-1), multiplier})), size.append({1, x.dim(-1) * multiplier})));
  }
};

// `product` works on channels-last input. It has declared its weights, so the bias comes after them.
LayerFunction finish_convolution(LayerSetup& setup, int rank, TensorMap product) {
  const bool channels_first = is_channels_first(options_of(setup));
  options_of(setup).ignore_at("groups", 1);
  const Bias bias(setup);
  return [=, activation = activation_option(setup, options_of(setup))](LayerCall& call) -> Tensors {
    const Tensor x = to_channels_last(float_input(call, rank + 2), channels_first);
    return {activation(from_channels_last(bias(product(x)), channels_first))};
  };
}

LayerFunction define_convolution(LayerSetup& setup, int rank) {
  const ConvWindow window(options_of(setup), rank);
  const std::int64_t filters = size_option(options_of(setup), "filters");
  const std::int64_t groups = size_option(options_of(setup), "groups", 1);
  require(filters % groups == 0, "{} filters cannot form {} groups", filters, groups);
  const AdaptedWeight kernel(setup, "kernel", "glorot_normal");
  return finish_convolution(setup, rank, [=](const Tensor& x) {
    require(x.dim(-1) % groups == 0, "{} channels cannot form {} groups", x.dim(-1), groups);
    return window(x, kernel(window.size.append({x.dim(-1) / groups, filters})));
  });
}

Parameter declare_kernel(LayerSetup& setup, const std::string& kind, const char* initializer) {
  // Keras 2 and TF.js write these although the layer has no such weight.
  options_of(setup).ignore("kernel_regularizer kernel_constraint");
  return declare_weight(setup, options_of(setup), kind, {.name = kind + "_kernel", .initializer = initializer});
}

LayerFunction define_depthwise(LayerSetup& setup, int rank) {
  const ConvWindow window(options_of(setup), rank);
  const std::int64_t multiplier = size_option(options_of(setup), "depth_multiplier", 1);
  const Parameter kernel = declare_kernel(setup, "depthwise", "glorot_normal");
  return finish_convolution(setup, rank, [=](const Tensor& x) { return window.depthwise(x, kernel, multiplier); });
}

LayerFunction define_separable(LayerSetup& setup, int rank) {
  const ConvWindow window(options_of(setup), rank);
  const std::int64_t filters = size_option(options_of(setup), "filters");
  const std::int64_t multiplier = size_option(options_of(setup), "depth_multiplier", 1);
  const Parameter depthwise = declare_kernel(setup, "depthwise", "glorot_uniform");
  const Parameter pointwise = declare_kernel(setup, "pointwise", "glorot_uniform");
  return finish_convolution(setup, rank, [=](const Tensor& x) {
    const Tensor spread = window.depthwise(x, depthwise, multiplier);
    const Shape shape = Shape(Ints::filled(rank, 1)).append({spread.dim(-1), filters});
    return convolve(spread, pointwise(shape), 1, Padding::Valid, 1);
  });
}

std::int64_t transposed_size(const ConvWindow& window, int axis, std::int64_t input, const Ints& output_padding) {
  const std::int64_t stride = window.strides[axis];
  const std::int64_t reach = (window.size[axis] - 1) * window.dilations[axis] + 1;
  const bool same = window.padding == Padding::Same;
  if (output_padding.empty()) return input * stride + (same ? 0 : std::max<std::int64_t>(reach - stride, 0));
  const std::int64_t extra = output_padding[output_padding.size() == 1 ? 0 : axis];
  require(extra >= 0 && extra < stride, "output_padding {} must be below the strides {}", output_padding,
          window.strides);
  return (input - 1) * stride + (same ? reach % 2 : reach) + extra;
}

LayerFunction define_transposed(LayerSetup& setup, int rank) {
  const ConvWindow window(options_of(setup), rank);
  require(window.padding != Padding::Causal, "padding must be valid or same");
  const std::int64_t filters = size_option(options_of(setup), "filters");
  const Ints output_padding = options_of(setup).get_ints("output_padding", {});
  require(output_padding.size() <= 1 || output_padding.size() == rank, "output_padding needs 1 or {} entries, got {}",
          rank, output_padding);
  const Parameter kernel = setup.weight("kernel", "glorot_normal");
  return finish_convolution(setup, rank, [=](const Tensor& x) {
    Shape shape = x.shape().with(-1, filters);
    for (int axis = 0; axis < rank; ++axis)
      shape[axis + 1] = transposed_size(window, axis, shape[axis + 1], output_padding);
    const auto op = rank == 1 ? conv1d_transpose : rank == 2 ? conv2d_transpose : conv3d_transpose;
    return op(x, kernel(window.size.append({filters, x.dim(-1)})), shape,
              {.strides = window.strides, .padding = window.padding, .dilations = window.dilations});
  });
}

}  // namespace

Tensor convolve(const Tensor& x, const Tensor& filter, const Ints& strides, Padding::Mode padding,
                const Ints& dilations) {
  const auto op = filter.rank() == 3 ? conv1d : filter.rank() == 4 ? conv2d : conv3d;
  return op(x, filter, {.strides = strides, .padding = padding, .dilations = dilations});
}

std::span<const LayerClass> convolution_classes() {
  static constexpr LayerClass kClasses[] = {
      {"Conv1D", define_convolution, 1},         {"Conv2D", define_convolution, 2},
      {"Conv3D", define_convolution, 3},         {"DepthwiseConv1D", define_depthwise, 1},
      {"DepthwiseConv2D", define_depthwise, 2},  {"SeparableConv1D", define_separable, 1},
      {"SeparableConv2D", define_separable, 2},  {"Conv1DTranspose", define_transposed, 1},
      {"Conv2DTranspose", define_transposed, 2}, {"Conv3DTranspose", define_transposed, 3},
  };
  return kClasses;
}

}  // namespace weft::layer_impl
