// Windows bitmaps without compression: palettes of 1, 4 or 8 bits, and colours of 16, 24 or 32.
#include <array>
#include <bit>
#include <cstring>

#include "io/image/codecs.h"

namespace weft::io {
namespace {

constexpr std::size_t kBmpFileHeaderBytes = 14;

class BmpReader {
 public:
  BmpReader(std::string_view bytes, const Check& check) : bytes_(bytes), check_(check) {
    header_bytes_ = number(14);
    check(header_bytes_ >= 40, "a BMP with a header of {} bytes is not supported", header_bytes_);
    bits_ = number(28, 2);
    check(bits_ == 1 || bits_ == 4 || bits_ == 8 || bits_ == 16 || bits_ == 24 || bits_ == 32,
          "a BMP of {} bits for each pixel is not supported", bits_);
    constexpr std::uint32_t kBitFields = 3;
    const std::uint32_t compression = number(30);
    check(compression == 0 || (compression == kBitFields && bits_ >= 16),
          "a compressed BMP is not supported; save the picture as PNG");
    if (compression == kBitFields) {
      masks_ = {number(54), number(58), number(62), header_bytes_ >= 56 ? number(66) : 0};
    } else if (bits_ == 16) {
      masks_ = {0x7C00, 0x3E0, 0x1F, 0};
    } else {
      masks_ = {0xFF0000, 0xFF00, 0xFF, bits_ == 32 ? 0xFF000000 : 0};
    }
  }

  /// With `positions`, a palette is not looked up.
  Pixels read(bool positions) {
    const std::int64_t signed_height = static_cast<std::int32_t>(number(22));
    Pixels pixels{.height = std::abs(signed_height), .width = static_cast<std::int32_t>(number(18))};
    pixels.channels = bits_ <= 8 ? read_palette(positions) : masks_[3] != 0 ? 4 : 3;
    pixels.check_size(check_);
    const std::size_t start = number(10);
    const std::size_t row_bytes = (pixels.width * bits_ + 31) / 32 * 4;
    require(start + row_bytes * pixels.height);
    pixels.allocate(check_);

    for (std::int64_t y = 0; y < pixels.height; ++y) {
      // A positive height means that the bottom row comes first.
      const std::size_t row = start + row_bytes * (signed_height > 0 ? pixels.height - 1 - y : y);
      std::uint8_t* out = pixels.row(y);
      for (std::int64_t x = 0; x < pixels.width; ++x) {
        const std::uint32_t color = color_at(row, x);
        for (int c = 0; c < pixels.channels; ++c) *out++ = channel_of(color, masks_[c]);
      }
    }
    return pixels;
  }

 private:
  void require(std::size_t end) const { check_(end <= bytes_.size(), "damaged BMP: the file is truncated"); }

  std::uint32_t number(std::size_t at, std::size_t size = 4) const {
    require(at + size);
    std::uint32_t value = 0;
    std::memcpy(&value, bytes_.data() + at, size);
    return value;
  }

  /// Gives the number of channels: 1 if all colours are grey.
  int read_palette(bool positions) {
    if (positions) {
      for (std::uint32_t i = 0; i < palette_.size(); ++i) palette_[i] = i * 0x010101;
      return 1;
    }
    const std::uint32_t used = number(46);
    const std::uint32_t count = used > 0 && used < 1U << bits_ ? used : 1U << bits_;
    bool grey = true;
    for (std::size_t i = 0; i < count; ++i) {
      palette_[i] = number(kBmpFileHeaderBytes + header_bytes_ + 4 * i, 3);
      grey = grey && palette_[i] == (palette_[i] & 0xFF) * 0x010101;
    }
    return grey ? 1 : 3;
  }

  std::uint32_t color_at(std::size_t row, std::size_t x) const {
    if (bits_ > 8) return number(row + x * bits_ / 8, bits_ / 8);
    const std::size_t bit = x * bits_;
    return palette_[number(row + bit / 8, 1) >> (8 - bits_ - bit % 8) & ((1U << bits_) - 1)];
  }

  static std::uint8_t channel_of(std::uint32_t color, std::uint32_t mask) {
    if (mask == 0) return 0;
    const int shift = std::countr_zero(mask);
    const std::uint64_t value = (color & mask) >> shift;
    const std::uint64_t full = mask >> shift;
    return full == 255 ? value : (value * 255 + full / 2) / full;
  }

  std::string_view bytes_;
  const Check& check_;
  std::size_t header_bytes_ = 0;
  std::uint32_t bits_ = 0;
  /// Red, green, blue and alpha.
  std::array<std::uint32_t, 4> masks_ = {};
  std::array<std::uint32_t, 256> palette_ = {};
};

}  // namespace

Pixels read_bmp(std::string_view bytes, const DecodeImageOptions& options, const Check& check) {
  return BmpReader(bytes, check).read(options.as_tensorflow);
}

}  // namespace weft::io
