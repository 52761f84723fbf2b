// The layers that rescale, resize and crop images, alike in training and in inference.
#include <cmath>

#include "core/dtype_traits.h"
#include "layers/kinds/standard/common.h"
#include "ops/resampling.h"
#include "weft/io.h"
#include "weft/ops/creation.h"
#include "weft/ops/image.h"
#include "weft/ops/logic.h"
#include "weft/ops/reduce.h"

namespace weft::layer_impl {
namespace {

/// In the type that the layer computes in.
Tensor numbers_option(const ConfigReader& config, std::string_view key, float fallback) {
  const Tensor numbers = config[key].is_null() ? Tensor(fallback) : io::tensor_from_json(config[key], DType::Float64);
  return cast(numbers, float_type_of(config.json()));
}

LayerFunction define_rescaling(LayerSetup& setup, int) {
  const Tensor scale = numbers_option(options_of(setup), "scale", 1);
  const Tensor offset = numbers_option(options_of(setup), "offset", 0);
  return [=](LayerCall& call) { return Tensors{cast(call.input(), scale.dtype()) * scale + offset}; };
}

LayerFunction image_layer(const ConfigReader& config,
                          std::function<Tensor(const Tensor& images, const Ints& size)> function) {
  const Ints size = {size_option(config, "height"), size_option(config, "width")};
  return [=, channels_first = is_channels_first(config)](LayerCall& call) {
    return Tensors{
        from_channels_last(function(to_channels_last(float_input(call, 4), channels_first), size), channels_first)};
  };
}

/// A cast to a narrow integer would wrap.
Tensor saturated(const Tensor& x, DType dtype) {
  const DTypeTraits traits = traits_of(dtype);
  const double count = std::ldexp(1.0, static_cast<int>(traits.bytes) * 8);
  const double least = traits.kind == NumberKind::Unsigned ? 0 : -count / 2;
  return cast(clip_by_value(x, least, least + count - 1), dtype);
}

// Without "half_pixel_centers" this is TF.js's layer, where "crop_to_aspect_ratio" only stops the corners aligning.
LayerFunction define_resizing(LayerSetup& setup, int) {
  const ConfigReader& config = options_of(setup);
  config.ignore_at("fill_mode", "constant");
  const bool antialias = config.get_bool("antialias", false), pads = config.get_bool("pad_to_aspect_ratio", false);
  const float fill_value = float_option(config, "fill_value", 0);
  const std::string interpolation = interpolation_option(config, "bilinear");
  const bool crop = config.get_bool("crop_to_aspect_ratio", false);
  const bool half_pixel = config.get_bool("half_pixel_centers", false);
  const LayerFunction resize = image_layer(config, [=](const Tensor& x, const Ints& size) {
    const Tensor fitted = half_pixel && crop ? crop_to_aspect(x, size) : pads ? pad_to_aspect(x, size, fill_value) : x;
    return resize_images(fitted, size, interpolation, half_pixel, !half_pixel && !crop, antialias);
  });
  return [resize, keeps_integers = config.get_bool("keeps_integers", false)](LayerCall& call) {
    const Tensor y = resize(call)[0];
    const DType given = call.input().dtype();
    return Tensors{keeps_integers && is_integer(given) ? saturated(round(y), given) : y};
  };
}

// TF.js samples a box that is a little larger than the window, so it may skip rows and columns.
Tensor sampled_central_window(const Tensor& images, const Ints& size) {
  const auto height = static_cast<double>(images.dim(1));
  const auto width = static_cast<double>(images.dim(2));
  const std::int64_t top = (images.dim(1) - size[0]) / 2;
  const std::int64_t left = images.dim(2) == size[1] ? 0 : std::max<std::int64_t>((images.dim(2) - size[1]) / 2, 1);
  const auto fraction = [](std::int64_t position, double whole) { return static_cast<float>(position / whole); };
  const Tensor box = tensor(
      {fraction(top, height), fraction(left, width), fraction(top + size[0], height), fraction(left + size[1], width)});
  const std::int64_t batch = images.dim(0);
  return image::crop_and_resize(images, broadcast_to(box, {batch, 4}),
                                range(0, static_cast<double>(batch), 1, DType::Int32), size,
                                image::Interpolation::Nearest);
}

LayerFunction define_center_crop(LayerSetup& setup, int) {
  const bool exact = options_of(setup).get_bool("exact_window", false);
  return image_layer(options_of(setup), [exact](const Tensor& x, const Ints& size) {
    if (x.dim(1) < size[0] || x.dim(2) < size[1]) {
      return resize_images(exact ? crop_to_aspect(x, size) : x, size, "bilinear", exact);
    }
    return exact ? central_window(x, size[0], size[1]) : sampled_central_window(x, size);
  });
}

}  // namespace

std::span<const LayerClass> image_classes() {
  static constexpr LayerClass kClasses[] = {
      {"Rescaling", define_rescaling},
      {"Resizing", define_resizing},
      {"CenterCrop", define_center_crop},
  };
  return kClasses;
}

}  // namespace weft::layer_impl
