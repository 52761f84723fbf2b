#include "weft/ops/image.h"

#include "ops/arguments.h"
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
