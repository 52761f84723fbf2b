// The ways in which layers change images at random in training, each image in its own way. Each function reads the
// options of its class, and gives what it does to a batch of channels-last images.
#pragma once

#include "layers/kinds/standard/noise.h"

namespace weft::layer_impl {

/// An option that is [low, high], or one number f for [-f, f], of which `least` bounds the lower end.
struct FactorRange {
  double low;
  double high;

  FactorRange(double from, double to) : low(from), high(to) {}
  FactorRange(const ConfigReader& config, std::string_view key, double least = -1e30, double fallback = 0);

  bool is_zero() const { return low == 0 && high == 0; }
  Tensor draw(const Shape& shape, Noise& noise) const { return noise.uniform(shape) * (high - low) + low; }
  /// One for each image: [batch, 1, 1, 1].
  Tensor draw_for(const Tensor& images, Noise& noise) const { return draw({images.dim(0), 1, 1, 1}, noise); }
  /// Takes the range as one of probabilities, and gives for each image `changed` or `images`.
  Tensor choose(const Tensor& changed, const Tensor& images, Noise& noise) const;
  Tensor clip(const Tensor& x) const { return clip_by_value(x, low, high); }
  /// From this range to [0, 255], and back.
  Tensor to_bytes(const Tensor& x) const;
  Tensor from_bytes(const Tensor& x) const;
};

FactorRange value_range(const ConfigReader& config);
/// -1 or 1.
Tensor random_signs(const Shape& shape, Noise& noise);
/// The positions along an axis of the images, as float32 of their rank.
Tensor pixel_positions(const Tensor& images, int axis);
/// A Gaussian blur along axis 1 or 2, with zeros beyond the edges. Taps that lie further out than `reach` are left out.
Tensor blur_axis(const Tensor& images, int axis, std::int64_t taps, const Tensor& sigma, const Tensor& reach);

// In warps.cpp.
RandomTransform random_flip(const ConfigReader& config);
RandomTransform random_rotation(const ConfigReader& config);
RandomTransform random_zoom(const ConfigReader& config);
RandomTransform random_translation(const ConfigReader& config);
RandomTransform random_shear(const ConfigReader& config);
RandomTransform random_perspective(const ConfigReader& config);
RandomTransform random_elastic_transform(const ConfigReader& config);

// In colors.cpp.
RandomTransform random_brightness(const ConfigReader& config);
RandomTransform random_contrast(const ConfigReader& config);
RandomTransform random_saturation(const ConfigReader& config);
RandomTransform random_hue(const ConfigReader& config);
RandomTransform random_color_degeneration(const ConfigReader& config);
RandomTransform random_grayscale(const ConfigReader& config);
RandomTransform random_invert(const ConfigReader& config);
RandomTransform random_posterization(const ConfigReader& config);
RandomTransform random_sharpness(const ConfigReader& config);
RandomTransform random_gaussian_blur(const ConfigReader& config);
RandomTransform solarization(const ConfigReader& config);

// In histograms.cpp.
RandomTransform equalization(const ConfigReader& config);
RandomTransform auto_contrast(const ConfigReader& config);

// In mixtures.cpp.
RandomTransform random_color_jitter(const ConfigReader& config);
RandomTransform rand_augment(const ConfigReader& config);
RandomTransform aug_mix(const ConfigReader& config);
RandomTransform mix_up(const ConfigReader& config);
RandomTransform cut_mix(const ConfigReader& config);
RandomTransform mosaic(const ConfigReader& config);
RandomTransform random_erasing(const ConfigReader& config);

}  // namespace weft::layer_impl
