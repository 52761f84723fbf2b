// Layers that rearrange their input, or pass it on.
#include "layers/kinds/standard/common.h"
#include "weft/ops/logic.h"
#include "weft/ops/reduce.h"

namespace weft::layer_impl {
namespace {

LayerFunction define_identity(LayerSetup& setup, int) {
  setup.keep_mask();
  return [](LayerCall& call) { return call.inputs; };
}

LayerFunction define_activity_penalty(LayerSetup& setup, int) {
  setup.keep_mask();
  const Regularizer penalty{float_option(options_of(setup), "l1", 0), float_option(options_of(setup), "l2", 0)};
  // Keras may write the same factors as an "activity_regularizer" too, which applies to any layer.
  return [penalty, applies = options_of(setup)["activity_regularizer"].is_null()](LayerCall& call) {
    if (applies) penalize_activity(penalty, call.input(), call);
    return call.inputs;
  };
}

LayerFunction define_input(LayerSetup& setup, int) {
  // Further forms that the input may take in Keras. A plain tensor gives the same numbers there.
  options_of(setup).ignore("sparse ragged optional");
  for (const std::int64_t dim : options_of(setup).get_ints("batch_input_shape", {})) {
    require(dim >= -1, "batch_input_shape has the negative size {}", dim);
  }
  return define_identity(setup, 0);
}

LayerFunction define_masking(LayerSetup& setup, int) {
  return [value = float_option(options_of(setup), "mask_value", 0)](LayerCall& call) -> Tensors {
    const Tensor x = float_input(call);
    call.output_masks = {any(not_equal(x, value), -1)};
    return {x * cast(expand_dims(call.output_masks[0], -1), DType::Float32)};
  };
}

LayerFunction define_flatten(LayerSetup& setup, int) {
  return [channels_first = is_channels_first(options_of(setup))](LayerCall& call) -> Tensors {
    const Tensor& x = call.input();
    const std::int64_t batch = x.dim(0);
    return {reshape(to_channels_last(x, channels_first && x.rank() > 2), {batch, x.shape().drop_first(1).elements()})};
  };
}

LayerFunction define_reshape(LayerSetup& setup, int) {
  return [target = Shape(options_of(setup).get_ints("target_shape"))](LayerCall& call) -> Tensors {
    const Tensor& x = call.input();
    const Shape batch = {x.dim(0)};
    return {reshape(x, batch.append(require.resolve(target, x.shape().drop_first(1).elements())))};
  };
}

LayerFunction define_permute(LayerSetup& setup, int) {
  const Ints order = Shape{0}.append(options_of(setup).get_ints("dims"));
  return [order](LayerCall& call) { return Tensors{transpose(call.input(), order)}; };
}

LayerFunction define_repeat_vector(LayerSetup& setup, int) {
  return [count = size_option(options_of(setup), "n")](LayerCall& call) -> Tensors {
    const Tensor x = float_input(call, 2);
    return {broadcast_to(expand_dims(x, 1), {x.dim(0), count, x.dim(1)})};
  };
}

// The option is one amount for all sides, or for each axis one amount or a pair. With one axis it is that pair.
Paddings margins_option(const ConfigReader& config, std::string_view key, int rank) {
  const Json& option = config[key].is_null() ? Json(1) : config[key];
  const bool per_axis = option.is_array() && (rank > 1 || option[0].is_array());
  require(!per_axis || option.size() == rank, "{} needs {} entries, got {}", key, rank, option.brief());
  Paddings margins(rank + 2);
  const int first = is_channels_first(config) ? 2 : 1;
  for (int axis = 0; axis < rank; ++axis) {
    const Ints pair = (per_axis ? option[axis] : option).as_ints();
    require((pair.size() == 1 || pair.size() == 2) && pair[0] >= 0 && pair.back() >= 0 &&
                std::max(pair[0], pair.back()) < std::int64_t{1} << 31,
            "{} needs one or two amounts for each axis, neither negative nor too large, got {}", key, option.brief());
    margins[first + axis] = {pair[0], pair.back()};
  }
  return margins;
}

LayerFunction define_zero_padding(LayerSetup& setup, int rank) {
  return [rank, margins = margins_option(options_of(setup), "padding", rank)](LayerCall& call) {
    return Tensors{pad(float_input(call, rank + 2), margins)};
  };
}

LayerFunction define_cropping(LayerSetup& setup, int rank) {
  return [rank, margins = margins_option(options_of(setup), "cropping", rank)](LayerCall& call) -> Tensors {
    const Tensor x = float_input(call, rank + 2);
    Ints begin, size;
    for (int axis = 0; axis < x.rank(); ++axis) {
      const std::int64_t cut = margins[axis].first + margins[axis].second;
      require(cut <= x.dim(axis), "it cannot cut {} from axis {} of {}", cut, axis, x.shape());
      begin.push_back(margins[axis].first);
      size.push_back(x.dim(axis) - cut);
    }
    return {slice(x, begin, size)};
  };
}

LayerFunction define_up_sampling(LayerSetup& setup, int rank) {
  const ConfigReader& config = options_of(setup);
  const Ints factors = spatial_option(config, "size", rank, 2);
  const bool channels_first = is_channels_first(config);
  const std::string interpolation = interpolation_option(config, "nearest");
  // With whole factors, nearest neighbours are the same wherever the centres of the pixels lie.
  const bool half_pixel = config.get_bool("half_pixel_centers", false) && interpolation != "nearest";
  return [=](LayerCall& call) -> Tensors {
    Tensor x = to_channels_last(float_input(call, rank + 2), channels_first);
    if (rank == 2) {
      x = resize_images(x, {x.dim(1) * factors[0], x.dim(2) * factors[1]}, interpolation, half_pixel);
    } else {
      for (int axis = 0; axis < rank; ++axis) x = repeat(x, factors[axis], axis + 1);
    }
    return {from_channels_last(x, channels_first)};
  };
}

}  // namespace

std::span<const LayerClass> reshaping_classes() {
  static constexpr LayerClass kClasses[] = {
      {"InputLayer", define_input},
      {"Identity", define_identity},
      {"ActivityRegularization", define_activity_penalty},
      {"Masking", define_masking},
      {"Flatten", define_flatten},
      {"Reshape", define_reshape},
      {"Permute", define_permute},
      {"RepeatVector", define_repeat_vector},
      {"ZeroPadding1D", define_zero_padding, 1},
      {"ZeroPadding2D", define_zero_padding, 2},
      {"ZeroPadding3D", define_zero_padding, 3},
      {"Cropping1D", define_cropping, 1},
      {"Cropping2D", define_cropping, 2},
      {"Cropping3D", define_cropping, 3},
      {"UpSampling1D", define_up_sampling, 1},
      {"UpSampling2D", define_up_sampling, 2},
      {"UpSampling3D", define_up_sampling, 3},
  };
  return kClasses;
}

}  // namespace weft::layer_impl
