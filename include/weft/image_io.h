// Pictures as bytes.
#pragma once

#include <string>
#include <string_view>

#include "weft/tensor.h"

namespace weft::io {

struct DecodeImageOptions {
  /// 1 (grey), 2 (grey and alpha), 3 (RGB) or 4 (RGBA). 0 keeps what the file has, which for a GIF is 3.
  int channels = 0;
  /// Whether a GIF gives all its frames, as [frames, height, width, channels], or the first alone.
  bool expand_animations = true;
  /// Shrinks a JPEG by 1, 2, 4 or 8 while decoding.
  int ratio = 1;
  /// Rotates a JPEG as its Exif orientation says, which picture viewers do and TensorFlow does not.
  bool apply_orientation = false;
  /// Uses the faster, less exact integer DCT for a JPEG, as TensorFlow does by default.
  bool fast_dct = false;
  /// Whether a JPEG's colour planes are enlarged smoothly.
  bool fancy_upscaling = true;
  /// Gives TensorFlow's values where picture viewers show others: a PNG becomes grey by libpng's formula and its colour
  /// key adds no channel, a BMP with a palette gives the positions in it, and the frames of a GIF are never erased.
  bool as_tensorflow = false;
  /// A PNG gives values up to 65535, with all the bits that it has.
  bool sixteen_bits = false;
  /// The missing part of a truncated JPEG is grey.
  bool recover_truncated = false;
  /// Without `recover_truncated`, this fraction of a JPEG's rows must be present, and the rest are black.
  float acceptable_fraction = 1;
};

/// int32 values from 0 to 255, unless `sixteen_bits` is set, as [height, width, channels].
Tensor decode_image(std::string_view bytes, const DecodeImageOptions& options = {},
                    std::string_view source = "decode_image");
Tensor load_image(std::string_view url, const DecodeImageOptions& options = {});

struct JpegOptions {
  int quality = 95;
  bool progressive = false;
  bool optimize_size = false;
  bool chroma_downsampling = true;
  /// Pixels per inch, or per centimetre.
  int x_density = 300;
  int y_density = 300;
  bool density_per_cm = false;
  std::string xmp_metadata = {};
};

/// `image` is [height, width, channels], int32 or float32. Values are rounded, and clamped to 0 to 255.
/// PNG takes 1 to 4 channels, and a compression from 0 to 9 or -1 for the default. JPEG takes 1 or 3 channels.
std::string encode_png(const Tensor& image, int compression = -1);
std::string encode_jpeg(const Tensor& image, const JpegOptions& options = {});
/// The name ends in .png, .jpg or .jpeg.
void save_image(const Tensor& image, std::string_view path);

}  // namespace weft::io
