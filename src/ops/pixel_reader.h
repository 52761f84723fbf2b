#pragma once

#include "ops/primitives.h"
#include "weft/ops/image.h"
#include "weft/ops/indexing.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/shape.h"

namespace weft::image {

/// Bilinear interpolation between the four pixels around each position. `at` reads pixels at whole positions, with the
/// channels as a further axis.
template <class Read>
Tensor blend_neighbours(const Tensor& y, const Tensor& x, const Read& at) {
  const Tensor top = floor(y), left = floor(x);
  const auto blend = [](const Tensor& a, const Tensor& b, const Tensor& weight) {
    return a + (b - a) * expand_dims(weight, -1);
  };
  const auto row = [&](const Tensor& number) { return blend(at(number, left), at(number, left + 1.0F), x - left); };
  return blend(row(top), row(top + 1.0F), y - top);
}

/// Reads images at coordinates. `image_numbers` and the coordinates broadcast to [n, height, width].
struct PixelReader {
  /// [batch, height, width, channels].
  Tensor images;
  Tensor image_numbers;
  /// The value outside an image. Zero if left out.
  Tensor outside;

  Tensor contains(const Tensor& y, const Tensor& x) const {
    return logical_and(logical_and(y >= 0, y <= images.dim(1) - 1), logical_and(x >= 0, x <= images.dim(2) - 1));
  }

  /// The coordinates are whole numbers.
  Tensor at(const Tensor& y, const Tensor& x) const {
    const Tensor inside = contains(y, x);
    const Tensor position =
        (image_numbers * images.dim(1) + cast(y, DType::Int32)) * images.dim(2) + cast(x, DType::Int32);
    const Tensor pixels = prim::reshape(images, {images.shape().drop_last(1).elements(), images.dim(3)});
    const Tensor values = gather(pixels, where(inside, position, -1), 0, 0, OutOfRange::Zero);
    return outside.defined() ? where(expand_dims(inside, -1), values, outside) : values;
  }

  Tensor sample(const Tensor& y, const Tensor& x, Interpolation interpolation) const {
    if (interpolation == Interpolation::Nearest) return at(floor(y + 0.5F), floor(x + 0.5F));
    return blend_neighbours(y, x, [this](const Tensor& row, const Tensor& column) { return at(row, column); });
  }
};

}  // namespace weft::image
