// Augmentations that change the values of pixels.
#include <cmath>

#include "layers/kinds/preprocessing/augmentation.h"
#include "ops/hsv.h"
#include "weft/ops/conv.h"
#include "weft/ops/image.h"
#include "weft/ops/logic.h"
#include "weft/ops/reduce.h"

namespace weft::layer_impl {
namespace {

Tensor gray_of(const Tensor& images) { return images.dim(3) == 1 ? images : image::rgb_to_grayscale(images); }

}  // namespace

RandomTransform random_brightness(const ConfigReader& config) {
  return [factor = FactorRange(config, "factor"), range = value_range(config)](const Tensor& x, Noise& noise) {
    return range.clip(x + factor.draw_for(x, noise) * (range.high - range.low));
  };
}

RandomTransform random_contrast(const ConfigReader& config) {
  FactorRange factor(config, "factor");
  factor.low = -std::abs(factor.low);  // A pair gives the distances below and above 1.
  return [factor, range = value_range(config)](const Tensor& x, Noise& noise) {
    const Tensor center = mean(x, {1, 2}, true);
    return range.clip((x - center) * (factor.draw_for(x, noise) + 1.0F) + center);
  };
}

RandomTransform random_saturation(const ConfigReader& config) {
  return [factor = FactorRange(config, "factor"), range = value_range(config)](const Tensor& x, Noise& noise) {
    const Tensor drawn = factor.draw_for(x, noise);
    const Tensors hsv = image::to_hsv(x);
    // Keras bounds the saturation by the range of the pixels, and not by 1.
    return image::from_hsv(hsv[0], range.clip(hsv[1] * (drawn / (1.0F - drawn + 1e-7F))) * hsv[2], hsv[2]);
  };
}

RandomTransform random_hue(const ConfigReader& config) {
  return [factor = FactorRange(config, "factor", 0), range = value_range(config)](const Tensor& x, Noise& noise) {
    const Tensor half_turns = factor.draw_for(x, noise);
    const Tensors hsv = image::to_hsv(x - range.low);
    const Tensor hue = mod(hsv[0] + half_turns * random_signs(half_turns.shape(), noise) * 0.5F, 1.0F);
    return range.clip(image::from_hsv(hue, hsv[1] * hsv[2], hsv[2]) + range.low);
  };
}

RandomTransform random_color_degeneration(const ConfigReader& config) {
  return [factor = FactorRange(config, "factor"), range = value_range(config)](const Tensor& x, Noise& noise) {
    return range.clip(x + factor.draw_for(x, noise) * (gray_of(x) - x));
  };
}

RandomTransform random_grayscale(const ConfigReader& config) {
  const double chance = config.get_number("factor", 0.5);
  return [chance](const Tensor& x, Noise& noise) { return FactorRange(chance, chance).choose(gray_of(x), x, noise); };
}

RandomTransform random_invert(const ConfigReader& config) {
  return [chance = FactorRange(config, "factor", 0, 1), range = value_range(config)](const Tensor& x, Noise& noise) {
    return chance.choose(range.high - x, x, noise);
  };
}

// The factor is the number of bits that stay.
RandomTransform random_posterization(const ConfigReader& config) {
  return [bits = FactorRange(config, "factor", 1, 8), range = value_range(config)](const Tensor& x, Noise& noise) {
    const Tensor step = round(pow(2.0F, 8.0F - floor(bits.draw_for(x, noise))));
    return range.from_bytes(floor(floor(clip_by_value(range.to_bytes(x), 0, 255)) / step) * step);
  };
}

RandomTransform random_sharpness(const ConfigReader& config) {
  return [factor = FactorRange(config, "factor", 0), range = value_range(config)](const Tensor& x, Noise& noise) {
    const Tensor filter = tensor<float>({1, 1, 1, 1, 5, 1, 1, 1, 1}, {3, 3, 1, 1}) / 13.0F;
    const Tensor smooth = depthwise_conv2d(x, broadcast_to(filter, {3, 3, x.dim(3), 1}), {.padding = Padding::Same});
    return range.clip(x + (1.0F - factor.draw_for(x, noise) * 2.0F) * (smooth - x));
  };
}

RandomTransform random_gaussian_blur(const ConfigReader& config) {
  const FactorRange chance(config, "factor", 0, 1), sigma(config, "sigma", 0, 1), range = value_range(config);
  return [=, taps = spatial_option(config, "kernel_size", 2, 3)](const Tensor& x, Noise& noise) {
    Tensor blurred = x;
    for (const int axis : {1, 2})
      blurred = blur_axis(blurred, axis, taps[axis - 1], sigma.draw({}, noise) + 1e-6F, taps[axis - 1]);
    return range.clip(chance.choose(blurred, x, noise));
  };
}

RandomTransform solarization(const ConfigReader& config) {
  FactorRange addition(config, "addition_factor", 0), threshold(config, "threshold_factor", 0);
  // Keras scales only the upper ends.
  addition.high *= 255;
  threshold.high *= 255;
  return [=, range = value_range(config)](const Tensor& x, Noise& noise) {
    const Tensor raised = clip_by_value(range.to_bytes(x) + addition.draw_for(x, noise), 0, 255);
    return range.from_bytes(where(raised < threshold.draw_for(x, noise), raised, 255.0F - raised));
  };
}

}  // namespace weft::layer_impl
