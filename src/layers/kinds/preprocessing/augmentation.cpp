#include "layers/kinds/preprocessing/augmentation.h"

#include <cmath>

#include "ops/primitives.h"
#include "weft/ops/conv.h"
#include "weft/ops/creation.h"
#include "weft/ops/indexing.h"
#include "weft/ops/logic.h"
#include "weft/ops/reduce.h"

namespace weft::layer_impl {
namespace {

LayerFunction augment(LayerSetup& setup, RandomTransform (*make)(const ConfigReader&)) {
  const ConfigReader& config = options_of(setup);
  config.ignore("bounding_box_format");  // For calls with a dict, which weft does not make.
  const auto in_any_format = [change = make(config), channels_first = is_channels_first(config)](const Tensor& x,
                                                                                                 Noise& noise) {
    require(x.rank() == 4, "it takes a batch of images, but got the shape {}", x.shape());
    return from_channels_last(change(to_channels_last(x, channels_first), noise), channels_first);
  };
  return training_only(setup, true, in_any_format);
}

template <RandomTransform (*Make)(const ConfigReader&)>
LayerFunction define_augmentation(LayerSetup& setup, int) {
  return augment(setup, Make);
}

// One size for the whole batch. The shape is random, so a compiled training step cannot hold this layer.
LayerFunction define_random_size(LayerSetup& setup, int axis) {
  const FactorRange factor(options_of(setup), "factor");
  const std::string interpolation = interpolation_option(options_of(setup), "bilinear");
  const bool as_keras = options_of(setup).get_bool("half_pixel_centers", false);
  return training_only(setup, !factor.is_zero(), [=](const Tensor& x, Noise& noise) {
    const double stretch =
        1 + factor.low + (factor.high > factor.low ? noise.uniform({}).item() * (factor.high - factor.low) : 0);
    Ints size = {x.dim(-3), x.dim(-2)};
    const auto stretched = static_cast<float>(static_cast<double>(size[axis]) * stretch);
    size[axis] = std::llround(as_keras ? std::floor(stretched) : stretched);
    return resize_images(x, size, interpolation, as_keras);
  });
}

// Its options are for boxes, and it leaves images as they are.
LayerFunction define_box_limit(LayerSetup& setup, int) {
  options_of(setup).ignore("max_number fill_value data_format bounding_box_format");
  return [](LayerCall& call) { return Tensors{call.input()}; };
}

LayerFunction define_random_crop(LayerSetup& setup, int) {
  const ConfigReader& config = options_of(setup);
  const Ints size = {size_option(config, "height"), size_option(config, "width")};
  config.ignore("bounding_box_format");
  const bool resizes = config.get_bool("resize_in_inference", false);
  const NoiseSource source(setup, config);
  return [=, channels_first = is_channels_first(config)](LayerCall& call) -> Tensors {
    if (!call.training && !resizes) return {call.input()};
    Tensor x = to_channels_last(float_input(call, 4), channels_first);
    if (resizes && (!call.training || x.dim(1) < size[0] || x.dim(2) < size[1])) {
      return {from_channels_last(resize_images(crop_to_aspect(x, size), size, "bilinear", true), channels_first)};
    }
    if (!resizes && (x.dim(1) <= size[0] || x.dim(2) <= size[1])) {
      // Keras 3 starts where the central part of these proportions does, and stretches what it gets.
      const Shape central = crop_to_aspect(x, size).shape();
      for (const int axis : {1, 2}) {
        const std::int64_t start = (x.dim(axis) - central[axis]) / 2;
        x = slice_axis(x, axis, start, std::min(size[axis - 1], x.dim(axis) - start));
      }
      return {from_channels_last(resize_images(x, size, "bilinear", true), channels_first)};
    }
    // One window for the whole batch.
    Noise noise = source.next(call);
    for (const int axis : {1, 2}) {
      const std::int64_t last = x.dim(axis) - size[axis - 1];
      const Tensor start = minimum(cast(noise.uniform({}) * (last + 1), DType::Int32), last);
      x = gather(x, range(0, static_cast<double>(size[axis - 1]), 1, DType::Int32) + start, axis, 0, OutOfRange::Zero);
    }
    return {from_channels_last(x, channels_first)};
  };
}

}  // namespace

FactorRange::FactorRange(const ConfigReader& config, std::string_view key, double least, double fallback)
    : low(config[key].is_array() ? config[key].at(0).as_number() : std::max(-config.get_number(key, fallback), least)),
      high(config[key].is_array() ? config[key].at(1).as_number() : config.get_number(key, fallback)) {}

Tensor FactorRange::choose(const Tensor& changed, const Tensor& images, Noise& noise) const {
  const Tensor chance = draw_for(images, noise);
  return where(noise.uniform(chance.shape()) < chance, changed, images);
}

Tensor FactorRange::to_bytes(const Tensor& x) const {
  return low == 0 && high == 255 ? x : (x - low) / (high - low) * 255.0F;
}

Tensor FactorRange::from_bytes(const Tensor& x) const {
  return low == 0 && high == 255 ? x : x * ((high - low) / 255) + low;
}

FactorRange value_range(const ConfigReader& config) {
  return config["value_range"].is_null() ? FactorRange(0, 255) : FactorRange(config, "value_range");
}

Tensor random_signs(const Shape& shape, Noise& noise) { return where(noise.uniform(shape) < 0.5F, 1.0F, -1.0F); }

Tensor pixel_positions(const Tensor& images, int axis) {
  return cast(prim::iota(images.dim(axis), axis, images.rank()), DType::Float32);
}

Tensor blur_axis(const Tensor& images, int axis, std::int64_t taps, const Tensor& sigma, const Tensor& reach) {
  const Tensor distance = abs(range(0, static_cast<double>(taps)) - static_cast<double>(taps - 1) / 2);
  const Tensor weights = where(distance <= reach, exp(square(distance / sigma) * -0.5F), 0.0F);
  const Shape shape = Shape{1, 1, 1, 1}.with(axis - 1, taps);
  const Tensor filter = broadcast_to(reshape(weights / sum(weights), shape), shape.with(2, images.dim(3)));
  return depthwise_conv2d(images, filter, {.padding = Padding::Same});
}

std::span<const LayerClass> augmentation_classes() {
  static constexpr LayerClass kClasses[] = {
      {"RandomFlip", define_augmentation<random_flip>},
      {"RandomRotation", define_augmentation<random_rotation>},
      {"RandomZoom", define_augmentation<random_zoom>},
      {"RandomTranslation", define_augmentation<random_translation>},
      {"RandomShear", define_augmentation<random_shear>},
      {"RandomPerspective", define_augmentation<random_perspective>},
      {"RandomElasticTransform", define_augmentation<random_elastic_transform>},
      {"RandomBrightness", define_augmentation<random_brightness>},
      {"RandomContrast", define_augmentation<random_contrast>},
      {"RandomSaturation", define_augmentation<random_saturation>},
      {"RandomHue", define_augmentation<random_hue>},
      {"RandomColorDegeneration", define_augmentation<random_color_degeneration>},
      {"RandomGrayscale", define_augmentation<random_grayscale>},
      {"RandomInvert", define_augmentation<random_invert>},
      {"RandomPosterization", define_augmentation<random_posterization>},
      {"RandomSharpness", define_augmentation<random_sharpness>},
      {"RandomGaussianBlur", define_augmentation<random_gaussian_blur>},
      {"Solarization", define_augmentation<solarization>},
      {"Equalization", define_augmentation<equalization>},
      {"RandomColorJitter", define_augmentation<random_color_jitter>},
      {"RandAugment", define_augmentation<rand_augment>},
      {"AugMix", define_augmentation<aug_mix>},
      {"MixUp", define_augmentation<mix_up>},
      {"CutMix", define_augmentation<cut_mix>},
      {"Mosaic", define_augmentation<mosaic>},
      {"RandomErasing", define_augmentation<random_erasing>},
      {"RandomHeight", define_random_size, 0},
      {"RandomWidth", define_random_size, 1},
      {"RandomCrop", define_random_crop},
      {"MaxNumBoundingBoxes", define_box_limit},
  };
  return kClasses;
}

}  // namespace weft::layer_impl
