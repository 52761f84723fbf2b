// Between tensors and the codecs.
#include "weft/image_io.h"

#include <algorithm>
#include <cmath>

#include "engine/record.h"
#include "io/atomic_file.h"
#include "io/file.h"
#include "io/image/codecs.h"
#include "io/image/image_format.h"
#include "io/url.h"

namespace weft::io {
namespace {

Pixels read_pixels(std::string_view bytes, ImageFormat format, const DecodeImageOptions& options, const Check& check) {
  if (format == ImageFormat::Jpeg) return read_jpeg(bytes, options, check);
  if (format == ImageFormat::Png) return read_png(bytes, options, check);
  if (format == ImageFormat::Bmp) return read_bmp(bytes, options, check);
  return read_gif(bytes, options, check);
}

template <class T>
void clamp_to_bytes(const Tensor& image, Pixels& pixels) {
  const std::span<const T> values = image.data<T>();
  std::transform(values.begin(), values.end(), pixels.bytes.begin(), [](T value) {
    return static_cast<std::uint8_t>(value >= 255 ? 255 : value > 0 ? std::lround(value) : 0);
  });
}

Pixels pixels_of(const Tensor& image, const Check& check) {
  check(image.rank() == 3 && image.dim(2) >= 1 && image.dim(2) <= 4,
        "a picture is [height,width,channels] with 1 to 4 channels, got {}", image.shape());
  check(image.dtype() == DType::Int32 || image.dtype() == DType::Float32, "a picture is int32 or float32, got {}",
        image.dtype());
  Pixels pixels{.height = image.dim(0), .width = image.dim(1), .channels = static_cast<int>(image.dim(2))};
  pixels.allocate(check);
  if (image.dtype() == DType::Int32) {
    clamp_to_bytes<std::int32_t>(image, pixels);
  } else {
    clamp_to_bytes<float>(image, pixels);
  }
  return pixels;
}

}  // namespace

std::optional<ImageFormat> image_format(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xD8\xFF")) return ImageFormat::Jpeg;
  if (bytes.starts_with("\x89PNG\r\n\x1A\n")) return ImageFormat::Png;
  if (bytes.starts_with("GIF87a") || bytes.starts_with("GIF89a")) return ImageFormat::Gif;
  if (bytes.starts_with("BM")) return ImageFormat::Bmp;
  return std::nullopt;
}

Tensor decode_image(std::string_view bytes, const DecodeImageOptions& options, std::string_view source) {
  const Check check{source};
  check(options.channels >= 0 && options.channels <= 4, "channels must be from 0 to 4, got {}", options.channels);
  check(options.ratio == 1 || options.ratio == 2 || options.ratio == 4 || options.ratio == 8,
        "the ratio must be 1, 2, 4 or 8, got {}", options.ratio);
  refuse_placeholder(bytes, source);
  const std::optional<ImageFormat> format = image_format(bytes);
  check(format.has_value(), "this is not a JPEG, PNG, BMP or GIF picture");

  Pixels pixels = read_pixels(bytes, *format, options, check);
  if (options.channels != 0) pixels = with_channels(std::move(pixels), options.channels);
  TensorType type{.shape = {pixels.height, pixels.width, pixels.channels}, .dtype = DType::Int32};
  if (format == ImageFormat::Gif && options.expand_animations) type.shape.insert(0, pixels.frames);
  BufferPtr buffer = Buffer::allocate(type.bytes());
  std::int32_t* values = buffer->data<std::int32_t>();
  if (pixels.sample_bytes == 2) {
    for (std::size_t i = 0; i < pixels.bytes.size(); i += 2) *values++ = pixels.bytes[i] << 8 | pixels.bytes[i + 1];
  } else {
    const int scale = options.sixteen_bits && format == ImageFormat::Png ? 257 : 1;
    for (const std::uint8_t value : pixels.bytes) *values++ = value * scale;
  }
  return from_buffer(type, std::move(buffer));
}

Tensor load_image(std::string_view url, const DecodeImageOptions& options) {
  return decode_image(fetch(url).view, options, without_query(url));
}

std::string encode_png(const Tensor& image, int compression) {
  const Check check{"encode_png"};
  return write_png(pixels_of(image, check), compression, check);
}

std::string encode_jpeg(const Tensor& image, const JpegOptions& options) {
  const Check check{"encode_jpeg"};
  return write_jpeg(pixels_of(image, check), options, check);
}

void save_image(const Tensor& image, std::string_view path) {
  const Check check{path};
  const bool is_png = has_extension(path, ".png");
  check(is_png || has_extension(path, ".jpg") || has_extension(path, ".jpeg"),
        "the name of a picture must end in .png, .jpg or .jpeg");
  const Pixels pixels = pixels_of(image, check);
  write_bytes(path, is_png ? write_png(pixels, -1, check) : write_jpeg(pixels, {}, check));
}

}  // namespace weft::io
