// Matrix products, convolutions and pools, with their gradients.
#include "capi/call.h"
#include "ops/gradient_kernels.h"
#include "ops/window.h"
#include "weft/ops/conv.h"
#include "weft/ops/fused.h"
#include "weft/ops/linalg.h"
#include "weft/ops/pool.h"
#include "weft/ops/shape.h"

namespace weft::capi {
namespace {

DataFormat data_format_of(const Call& c) {
  return c.choice<DataFormat>("dataFormat", {{"NHWC", DataFormat::ChannelsLast},
                                             {"NCHW", DataFormat::ChannelsFirst},
                                             {"NDHWC", DataFormat::ChannelsLast},
                                             {"NCDHW", DataFormat::ChannelsFirst}});
}

/// `pad` is a word, one amount, or a pair for each of the four axes.
Padding padding_of(const Call& c) {
  if (c.is_text("pad")) return c.choice<Padding::Mode>("pad", {{"valid", Padding::Valid}, {"same", Padding::Same}});
  const auto rounding = c.choice<Padding::Rounding>(
      "dimRoundingMode",
      {{"floor", Padding::Rounding::Floor}, {"round", Padding::Rounding::Round}, {"ceil", Padding::Rounding::Ceil}});
  if (c.numbers("pad").size() == 1) return {c.integer("pad"), rounding};
  const Paddings all_axes = c.pairs("pad");
  c.check()(all_axes.size() == 4, "pad must have a pair for each of 4 axes, got {}", all_axes.size());
  const std::size_t first = data_format_of(c) == DataFormat::ChannelsLast ? 1 : 2;
  return {Paddings{all_axes[first], all_axes[first + 1]}, rounding};
}

ConvOptions conv_options_of(const Call& c) {
  return {.strides = c.ints("strides", 1),
          .padding = padding_of(c),
          .dilations = c.ints("dilations", 1),
          .data_format = data_format_of(c)};
}

PoolOptions pool_options_of(const Call& c) {
  return {.window = c.ints(c.has("windowShape") ? "windowShape" : "filterSize"),
          .strides = c.ints("strides", 1),
          .padding = padding_of(c),
          .dilations = c.ints("dilations", 1),
          .data_format = data_format_of(c)};
}

fused::Epilogue epilogue_of(const Call& c) {
  return {.bias = c.optional("bias"),
          .activation = c.choice<fused::Activation>("activation", {{"linear", fused::Activation::Linear},
                                                                   {"relu", fused::Activation::Relu},
                                                                   {"relu6", fused::Activation::Relu6},
                                                                   {"elu", fused::Activation::Elu},
                                                                   {"prelu", fused::Activation::Prelu},
                                                                   {"leakyrelu", fused::Activation::LeakyRelu},
                                                                   {"sigmoid", fused::Activation::Sigmoid}}),
          .prelu_weights = c.optional("preluActivationWeights"),
          .leaky_relu_alpha = c.real("leakyreluAlpha", 0.2F)};
}

template <Tensor (*Op)(const Tensor&, const Tensor&, const ConvOptions&)>
constexpr Row conv_row(std::string_view name) {
  return {name, "x filter", "strides pad dataFormat dilations dimRoundingMode",
          [](const Call& c) -> Results { return Op(c["x"], c["filter"], conv_options_of(c)); }};
}

template <Tensor (*Op)(const Tensor&, const Tensor&, const ConvOptions&, const fused::Epilogue&)>
constexpr Row fused_conv_row(std::string_view name) {
  return {name, "x filter bias preluActivationWeights",
          "strides pad dataFormat dilations dimRoundingMode activation leakyreluAlpha",
          [](const Call& c) -> Results { return Op(c["x"], c["filter"], conv_options_of(c), epilogue_of(c)); }};
}

using ConvGradient = Tensor (*)(const Tensor&, const Tensor&, const Shape&, const ConvOptions&);

template <ConvGradient Op>
constexpr Row input_gradient_row(std::string_view name) {
  return {name, "dy filter", "inputShape strides pad dataFormat dilations dimRoundingMode",
          [](const Call& c) -> Results { return Op(c["dy"], c["filter"], c.ints("inputShape"), conv_options_of(c)); }};
}

template <ConvGradient Op>
constexpr Row filter_gradient_row(std::string_view name) {
  return {name, "x dy", "filterShape strides pad dataFormat dilations dimRoundingMode",
          [](const Call& c) -> Results { return Op(c["x"], c["dy"], c.ints("filterShape"), conv_options_of(c)); }};
}

template <Tensor (*Op)(const Tensor&, const Tensor&, const Tensor&, const ConvOptions&)>
constexpr Row dilation_gradient_row(std::string_view name) {
  return {name, "x filter dy", "strides pad dilations",
          [](const Call& c) -> Results { return Op(c["x"], c["filter"], c["dy"], conv_options_of(c)); }};
}

template <Tensor (*Op)(const Tensor&, const PoolOptions&)>
constexpr Row pool_row(std::string_view name) {
  return {name, "x", "filterSize strides pad dimRoundingMode dataFormat", [](const Call& c) -> Results {
            const PoolOptions options = pool_options_of(c);
            const Tensor pooled = Op(c["x"], options);
            // TF.js skips a pool of single elements that keeps the shape, whatever its strides and padding.
            const bool skipped =
                options.window == Ints::filled(options.window.size(), 1) && pooled.shape() == c["x"].shape();
            return skipped ? c["x"] : pooled;
          }};
}

template <Tensor (*Op)(const Tensor&, const Tensor&, const PoolOptions&)>
constexpr Row pool_gradient_row(std::string_view name) {
  return {name, "dy input", "filterSize strides pad dimRoundingMode",
          [](const Call& c) -> Results { return Op(c["dy"], c["input"], pool_options_of(c)); }};
}

/// TF.js takes a `dy` that is larger than the convolution's output, and uses its first rows and columns.
Results run_conv2d_transpose(const Call& c) {
  const ConvOptions options = conv_options_of(c);
  const Shape input = c.ints("inputShape");
  const Tensor& filter = c["filter"];
  Tensor dy = c["dy"];
  const Ints size = {filter.dim(0), filter.dim(1)};
  const Shape output =
      place_window(c.check(), ImageLayout(c.check(), input, 2, options.data_format).to_primitive(input),
                   {2, size, options.strides, options.dilations, options.padding})
          .output;
  for (const int spatial : {0, 1}) {
    const int axis = spatial - (options.data_format == DataFormat::ChannelsLast ? 3 : 2);
    if (dy.dim(axis) > output[spatial + 1]) dy = slice_axis(dy, axis, 0, output[spatial + 1]);
  }
  return conv2d_transpose(dy, filter, input, options);
}

Results run_pool(const Call& c) {
  const auto pool = c.choice<bool>("poolingType", {{"max", false}, {"avg", true}}) ? avg_pool : max_pool;
  return pool(c["input"], pool_options_of(c));
}

Results run_max_pool_with_argmax(const Call& c) {
  c.check()(c["x"].rank() == 4, "x must have rank 4, got {}", c["x"].shape());
  const ValuesAndIndices pooled = max_pool_with_argmax(c["x"], pool_options_of(c), c.flag("includeBatchInIndex"));
  return Tensors{pooled.values, pooled.indices};
}

constexpr Row kWindowRows[] = {
    {"BatchMatMul", "a b", "transposeA transposeB",
     [](const Call& c) -> Results { return matmul(c["a"], c["b"], c.flag("transposeA"), c.flag("transposeB")); }},
    {"_FusedMatMul", "a b bias preluActivationWeights", "transposeA transposeB activation leakyreluAlpha",
     [](const Call& c) -> Results {
       return fused::matmul(c["a"], c["b"], epilogue_of(c), c.flag("transposeA"), c.flag("transposeB"));
     }},

    conv_row<conv2d>("Conv2D"),
    conv_row<conv3d>("Conv3D"),
    conv_row<depthwise_conv2d>("DepthwiseConv2dNative"),
    conv_row<dilation2d>("Dilation2D"),
    fused_conv_row<fused::conv2d>("FusedConv2D"),
    fused_conv_row<fused::depthwise_conv2d>("FusedDepthwiseConv2D"),
    {"Conv2DBackpropInput", "dy filter", "inputShape strides pad dataFormat dilations dimRoundingMode",
     run_conv2d_transpose},
    input_gradient_row<conv3d_transpose>("Conv3DBackpropInputV2"),
    input_gradient_row<depthwise_conv2d_transpose>("DepthwiseConv2dNativeBackpropInput"),
    filter_gradient_row<conv2d_backprop_filter>("Conv2DBackpropFilter"),
    filter_gradient_row<conv3d_backprop_filter>("Conv3DBackpropFilterV2"),
    filter_gradient_row<depthwise_conv2d_backprop_filter>("DepthwiseConv2dNativeBackpropFilter"),
    dilation_gradient_row<dilation2d_backprop_input>("Dilation2DBackpropInput"),
    dilation_gradient_row<dilation2d_backprop_filter>("Dilation2DBackpropFilter"),

    pool_row<avg_pool>("AvgPool"),
    pool_row<avg_pool3d>("AvgPool3D"),
    pool_row<max_pool>("MaxPool"),
    pool_row<max_pool3d>("MaxPool3D"),
    pool_gradient_row<avg_pool_grad>("AvgPoolGrad"),
    pool_gradient_row<avg_pool3d_grad>("AvgPool3DGrad"),
    pool_gradient_row<max_pool_grad>("MaxPoolGrad"),
    pool_gradient_row<max_pool3d_grad>("MaxPool3DGrad"),
    {"Pool", "input", "windowShape poolingType pad dilations strides dimRoundingMode", run_pool},
    {"MaxPoolWithArgmax", "x", "filterSize strides pad includeBatchInIndex", run_max_pool_with_argmax},
};

}  // namespace

Rows window_kernels() { return kWindowRows; }

}  // namespace weft::capi
