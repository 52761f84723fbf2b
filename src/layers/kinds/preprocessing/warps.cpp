// Augmentations that move pixels.
#include <cmath>
#include <numbers>

#include "layers/kinds/preprocessing/augmentation.h"
#include "ops/pixel_reader.h"
#include "weft/ops/creation.h"

namespace weft::layer_impl {
namespace {

/// Output (x, y) reads input (xx * x + xy * y + dx, yx * x + yy * y + dy), divided by kx * x + ky * y + 1.
struct PixelMap {
  Tensor xx = 1.0F, xy = 0.0F, dx = 0.0F;
  Tensor yx = 0.0F, yy = 1.0F, dy = 0.0F;
  Tensor kx = 0.0F, ky = 0.0F;
};

/// The same affine map, with the positions counted from the centre of the images.
PixelMap about_centre(PixelMap m, const Tensor& images) {
  const double x = static_cast<double>(images.dim(2) - 1) / 2, y = static_cast<double>(images.dim(1) - 1) / 2;
  m.dx = m.dx + x - m.xx * x - m.xy * y;
  m.dy = m.dy + y - m.yx * x - m.yy * y;
  return m;
}

image::FillMode fill_mode_option(const ConfigReader& config) {
  using image::FillMode;
  return choice_option<FillMode>(config, "fill_mode",
                                 {{"reflect", FillMode::Reflect},
                                  {"constant", FillMode::Constant},
                                  {"wrap", FillMode::Wrap},
                                  {"nearest", FillMode::Nearest}});
}

RandomTransform warp(const ConfigReader& config, std::function<PixelMap(const Tensor&, Noise&)> draw_map,
                     bool has_fill_mode = true) {
  const image::TransformOptions options{
      takes_nearest_pixel(config) ? image::Interpolation::Nearest : image::Interpolation::Bilinear,
      has_fill_mode ? fill_mode_option(config) : image::FillMode::Constant, float_option(config, "fill_value", 0)};
  return [=](const Tensor& images, Noise& noise) {
    const PixelMap m = draw_map(images, noise);
    Tensors columns = {m.xx, m.xy, m.dx, m.yx, m.yy, m.dy, m.kx, m.ky};
    for (Tensor& column : columns) column = broadcast_to(flatten(column), {images.dim(0)});
    return image::transform(images, stack(columns, 1), options);
  };
}

enum EdgeRule : std::uint8_t { kReflectAtEdge, kMirrorAtEdge, kWrapAtEdge, kRepeatAtEdge, kFillAtEdge };

/// The pixel that a whole position beyond an edge stands for.
Tensor within_edges(const Tensor& position, std::int64_t size, EdgeRule rule) {
  if (rule == kFillAtEdge) return position;
  if (rule == kRepeatAtEdge || size == 1) return clip_by_value(position, 0, static_cast<double>(size - 1));
  if (rule == kWrapAtEdge) return mod(position, size);
  const std::int64_t period = rule == kReflectAtEdge ? 2 * size : 2 * size - 2;
  const Tensor phase = mod(position, period);
  return where(phase < size, phase, (rule == kReflectAtEdge ? period - 1 : period) - phase);
}

}  // namespace

RandomTransform random_flip(const ConfigReader& config) {
  constexpr int kBothAxes = 0, kHeightAxis = 1, kWidthAxis = 2;
  const int flipped = choice_option<int>(
      config, "mode", {{"horizontal_and_vertical", kBothAxes}, {"vertical", kHeightAxis}, {"horizontal", kWidthAxis}});
  return [flipped, together = config.get_bool("flips_together", false)](const Tensor& images, Noise& noise) {
    Tensor x = images, flips;
    for (const int axis : {kHeightAxis, kWidthAxis}) {
      if (flipped != kBothAxes && flipped != axis) continue;
      if (!together || !flips.defined()) flips = noise.uniform({x.dim(0), 1, 1, 1}) < 0.5F;
      x = where(flips, reverse(x, axis), x);
    }
    return x;
  };
}

RandomTransform random_rotation(const ConfigReader& config) {
  return warp(config, [turns = FactorRange(config, "factor")](const Tensor& images, Noise& noise) {
    const Tensor angle = turns.draw_for(images, noise) * (2 * std::numbers::pi);
    return about_centre({.xx = cos(angle), .xy = -sin(angle), .yx = sin(angle), .yy = cos(angle)}, images);
  });
}

RandomTransform random_zoom(const ConfigReader& config) {
  const FactorRange height(config, "height_factor"), width(config, "width_factor");
  return warp(config, [=, keeps_aspect = config["width_factor"].is_null()](const Tensor& images, Noise& noise) {
    const Tensor zoom = height.draw_for(images, noise) + 1.0F;
    return about_centre({.xx = keeps_aspect ? zoom : width.draw_for(images, noise) + 1.0F, .yy = zoom}, images);
  });
}

RandomTransform random_translation(const ConfigReader& config) {
  const FactorRange height(config, "height_factor"), width(config, "width_factor");
  return warp(config, [=](const Tensor& images, Noise& noise) {
    return PixelMap{.dx = width.draw_for(images, noise) * -images.dim(2),
                    .dy = height.draw_for(images, noise) * -images.dim(1)};
  });
}

RandomTransform random_shear(const ConfigReader& config) {
  const FactorRange across(config, "x_factor"), down(config, "y_factor");
  return warp(config, [=](const Tensor& images, Noise& noise) {
    const Tensor signs = random_signs({images.dim(0), 1, 1, 1}, noise);
    return PixelMap{.xy = across.draw_for(images, noise) * signs, .yx = down.draw_for(images, noise) * signs};
  });
}

// Each coordinate of each corner is stretched by a factor of its own, so the corner at the origin stays.
RandomTransform random_perspective(const ConfigReader& config) {
  const double scale = config.get_number("scale", 1);
  const auto draw_map = [stretch = FactorRange(1 - scale / 2, 1 + scale / 2)](const Tensor& images, Noise& noise) {
    const Tensors s = unstack(stretch.draw({4, images.dim(0)}, noise));
    const Tensor &right = s[0], &bottom = s[1], &far_x = s[2], &far_y = s[3];
    const Tensor kx = (far_y / bottom - 1.0F) / far_x, ky = (far_x / right - 1.0F) / far_y;
    return PixelMap{.xx = kx + reciprocal(right),
                    .yy = ky + reciprocal(bottom),
                    .kx = kx / std::max<std::int64_t>(images.dim(2) - 1, 1),
                    .ky = ky / std::max<std::int64_t>(images.dim(1) - 1, 1)};
  };
  return [warped = warp(config, draw_map, false), chance = FactorRange(config, "factor", 0, 1)](
             const Tensor& images, Noise& noise) { return chance.choose(warped(images, noise), images, noise); };
}

RandomTransform random_elastic_transform(const ConfigReader& config) {
  const FactorRange chance(config, "factor", 0, 1), scale(config, "scale", 0, 1), range = value_range(config);
  const auto rule = choice_option<EdgeRule>(config, "fill_mode",
                                            {{"reflect", kReflectAtEdge},
                                             {"mirror", kMirrorAtEdge},
                                             {"wrap", kWrapAtEdge},
                                             {"nearest", kRepeatAtEdge},
                                             {"constant", kFillAtEdge}});
  const float fill_value = float_option(config, "fill_value", 0);
  require(scale.high <= 1, "scale must be at most 1, got {}", scale.high);
  return [=, nearest = takes_nearest_pixel(config)](const Tensor& images, Noise& noise) {
    if (chance.high == 0 || scale.high == 0) return images;
    const auto [shorter, longer] = std::minmax({images.dim(1), images.dim(2)});
    const double blur = 0.05 * static_cast<double>(shorter);
    const Tensor strength = scale.draw({}, noise), sigma = maximum(strength * blur, 1e-6F);
    // Keras draws the shifts along both axes from one seed, so they are equal.
    Tensor shift = noise.normal(images.shape().with(3, 1)) * sigma;
    for (const int axis : {1, 2})
      shift = blur_axis(shift, axis, 6 * static_cast<std::int64_t>(scale.high * blur) + 1, sigma, floor(sigma) * 3.0F);
    shift *= strength * (0.1 * static_cast<double>(longer));
    const Tensor y = squeeze(pixel_positions(images, 1) + shift, 3), x = squeeze(pixel_positions(images, 2) + shift, 3);
    const image::PixelReader reader{images, prim::iota(images.dim(0), 0, 3), fill_value};
    const auto at = [&](const Tensor& row, const Tensor& column) {
      return reader.at(within_edges(row, images.dim(1), rule), within_edges(column, images.dim(2), rule));
    };
    return range.clip(
        chance.choose(nearest ? at(round(y), round(x)) : image::blend_neighbours(y, x, at), images, noise));
  };
}

}  // namespace weft::layer_impl
