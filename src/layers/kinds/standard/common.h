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
/// The one input, as float32. It must have this rank, unless that is negative.
Tensor float_input(const LayerCall& call, int rank = -1);
/// As int32. A value beyond that stays out of any range, and does not wrap into one.
Tensor as_positions(const Tensor& x);
/// Undefined if the call has no such tensor.
Tensor keyword(const LayerCall& call, std::string_view name);

float float_option(const ConfigReader& config, std::string_view key, double fallback);
/// Positive, and small enough that a product of two cannot overflow.
std::int64_t size_option(const ConfigReader& config, std::string_view key, std::optional<std::int64_t> fallback = {});
/// Such a size for each of `rank` axes. An empty `fallback` makes the option required.
Ints spatial_option(const ConfigReader& config, std::string_view key, int rank, const Ints& fallback = {});
/// In [0, 1), or 1 where `allow_one` is set.
float rate_option(const ConfigReader& config, std::string_view key, bool allow_one = false);

/// A name that an option may have, in snake_case, and what it stands for.
template <class Value>
struct Choice {
  std::string_view name;
  Value value;
};
/// The position of the option's value among `names`. Throws if it is none of them.
std::size_t choice_position(const ConfigReader& config, std::string_view key, const std::vector<std::string>& names);
/// The first choice is the default.
template <class Value>
Value choice_option(const ConfigReader& config, std::string_view key, std::initializer_list<Choice<Value>> choices) {
  std::vector<std::string> names;
  for (const Choice<Value>& choice : choices) names.emplace_back(choice.name);
  return choices.begin()[choice_position(config, key, names)].value;
}
/// Whether the option "interpolation" is "nearest", and not "bilinear".
bool takes_nearest_pixel(const ConfigReader& config);
Padding::Mode padding_option(const ConfigReader& config);
bool is_channels_first(const ConfigReader& config);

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
Tensor time_step_mask(const LayerCall& call);
/// Either may be undefined.
Tensor both_masks(const Tensor& a, const Tensor& b);

/// Begins a message that comes while a plan runs, where nothing else names the layer.
std::string layer_subject(LayerSetup& setup);

/// `in_range`, with a message that names the layer. The indices are cast to int32.
class IndexCheck {
 public:
  explicit IndexCheck(LayerSetup& setup);
  Tensor operator()(const Tensor& indices, std::int64_t limit, std::int64_t low = 0) const;

 private:
  std::string subject_;
};

/// Lets calls of the layer have these arguments, between spaces.
void accept_arguments(LayerSetup& setup, std::string_view names);

/// Makes scores negligible where the mask is false. If `additive`, a gradient still reaches those of a row that is
/// masked as a whole.
Tensor mask_scores(const Tensor& scores, const Tensor& mask, bool additive);
/// Whether a gradient may be taken of this call.
inline bool may_be_differentiated(const LayerCall& call) { return call.training || call.wants_losses; }
/// `max` or `min`, with TensorFlow's gradient: equal values share it, where TF.js gives each the whole.
Tensor extreme_with_shared_ties(Tensor (*reduce)(const Tensor&, const Ints&, bool), const Tensor& x, const Ints& axes,
                                bool keep_dims);
/// Over all these axes together.
Tensor softmax_over(const Tensor& x, const Ints& axes);
/// Null if there is no activation of this name.
Tensor (*find_activation(std::string_view name))(const Tensor&);
/// The option is a name, or a layer.
TensorMap activation_option(LayerSetup& setup, const ConfigReader& config, const std::string& key = "activation",
                            std::string_view fallback = "linear");

/// A weight, plus the low-rank update that "lora_rank" asks for. With one, only the update is trained.
class AdaptedWeight {
 public:
  AdaptedWeight() = default;
  AdaptedWeight(LayerSetup& setup, const std::string& name, const char* initializer, bool trainable = true);
  Tensor operator()(const Shape& shape) const;
  const Parameter& base() const { return base_; }
  /// Undefined if there is none.
  Tensor update(const Shape& shape) const;

 private:
  Parameter base_, down_, up_;
  std::int64_t rank_ = 0;
  double scale_ = 1;
};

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
/// The option "interpolation", as `resize_images` takes it.
std::string interpolation_option(const ConfigReader& config, std::string_view fallback);
/// Channels-last images. `interpolation` is a method of `tf.image.resize`.
Tensor resize_images(const Tensor& images, const Ints& size, std::string_view interpolation, bool half_pixel_centers,
                     bool align_corners = false, bool antialias = false);
/// Adds as much on both sides as gives the images about the proportions of `size`.
Tensor pad_to_aspect(const Tensor& images, const Ints& size, float fill_value);
Tensor central_window(const Tensor& images, std::int64_t height, std::int64_t width);
/// Cuts the largest central part that has the proportions of `size`.
Tensor crop_to_aspect(const Tensor& images, const Ints& size);
/// The maxima or the means of windows that cover a channels-last input, and are `size` in number.
Tensor adaptive_pool(const Tensor& x, const Ints& size, bool takes_max);

}  // namespace weft::layer_impl
