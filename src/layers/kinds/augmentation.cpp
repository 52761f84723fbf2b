// Layers that change images at random in training, each image in its own way.
#include <cmath>
#include <numbers>

#include "layers/kinds/noise.h"
#include "weft/ops/creation.h"
#include "weft/ops/image.h"
#include "weft/ops/indexing.h"
#include "weft/ops/logic.h"
#include "weft/ops/reduce.h"

namespace weft::layer_impl {
namespace {

/// An option that is [low, high], or one number f for [-f, f].
struct FactorRange {
  double low;
  double high;

  FactorRange(double from, double to) : low(from), high(to) {}
  FactorRange(const ConfigReader& config, std::string_view key)
      : low(config[key].is_array() ? config[key].at(0).as_number() : -config.get_number(key, 0)),
        high(config[key].is_array() ? config[key].at(1).as_number() : -low) {}

  bool is_zero() const { return low == 0 && high == 0; }
  /// One for each image: [batch].
  Tensor draw(const Tensor& images, Noise& noise) const { return noise.uniform({images.dim(0)}) * (high - low) + low; }
};

Tensor per_image(const Tensor& values) { return reshape(values, {values.dim(0), 1, 1, 1}); }

LayerFunction augment(LayerSetup& setup, Disturbance change) {
  return training_only(setup, true,
                       [change, channels_first = is_channels_first(options_of(setup))](const Tensor& x, Noise& noise) {
                         require(x.rank() == 4, "it takes a batch of images, but got the shape {}", x.shape());
                         return from_channels_last(change(to_channels_last(x, channels_first), noise), channels_first);
                       });
}

LayerFunction define_random_flip(LayerSetup& setup, int) {
  const int mode = choice_option(options_of(setup), "mode", {"horizontal_and_vertical", "vertical", "horizontal"});
  return augment(setup, [mode](const Tensor& images, Noise& noise) {
    Tensor x = images;
    for (const int axis : {1, 2}) {
      if (mode == 0 || mode == axis) x = where(per_image(noise.uniform({x.dim(0)}) < 0.5F), reverse(x, axis), x);
    }
    return x;
  });
}

FactorRange value_range(const ConfigReader& config) {
  return config["value_range"].is_null() ? FactorRange(0, 255) : FactorRange(config, "value_range");
}

LayerFunction define_random_brightness(LayerSetup& setup, int) {
  return augment(setup, [factor = FactorRange(options_of(setup), "factor"), range = value_range(options_of(setup))](
                            const Tensor& x, Noise& noise) {
    return clip_by_value(x + per_image(factor.draw(x, noise)) * (range.high - range.low), range.low, range.high);
  });
}

LayerFunction define_random_contrast(LayerSetup& setup, int) {
  FactorRange factor(options_of(setup), "factor");
  factor.low = -std::abs(factor.low);  // A pair gives the distances below and above 1.
  return augment(setup, [factor, range = value_range(options_of(setup))](const Tensor& x, Noise& noise) {
    const Tensor center = mean(x, {1, 2}, true);
    return clip_by_value((x - center) * per_image(factor.draw(x, noise) + 1.0F) + center, range.low, range.high);
  });
}

/// Output (x, y), counted from the centre, reads input (xx * x + xy * y + dx, yx * x + yy * y + dy).
struct AffineMap {
  Tensor xx = 1.0F, xy = 0.0F, dx = 0.0F;
  Tensor yx = 0.0F, yy = 1.0F, dy = 0.0F;
};

LayerFunction warp(LayerSetup& setup, std::function<AffineMap(const Tensor&, Noise&)> draw_map) {
  constexpr image::FillMode kFills[] = {image::FillMode::Reflect, image::FillMode::Constant, image::FillMode::Wrap,
                                        image::FillMode::Nearest};
  const ConfigReader& config = options_of(setup);
  const bool nearest = choice_option(config, "interpolation", {"bilinear", "nearest"}) == 1;
  const image::TransformOptions options{
      nearest ? image::Interpolation::Nearest : image::Interpolation::Bilinear,
      kFills[choice_option(config, "fill_mode", {"reflect", "constant", "wrap", "nearest"})],
      float_option(config, "fill_value", 0)};
  return augment(setup, [=](const Tensor& images, Noise& noise) {
    const AffineMap m = draw_map(images, noise);
    const double x = static_cast<double>(images.dim(2) - 1) / 2;
    const double y = static_cast<double>(images.dim(1) - 1) / 2;
    Tensors columns = {m.xx, m.xy, m.dx + x - m.xx * x - m.xy * y, m.yx, m.yy, m.dy + y - m.yx * x - m.yy * y,
                       0.0F, 0.0F};
    for (Tensor& column : columns) column = broadcast_to(column, {images.dim(0)});
    return image::transform(images, stack(columns, 1), options);
  });
}

LayerFunction define_random_rotation(LayerSetup& setup, int) {
  return warp(setup, [turns = FactorRange(options_of(setup), "factor")](const Tensor& images, Noise& noise) {
    const Tensor angle = turns.draw(images, noise) * (2 * std::numbers::pi);
    return AffineMap{.xx = cos(angle), .xy = -sin(angle), .yx = sin(angle), .yy = cos(angle)};
  });
}

LayerFunction define_random_zoom(LayerSetup& setup, int) {
  const FactorRange height(options_of(setup), "height_factor"), width(options_of(setup), "width_factor");
  return warp(setup,
              [=, keeps_aspect = options_of(setup)["width_factor"].is_null()](const Tensor& images, Noise& noise) {
                const Tensor zoom = height.draw(images, noise) + 1.0F;
                return AffineMap{.xx = keeps_aspect ? zoom : width.draw(images, noise) + 1.0F, .yy = zoom};
              });
}

LayerFunction define_random_translation(LayerSetup& setup, int) {
  const FactorRange height(options_of(setup), "height_factor"), width(options_of(setup), "width_factor");
  return warp(setup, [=](const Tensor& images, Noise& noise) {
    return AffineMap{.dx = width.draw(images, noise) * -images.dim(2),
                     .dy = height.draw(images, noise) * -images.dim(1)};
  });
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

LayerFunction define_inference_only(LayerSetup& setup, int) {
  // None of its options acts in inference.
  for (const std::string& key : options_of(setup).unread()) options_of(setup).ignore(key);
  return training_only(setup, true, [](const Tensor&, Noise&) -> Tensor {
    fail("weft passes images through this layer in inference, but cannot train with it; take it out of the model");
  });
}

LayerFunction define_random_crop(LayerSetup& setup, int) {
  const ConfigReader& config = options_of(setup);
  const Ints size = {size_option(config, "height"), size_option(config, "width")};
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

std::span<const LayerClass> augmentation_classes() {
  static constexpr LayerClass kClasses[] = {
      {"RandomFlip", define_random_flip},
      {"RandomBrightness", define_random_brightness},
      {"RandomContrast", define_random_contrast},
      {"RandomRotation", define_random_rotation},
      {"RandomZoom", define_random_zoom},
      {"RandomTranslation", define_random_translation},
      {"RandomHeight", define_random_size, 0},
      {"RandomWidth", define_random_size, 1},
      {"RandomCrop", define_random_crop},
      {"AugMix", define_inference_only},
      {"CutMix", define_inference_only},
      {"MixUp", define_inference_only},
      {"RandAugment", define_inference_only},
      {"RandomColorDegeneration", define_inference_only},
      {"RandomColorJitter", define_inference_only},
      {"RandomElasticTransform", define_inference_only},
      {"RandomErasing", define_inference_only},
      {"RandomGaussianBlur", define_inference_only},
      {"RandomGrayscale", define_inference_only},
      {"RandomHue", define_inference_only},
      {"RandomInvert", define_inference_only},
      {"RandomPerspective", define_inference_only},
      {"RandomPosterization", define_inference_only},
      {"RandomSaturation", define_inference_only},
      {"RandomSharpness", define_inference_only},
      {"RandomShear", define_inference_only},
  };
  return kClasses;
}

}  // namespace weft::layer_impl
