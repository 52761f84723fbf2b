// Augmentations that combine other augmentations, or the images of a batch. A layer sees only the images, so the labels
// are not mixed, as in a Keras model that is given no dict.
#include "layers/kinds/preprocessing/augmentation.h"
#include "ops/pixel_reader.h"
#include "weft/io.h"
#include "weft/ops/creation.h"
#include "weft/ops/nn.h"
#include "weft/ops/search.h"

namespace weft::layer_impl {
namespace {

/// The logarithms of draws from a gamma distribution, by Marsaglia and Tsang's method for `alpha` + 1.
Tensor log_gamma_draws(const Shape& shape, const Tensor& alpha, Noise& noise) {
  // A plan cannot loop until a draw is accepted, so the tries are counted. Each succeeds at least 95 times in 100.
  constexpr int kTries = 5;
  const Tensor d = alpha + 2.0F / 3;
  Tensor accepted = 0.0F;
  for (int i = 0; i < kTries; ++i) {
    const Tensor z = noise.normal(shape);
    const Tensor log_v = log(maximum(1.0F + z * rsqrt(d * 9.0F), 1e-10F)) * 3.0F;
    accepted = where(log(noise.uniform(shape)) < square(z) * 0.5F + d * (1.0F - exp(log_v) + log_v), log_v, accepted);
  }
  return log(d) + accepted + log(1.0F - noise.uniform(shape)) / alpha;
}

Tensor symmetric_beta_draws(const Shape& shape, const Tensor& alpha, Noise& noise) {
  const Tensor first = log_gamma_draws(shape, alpha, noise);
  return sigmoid(first - log_gamma_draws(shape, alpha, noise));
}

Tensor draws_below(std::int64_t count, const Shape& shape, Noise& noise) {
  return minimum(cast(noise.uniform(shape) * count, DType::Int32), count - 1);
}

Tensor shuffled_images(const Tensor& images, Noise& noise) {
  return gather(images, argsort(noise.uniform({images.dim(0)})), 0, 0, OutOfRange::Zero);
}

/// True within a band of each image, which lies anywhere along the axis and covers this fraction of it.
Tensor random_band(const Tensor& images, int axis, const Tensor& fraction, Noise& noise) {
  const Tensor length = fraction * images.dim(axis);
  const Tensor offset = pixel_positions(images, axis) - noise.uniform(length.shape()) * (images.dim(axis) - length);
  return logical_and(offset >= 0.0F, offset < length);
}

Json pair_json(const FactorRange& range) { return Json::array({range.low, range.high}); }

/// Without "all_ops", AugMix takes only so many of `basic_augmentations`, from the first.
constexpr std::size_t kAugMixCoreOps = 7;

/// What RandAugment and AugMix choose among.
std::vector<RandomTransform> basic_augmentations(const ConfigReader& config, double usual_factor) {
  const FactorRange factor(config, "factor", 0, usual_factor);
  Json options = Json::object({{"value_range", config["value_range"]}, {"interpolation", config["interpolation"]}});
  Json bits = options;
  bits.set("factor", std::max(1, static_cast<int>(8 * std::min(factor.high, 1.0))));
  for (const char* key :
       {"factor", "x_factor", "y_factor", "height_factor", "width_factor", "addition_factor", "threshold_factor"})
    options.set(key, pair_json(factor));
  std::vector<RandomTransform> all = {random_posterization(ConfigReader(bits))};
  for (const auto make : {random_shear, random_translation, random_rotation, solarization, auto_contrast, equalization,
                          random_brightness, random_color_degeneration, random_contrast, random_sharpness})
    all.push_back(make(ConfigReader(options)));
  return all;
}

/// One of `count` choices for the whole batch, where those beyond `choices` change nothing. A plan computes them all.
Tensor apply_any(const std::vector<RandomTransform>& choices, std::int64_t count, const Tensor& images, Noise& noise) {
  const Tensor chosen = draws_below(count, {}, noise);
  Tensor y = images;
  for (std::size_t i = 0; i < choices.size(); ++i)
    y = where(chosen == static_cast<int>(i), choices[i](images, noise), y);
  return y;
}

/// A count of augmentations, all of which a plan holds.
std::int64_t repeats_option(const ConfigReader& config, std::string_view key, std::int64_t fallback) {
  constexpr std::int64_t kMost = 32;
  const std::int64_t count = config.get_int(key, fallback);
  require(count >= 0 && count <= kMost, "{} must be between 0 and {}, got {}", key, kMost, count);
  return count;
}

}  // namespace

RandomTransform random_color_jitter(const ConfigReader& config) {
  constexpr std::pair<const char*, RandomTransform (*)(const ConfigReader&)> kSteps[] = {
      {"brightness_factor", random_brightness},
      {"contrast_factor", random_contrast},
      {"saturation_factor", random_saturation},
      {"hue_factor", random_hue}};
  std::vector<RandomTransform> steps;
  Json options = Json::object({{"value_range", config["value_range"]}});
  for (const auto& [key, make] : kSteps) {
    if (config[key].is_null()) continue;
    // In Keras 3, one number only raises the contrast.
    options.set("factor", make == random_contrast ? pair_json(FactorRange(config, key, 0)) : config[key]);
    steps.push_back(make(ConfigReader(options)));
  }
  return [steps](const Tensor& images, Noise& noise) {
    Tensor x = images;
    for (const RandomTransform& step : steps) x = step(x, noise);
    return x;
  };
}

RandomTransform rand_augment(const ConfigReader& config) {
  const std::int64_t count = repeats_option(config, "num_ops", 2);
  return [count, choices = basic_augmentations(config, 0.5)](const Tensor& images, Noise& noise) {
    Tensor x = images;
    for (std::int64_t i = 0; i < count; ++i) x = apply_any(choices, std::ssize(choices), x, noise);
    return x;
  };
}

RandomTransform aug_mix(const ConfigReader& config) {
  std::vector<RandomTransform> choices = basic_augmentations(config, 0.3);
  if (!config.get_bool("all_ops", true)) choices.resize(kAugMixCoreOps);
  const std::int64_t chains = repeats_option(config, "num_chains", 3), depth = repeats_option(config, "chain_depth", 3);
  const float alpha = float_option(config, "alpha", 1);
  return [=, range = value_range(config)](const Tensor& images, Noise& noise) {
    Tensor mixed = 0.0F;
    for (const Tensor& share : unstack(softmax(log_gamma_draws({chains}, alpha, noise)))) {
      Tensor x = images;
      for (std::int64_t i = 0; i < depth; ++i) x = apply_any(choices, std::ssize(choices) + 1, x, noise);
      mixed += x * share;
    }
    return range.clip(mixed + (images - mixed) * symmetric_beta_draws({}, alpha, noise));
  };
}

RandomTransform mix_up(const ConfigReader& config) {
  return [alpha = float_option(config, "alpha", 0.2)](const Tensor& images, Noise& noise) {
    const Tensor others = shuffled_images(images, noise);
    return others + (images - others) * symmetric_beta_draws({images.dim(0), 1, 1, 1}, alpha, noise);
  };
}

RandomTransform cut_mix(const ConfigReader& config) {
  return [factor = FactorRange(config, "factor", 0, 1)](const Tensor& images, Noise& noise) {
    const Tensor side = sqrt(symmetric_beta_draws({images.dim(0), 1, 1, 1}, factor.draw({}, noise) + 1e-6F, noise));
    const Tensor rows = random_band(images, 1, side, noise), columns = random_band(images, 2, side, noise);
    return where(logical_and(rows, columns), shuffled_images(images, noise), images);
  };
}

// Each image and three others meet at a point, with the image itself at the upper left.
RandomTransform mosaic(const ConfigReader& config) {
  const FactorRange offset = config["offset"].is_null() ? FactorRange(0.25, 0.75) : FactorRange(config, "offset", 0);
  return [offset](const Tensor& images, Noise& noise) {
    const std::int64_t batch = images.dim(0);
    const auto from_centre = [&](int axis) {
      return squeeze(pixel_positions(images, axis) - round(offset.draw_for(images, noise) * images.dim(axis)), 3);
    };
    const Tensor y = from_centre(1), x = from_centre(2);
    const Tensors others = unstack(draws_below(batch, {3, batch, 1, 1}, noise));
    const Tensor sources =
        where(y < 0.0F, where(x < 0.0F, prim::iota(batch, 0, 3), others[0]), where(x < 0.0F, others[1], others[2]));
    return image::PixelReader{images, sources}.at(mod(y, images.dim(1)), mod(x, images.dim(2)));
  };
}

RandomTransform random_erasing(const ConfigReader& config) {
  const FactorRange chance(config, "factor", 0, 1), range = value_range(config);
  const FactorRange area = config["scale"].is_null() ? FactorRange(0.02, 0.33) : FactorRange(config, "scale", 0);
  const Json& fill_value = config["fill_value"];
  const Tensor filling = fill_value.is_null() ? Tensor() : io::tensor_from_json(fill_value, DType::Float32);
  return [=](const Tensor& images, Noise& noise) {
    const Tensor rows = random_band(images, 1, sqrt(area.draw_for(images, noise)), noise);
    const Tensor columns = random_band(images, 2, sqrt(area.draw_for(images, noise)), noise);
    const Tensor patch = range.clip(filling.defined() ? filling : noise.normal(images.shape()) * range.high);
    return chance.choose(where(logical_and(rows, columns), patch, images), images, noise);
  };
}

}  // namespace weft::layer_impl
