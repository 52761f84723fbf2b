// Pictures of one byte for each channel, as the codecs take and give them.
#pragma once

#include <cstdint>
#include <vector>

#include "core/check.h"

namespace weft::io {

struct Pixels {
  std::int64_t frames = 1;
  std::int64_t height = 0;
  std::int64_t width = 0;
  /// Grey, grey and alpha, RGB, or RGBA.
  int channels = 0;
  std::vector<std::uint8_t> bytes;
  /// 2 only for a PNG that keeps 16 bits, whose reader then gives the channels that were asked for. High byte first.
  int sample_bytes = 1;

  /// Throws if the picture is empty or past `limits().image_pixels`.
  void check_size(const Check& check) const;
  /// Checks the size, and grows `bytes` to it.
  void allocate(const Check& check);
  std::size_t row_bytes() const { return width * channels * sample_bytes; }
  std::uint8_t* row(std::int64_t y) { return bytes.data() + y * row_bytes(); }
  const std::uint8_t* row(std::int64_t y) const { return bytes.data() + y * row_bytes(); }
};

/// Grey is BT.601 luma. Alpha is dropped, or added as opaque.
Pixels with_channels(Pixels pixels, int channels);
/// Undoes an Exif orientation, from 1 to 8.
Pixels upright(Pixels pixels, int orientation);

}  // namespace weft::io
