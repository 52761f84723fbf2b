#include "core/dtype_traits.h"
#include "graph_model/ops/common.h"
#include "graph_model/run/op_call.h"
#include "ops/gradient_kernels.h"
#include "weft/ops/conv.h"
#include "weft/ops/creation.h"
#include "weft/ops/indexing.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/pool.h"
#include "weft/ops/reduce.h"

namespace weft::tf {
namespace {

/// Graphs give a value for each axis, with those of the batch and the channels.
Ints spatial_entries(const OpCall& call, const Ints& all) {
  if (all.empty()) return 1;
  if (all.size() < 3) fail("{} has too few entries to describe a window", all);
  const int first = call.data_format() == DataFormat::ChannelsFirst ? 2 : 1;
  return {all.begin() + first, all.begin() + first + all.size() - 2};
}

/// The spatial entries, where those of the batch and the channels must be 1.
Ints spatial_only(const OpCall& call, const Ints& all) {
  Ints spatial = spatial_entries(call, all);
  if (!all.empty() && (all[0] != 1 || (call.data_format() == DataFormat::ChannelsFirst ? all[1] : all.back()) != 1)) {
    fail("the window {} must be 1 along the batch and the channels", all);
  }
  return spatial;
}

Ints spatial_attr(const OpCall& call, std::string_view name) { return spatial_only(call, call.ints_attr(name)); }

Padding padding_attr(const OpCall& call) {
  const std::string_view mode = call.choice_attr("padding", {"VALID", "SAME", "EXPLICIT"});
  const Ints amounts = call.ints_attr("explicit_paddings");
  if (mode != "EXPLICIT") return mode == "VALID" ? Padding::Valid : Padding::Same;
  Paddings paddings;
  for (const std::int64_t axis : spatial_entries(call, Ints::sequence(amounts.size() / 2))) {
    if (2 * axis + 1 >= amounts.size()) fail("explicit_paddings is missing");
    paddings.emplace_back(amounts[2 * axis], amounts[2 * axis + 1]);
  }
  return paddings;
}

ConvOptions conv_options(const OpCall& call) {
  return {.strides = spatial_attr(call, "strides"),
          .padding = padding_attr(call),
          .dilations = spatial_attr(call, call.has_attr("rates") ? "rates" : "dilations"),
          .data_format = call.data_format()};
}

using Convolution = Tensor (*)(const Tensor&, const Tensor&, const ConvOptions&);

/// The kernels take only floats, so integers are computed as float64, which is exact below 2^53.
Tensor widened(const Tensor& x) {
  if (!is_integer(x.dtype())) return x;
  const Tensor wide = cast(x, DType::Float64);
  return element_bytes(x.dtype()) < 8 ? wide
                                      : checked(wide, abs(wide) < 0x1p53, "a window cannot take integers from 2^53 up");
}

Tensor like_input(const Tensor& result, const Tensor& x) {
  return is_integer(x.dtype()) ? cast(cast(result, DType::Int64), x.dtype()) : result;
}

Tensor convolved(Convolution convolve, const Tensor& x, const Tensor& filter, const ConvOptions& options) {
  if (!is_integer(filter.dtype())) return convolve(x, filter, options);
  return like_input(convolve(widened(x), widened(filter), options), x);
}

template <Convolution Convolve>
Tensor conv_op(OpCall& call) {
  return apply_fused_ops(call, convolved(Convolve, call[0], call[1], conv_options(call)));
}

Tensor conv1d_op(OpCall& call) {
  return conv1d(call[0], call[1],
                {.strides = call.int_attr("stride"),
                 .padding = padding_attr(call),
                 .dilations = call.int_attr("dilation"),
                 .data_format = call.data_format()});
}

/// The op Conv, which takes 1 to 3 spatial axes.
Tensor any_conv_op(OpCall& call) {
  const Tensor &x = call[0], &filter = call[1];
  const int spatial = filter.rank() - 2;
  const Shape batch = leading_axes(x, spatial + 1);
  const std::int64_t channels = x.dim(call.data_format() == DataFormat::ChannelsFirst ? batch.rank() : -1);
  if (batch.rank() != call.int_attr("batch_dims") || channels != filter.dim(-2) * call.small_attr("groups")) {
    fail("the input {} and the filter {} do not fit 'batch_dims' and 'groups'", x.shape(), filter.shape());
  }
  const Tensor images = reshape(x, Shape{batch.elements()}.append(x.shape().drop_first(batch.rank())));
  const Tensor y = convolved(spatial == 1   ? conv1d
                             : spatial == 2 ? conv2d
                                            : conv3d,
                             images, filter, conv_options(call));
  return reshape(y, batch.append(row_shape(y)));
}

using ShapedConvolution = Tensor (*)(const Tensor&, const Tensor&, const Shape&, const ConvOptions&);

template <ShapedConvolution Transposed>
Tensor backprop_input_op(OpCall& call) {
  Shape shape = call.shape(0);
  if (shape.rank() == 2) {
    const bool channels_first = call.data_format() == DataFormat::ChannelsFirst;
    shape.insert(channels_first ? 0 : 2, call[1].dim(-2));
    shape.insert(0, call[2].dim(0));
  }
  return like_input(Transposed(widened(call[2]), widened(call[1]), shape, conv_options(call)), call[1]);
}

template <ShapedConvolution Gradient>
Tensor backprop_filter_op(OpCall& call) {
  return Gradient(call[0], call[2], call.shape(1), conv_options(call));
}

PoolOptions pool_options(OpCall& call) {
  const bool from_inputs = call.is("MaxPoolV2");
  return {.window = spatial_only(call, from_inputs ? call.ints(1) : call.ints_attr("ksize")),
          .strides = spatial_only(call, from_inputs ? call.ints(2) : call.ints_attr("strides")),
          .padding = padding_attr(call),
          .data_format = call.data_format()};
}

template <Tensor (*Pool)(const Tensor&, const PoolOptions&)>
Tensor pool_op(OpCall& call) {
  return like_input(Pool(widened(call[0]), pool_options(call)), call[0]);
}

Tensor max_pool_op(OpCall& call) {
  const Ints window = call.is("MaxPoolV2") ? call.ints(1) : call.ints_attr("ksize");
  const bool over_channels = window.size() == 4 && window[3] > 1 && call.data_format() == DataFormat::ChannelsLast;
  if (!over_channels) return pool_op<max_pool>(call);
  const Ints strides = call.is("MaxPoolV2") ? call.ints(2) : call.ints_attr("strides");
  if (strides != window || window != Ints{1, 1, 1, window[3]}) {
    fail("a window over the channels, {}, must be 1 along the other axes, and equal its strides {}", window, strides);
  }
  call.choice_attr("padding", {"VALID", "SAME"});  // Both are the same here.
  return max(reshape(call[0], leading_axes(call[0], 1).append({call[0].dim(-1) / window[3], window[3]})), -1);
}

Values max_pool_with_argmax_op(OpCall& call) {
  const ValuesAndIndices best =
      max_pool_with_argmax(widened(call[0]), pool_options(call), call.bool_attr("include_batch_in_index"));
  return {like_input(best.values, call[0]), best.indices};
}

/// Gathers the rows of each window, and then its columns.
Tensor image_patches_op(OpCall& call) {
  Tensor x = with_rank(call[0], 4);
  const bool same = call.choice_attr("padding", {"VALID", "SAME"}) == "SAME";
  const Ints settings[] = {call.ints_attr("ksizes"), call.ints_attr("strides"), call.ints_attr("rates")};
  for (const Ints& setting : settings) {
    if (setting.size() != 4 || std::min(setting[1], setting[2]) < 1 || std::max(setting[1], setting[2]) > INT32_MAX) {
      fail("{} does not describe a window", setting);
    }
  }
  for (const int axis : {2, 1}) {
    const std::int64_t size = settings[0][axis], stride = settings[1][axis], rate = settings[2][axis];
    const std::int64_t reach = (size - 1) * rate + 1;
    const std::int64_t count = std::max<std::int64_t>(x.dim(axis) - (same ? 1 : reach) + stride, 0) / stride;
    const std::int64_t before = same ? std::max<std::int64_t>((count - 1) * stride + reach - x.dim(axis), 0) / 2 : 0;
    x = gather(x, expand_dims(positions_below(count) * stride, 1) + positions_below(size) * rate - before, axis, 0,
               OutOfRange::Zero);
  }
  x = swap_axes(x, 2, 3);
  return reshape(x, x.shape().slice(0, 3).append(x.shape().drop_first(3).elements()));
}

}  // namespace

OpDefs convolution_ops() {
  static constexpr OpDef kOps[] = {
      {"Conv", any_conv_op},
      {"Conv1D", conv1d_op},
      {"Conv2D _FusedConv2D", conv_op<conv2d>},
      {"Conv3D _FusedConv3D", conv_op<conv3d>},
      {"DepthwiseConv2d DepthwiseConv2dNative FusedDepthwiseConv2dNative _FusedDepthwiseConv2dNative",
       conv_op<depthwise_conv2d>},
      {"Dilation2D", conv_op<dilation2d>},
      {"Conv2DBackpropInput", backprop_input_op<conv2d_transpose>},
      {"Conv3DBackpropInputV2", backprop_input_op<conv3d_transpose>},
      {"DepthwiseConv2dNativeBackpropInput", backprop_input_op<depthwise_conv2d_transpose>},
      {"Conv2DBackpropFilter", backprop_filter_op<conv2d_backprop_filter>},
      {"Conv3DBackpropFilterV2", backprop_filter_op<conv3d_backprop_filter>},
      {"DepthwiseConv2dNativeBackpropFilter", backprop_filter_op<depthwise_conv2d_backprop_filter>},

      {"AvgPool", pool_op<avg_pool>},
      {"AvgPool3D", pool_op<avg_pool3d>},
      {"MaxPool MaxPoolV2", max_pool_op},
      {"MaxPool3D", pool_op<max_pool3d>},
      {"MaxPoolWithArgmax", max_pool_with_argmax_op},
      {"AvgPoolGrad", +[](OpCall& call) { return avg_pool_grad(call[1], zeros(call.shape(0)), pool_options(call)); }},
      {"MaxPoolGrad", +[](OpCall& call) { return max_pool_grad(call[2], call[0], pool_options(call)); }},
      {"ExtractImagePatches", image_patches_op},
  };
  return kOps;
}

}  // namespace weft::tf
