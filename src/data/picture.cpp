#include <algorithm>
#include <cmath>

#include "core/check.h"
#include "weft/data.h"
#include "weft/image_io.h"
#include "weft/ops/image.h"
#include "weft/ops/math.h"
#include "weft/ops/shape.h"

namespace weft::data {
namespace {

/// The largest part in the middle that has the proportions of `size`.
Tensor crop_to_proportions(const Tensor& pixels, const Shape& size) {
  const double zoom =
      std::min(static_cast<double>(pixels.dim(0)) / size[0], static_cast<double>(pixels.dim(1)) / size[1]);
  const auto kept = [&](int axis) {
    return std::clamp<std::int64_t>(std::llround(zoom * size[axis]), 1, pixels.dim(axis));
  };
  return slice(pixels, {(pixels.dim(0) - kept(0)) / 2, (pixels.dim(1) - kept(1)) / 2, 0}, {kept(0), kept(1), -1});
}

/// Bilinear resizing reads four pixels for each result, so it would skip most of a photo and leave noise.
Tensor average_long_axes(const Tensor& pixels, const Shape& size) {
  Shape averaged = pixels.shape().drop_last(1);
  for (const int axis : {0, 1}) {
    if (averaged[axis] > 2 * size[axis]) averaged[axis] = size[axis];
  }
  return averaged == pixels.shape().drop_last(1) ? pixels : image::resize_area(pixels, averaged);
}

}  // namespace

Tensor picture(std::string_view bytes, const PictureOptions& options, std::string_view source) {
  Check{source}(options.height >= 0 && options.width >= 0, "height and width must not be negative, got {} and {}",
                options.height, options.width);
  const io::DecodeImageOptions decoding{
      .channels = options.channels, .expand_animations = false, .apply_orientation = true};
  Tensor pixels = cast(io::decode_image(bytes, decoding, source), DType::Float32);
  const Shape size{options.height > 0 ? options.height : pixels.dim(0),
                   options.width > 0 ? options.width : pixels.dim(1)};
  if (options.crop) pixels = crop_to_proportions(pixels, size);
  if (options.antialias) pixels = average_long_axes(pixels, size);
  if (pixels.shape().drop_last(1) != size) pixels = image::resize_bilinear(pixels, size, {.half_pixel_centers = true});
  return pixels * options.scale + options.offset;
}

}  // namespace weft::data
