#include "io/image/pixels.h"

#include <algorithm>

#include "weft/limits.h"

namespace weft::io {

void Pixels::check_size(const Check& check) const {
  check(height > 0 && width > 0, "the picture is {} by {} pixels", width, height);
  const std::int64_t limit = limits().image_pixels;
  check(height <= limit / width / frames, "{} by {} pixels{} exceed the limit of {} pixels (limits().image_pixels)",
        width, height, frames > 1 ? fmt::format(" in {} frames", frames) : "", limit);
}

void Pixels::allocate(const Check& check) {
  check_size(check);
  bytes.resize(frames * height * row_bytes());
}

Pixels with_channels(Pixels pixels, int channels) {
  const int from = pixels.channels;
  if (channels == from) return pixels;
  const std::size_t count = pixels.bytes.size() / from;
  std::vector<std::uint8_t> converted(count * channels);
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint8_t* in = &pixels.bytes[i * from];
    std::uint8_t* out = &converted[i * channels];
    if (channels >= 3) {
      for (int c = 0; c < 3; ++c) out[c] = in[from >= 3 ? c : 0];
    } else {
      out[0] = from >= 3 ? (299 * in[0] + 587 * in[1] + 114 * in[2] + 500) / 1000 : in[0];
    }
    if (channels % 2 == 0) out[channels - 1] = from % 2 == 0 ? in[from - 1] : 255;
  }
  pixels.channels = channels;
  pixels.bytes = std::move(converted);
  return pixels;
}

Pixels upright(Pixels pixels, int orientation) {
  if (orientation < 2 || orientation > 8) return pixels;
  const bool transposed = orientation >= 5;
  const bool mirror_x = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  const bool mirror_y = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  Pixels turned = pixels;
  if (transposed) std::swap(turned.height, turned.width);
  for (std::int64_t y = 0; y < turned.height; ++y) {
    for (std::int64_t x = 0; x < turned.width; ++x) {
      std::int64_t row = transposed ? x : y;
      std::int64_t column = transposed ? y : x;
      if (mirror_y) row = pixels.height - 1 - row;
      if (mirror_x) column = pixels.width - 1 - column;
      std::copy_n(pixels.row(row) + column * pixels.channels, pixels.channels, turned.row(y) + x * pixels.channels);
    }
  }
  return turned;
}

}  // namespace weft::io
