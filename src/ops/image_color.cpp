#include "weft/ops/image.h"

#include "ops/arguments.h"
#include "ops/hsv.h"
#include "weft/ops/creation.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/reduce.h"
#include "weft/ops/segment.h"
#include "weft/ops/shape.h"

namespace weft::image {
namespace {

void require_channels(const Check& check, const Tensor& images, std::int64_t channels) {
  check(images.rank() >= 2 && images.dim(-1) == channels, "images must have {} channels, got {}", channels,
        images.shape());
}

Tensor luminance(const Check& check, const Tensor& images) {
  require_channels(check, images, 3);
  return sum(as_float32(check, images) * tensor({0.2989F, 0.587F, 0.114F}), -1, true);
}

/// The level that best separates two classes of pixels: the one with the most variance between them.
Tensor otsu_level(const Tensor& grey) {
  const Tensor counts = bincount(cast(round(grey), DType::Int32), {}, 256), mass = counts * range(0, 256);
  const ScanOptions after{.exclusive = true, .reverse = true};
  const Tensor dark = cumsum(counts), bright = cumsum(counts, 0, after);
  const Tensor gap = div_no_nan(cumsum(mass), dark) - div_no_nan(cumsum(mass, 0, after), bright);
  const Tensor spread = dark * bright * square(gap);
  return where(max(spread) > 0.0F, arg_max(spread), -1);
}

}  // namespace

Tensors three_channels(const Tensor& x) {
  if (x.dim(-1) != 3) fail("the image must have 3 channels, and has shape {}", x.shape());
  return split(x, 3, -1);
}

Tensors to_hsv(const Tensor& rgb) {
  const Tensors c = three_channels(rgb);
  const Tensor value = max(rgb, -1, true);
  const Tensor spread = value - min(rgb, -1, true);
  const Tensor sixths = where(equal(c[0], value), c[1] - c[2],
                              where(equal(c[1], value), c[2] - c[0] + spread * 2, c[0] - c[1] + spread * 4));
  const Tensor hue = div_no_nan(sixths, spread * 6);
  return {where(hue < 0.0F, hue + 1, hue), where(value > 0.0F, spread / value, 0.0F), value};
}

Tensor from_hsv(const Tensor& hue, const Tensor& chroma, const Tensor& value) {
  const Tensor distance = abs(hue * 6 - tensor({3.0F, 2.0F, 4.0F}));
  const Tensor share = clip_by_value(distance * tensor({1.0F, -1.0F, -1.0F}) + tensor({-1.0F, 2.0F, 2.0F}), 0, 1);
  return value + chroma * (share - 1);
}

Tensor grayscale_to_rgb(const Tensor& images) {
  require_channels({"grayscale_to_rgb"}, images, 1);
  return broadcast_to(images, images.shape().with(-1, 3));
}

Tensor rgb_to_grayscale(const Tensor& images) { return cast(luminance({"rgb_to_grayscale"}, images), images.dtype()); }

Tensor threshold(const Tensor& image, ThresholdMethod method, bool inverted, float level) {
  const Check check{"threshold"};
  require_rank(check, "the image", image, 3);
  const Tensor grey = image.dim(2) == 1 ? as_float32(check, image) : luminance(check, image);
  const Tensor bright = grey > (method == ThresholdMethod::Otsu ? otsu_level(grey) : Tensor(level * 255));
  return where(bright, inverted ? 0 : 255, inverted ? 255 : 0);
}

}  // namespace weft::image
