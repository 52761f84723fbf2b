// What the definitions of many classes share: reading options, and moving the channel axis.
#pragma once

#include "layers/layer_state.h"
#include "layers/registry.h"
#include "weft/ops/math.h"
#include "weft/ops/padding.h"
#include "weft/ops/shape.h"

namespace weft::layer_impl {

using TensorMap = std::function<Tensor(const Tensor&)>;

/// A layer of one input, as float32, and one output.
LayerFunction unary_layer(TensorMap function);
/// A layer that passes its input on, unless it is `active` and in training.
LayerFunction training_only(LayerSetup& setup, bool active, TensorMap disturb);
/// The one input, as float32. It must have this rank, unless that is negative.
Tensor float_input(const LayerCall& call, int rank = -1);
/// Undefined if the call has no such tensor.
Tensor keyword(const LayerCall& call, std::string_view name);

float float_option(const Json& config, std::string_view key, double fallback);
/// Positive, and small enough that a product of two cannot overflow.
std::int64_t size_option(const Json& config, std::string_view key, std::optional<std::int64_t> fallback = {});
/// Such a size for each of `rank` axes. An empty `fallback` makes the option required.
Ints spatial_option(const Json& config, std::string_view key, int rank, const Ints& fallback = {});
/// In [0, 1), or 1 where `allow_one` is set.
float rate_option(const Json& config, std::string_view key, bool allow_one = false);
/// The position of the option's value among `choices`, which are in snake_case. The first is the default.
int choice_option(const Json& config, std::string_view key, std::initializer_list<std::string_view> choices);
Padding::Mode padding_option(const Json& config);
bool is_channels_first(const Json& config);

/// These move the channel axis if `channels_first` is set.
Tensor to_channels_last(const Tensor& x, bool channels_first);
Tensor from_channels_last(const Tensor& x, bool channels_first);
/// Axes in [0, rank), ascending.
Ints sorted_axes(const Ints& axes, int rank);
/// `shape`, with size 1 on all axes but these.
Shape kept_shape(const Shape& shape, const Ints& axes);
/// Appends axes of size 1 to a mask, until it has `rank`.
Tensor mask_for(const Tensor& mask, int rank);
/// The mask that a recurrent layer obeys: that of its first input, unless the call has "ignore_mask".
Tensor step_mask(const LayerCall& call);
/// Either may be undefined.
Tensor both_masks(const Tensor& a, const Tensor& b);

/// Null if there is no activation of this name.
Tensor (*find_activation(std::string_view name))(const Tensor&);
/// The option is a name, or a layer.
TensorMap activation_option(LayerSetup& setup, const Json& config, const std::string& key = "activation",
                            std::string_view fallback = "linear");

/// What follows a product: a bias along the last axis, unless "use_bias" is false.
class Bias {
 public:
  explicit Bias(LayerSetup& setup);
  Tensor operator()(const Tensor& x) const;

 private:
  Parameter bias_;
};

/// `x + bias`, or `x` if the bias is undefined.
Tensor add_if_defined(const Tensor& x, const Tensor& bias);
/// The convolution with as many spatial axes as the filter has, on channels-last input.
Tensor convolve(const Tensor& x, const Tensor& filter, const Ints& strides, Padding::Mode padding,
                const Ints& dilations);
/// Channels-last images. `interpolation` is "bilinear", "nearest", "bicubic" or "area".
Tensor resize_images(const Tensor& images, const Ints& size, std::string_view interpolation, bool half_pixel_centers,
                     bool align_corners = false);
/// Cuts the largest central part that has the proportions of `size`.
Tensor crop_to_aspect(const Tensor& images, const Ints& size);

}  // namespace weft::layer_impl
