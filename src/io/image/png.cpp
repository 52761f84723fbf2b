// PNG, through libpng. Values are the stored ones: no gamma is applied, as in TensorFlow.
#include <png.h>

#include <cstdio>
#include <cstring>

#include "io/image/codecs.h"

namespace weft::io {
namespace {

/// A libpng reader or writer whose errors become exceptions, and which prints nothing.
class PngSession {
 public:
  enum class Mode { Read, Write };

  PngSession(Mode mode, const Check& check) : mode_(mode), check_(check) {
    const auto create = mode == Mode::Read ? png_create_read_struct : png_create_write_struct;
    png = create(PNG_LIBPNG_VER_STRING, this, on_error, [](png_structp, png_const_charp) {});
    if (png == nullptr) throw std::bad_alloc();
    info = png_create_info_struct(png);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);  // `limits()` decides.
  }
  PngSession(const PngSession&) = delete;
  PngSession& operator=(const PngSession&) = delete;
  ~PngSession() {
    if (mode_ == Mode::Read) {
      png_destroy_read_struct(&png, &info, nullptr);
    } else {
      png_destroy_write_struct(&png, &info);
    }
  }

  template <class Calls>
  void run(Calls calls) {
    if (info == nullptr) throw std::bad_alloc();
    if (!completes(jump_, calls)) check_.fail("{}: {}", mode_ == Mode::Read ? "damaged PNG" : "PNG", &message_[0]);
  }

  png_structp png = nullptr;
  png_infop info = nullptr;

 private:
  static void on_error(png_structp png, png_const_charp message) {
    auto& self = *static_cast<PngSession*>(png_get_error_ptr(png));
    std::snprintf(self.message_, sizeof self.message_, "%s", message);
    std::longjmp(self.jump_, 1);
  }

  Mode mode_;
  const Check& check_;
  std::jmp_buf jump_ = {};
  char message_[200] = {};
};

void take_png_bytes(png_structp png, png_bytep out, std::size_t count) {
  auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(png));
  if (count > rest.size()) png_error(png, "the file is truncated");
  std::memcpy(out, rest.data(), count);
  rest.remove_prefix(count);
}

void convert_as_tensorflow(png_structp png, png_infop info, int wanted) {
  const int type = png_get_color_type(png, info), depth = png_get_bit_depth(png, info);
  const bool has_palette = type == PNG_COLOR_TYPE_PALETTE, is_grey = (type & PNG_COLOR_MASK_COLOR) == 0;
  const bool has_key = png_get_valid(png, info, PNG_INFO_tRNS) != 0, has_alpha = (type & PNG_COLOR_MASK_ALPHA) != 0;
  const int channels = wanted != 0 ? wanted : !has_palette ? png_get_channels(png, info) : has_key ? 4 : 3;
  png_set_packing(png);
  if (has_palette) png_set_palette_to_rgb(png);
  if (is_grey && depth < 8) png_set_expand_gray_1_2_4_to_8(png);
  if (is_grey && channels >= 3) png_set_gray_to_rgb(png);
  if (!is_grey && channels < 3) png_set_rgb_to_gray(png, PNG_ERROR_ACTION_NONE, 0.299, 0.587);
  if (channels % 2 == 1) {
    if (has_alpha || has_key) png_set_strip_alpha(png);
  } else if (has_key) {
    png_set_tRNS_to_alpha(png);
  } else if (!has_alpha) {
    png_set_add_alpha(png, (1U << depth) - 1, PNG_FILLER_AFTER);
  }
}

void append_png_bytes(png_structp png, png_bytep data, std::size_t count) {
  try {
    static_cast<std::string*>(png_get_io_ptr(png))->append(reinterpret_cast<const char*>(data), count);
    return;
  } catch (const std::exception&) {
    // Reported below, since a jump must not leave a handler.
  }
  png_error(png, "out of memory");
}

}  // namespace

Pixels read_png(std::string_view bytes, const DecodeImageOptions& options, const Check& check) {
  PngSession session(PngSession::Mode::Read, check);
  png_structp png = session.png;
  png_infop info = session.info;
  session.run([&] {
    png_set_read_fn(png, &bytes, take_png_bytes);
    // Text and profiles are of no use here, and may be compressed without bound.
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    // TensorFlow lets these weigh the colours when it makes them grey.
    constexpr png_byte kColorChunks[] = "gAMA\0sRGB\0cHRM";
    if (options.as_tensorflow) png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT, kColorChunks, 3);
    png_read_info(png, info);
  });
  Pixels pixels{.height = png_get_image_height(png, info), .width = png_get_image_width(png, info)};
  pixels.check_size(check);

  int passes = 1;
  session.run([&] {
    if (options.as_tensorflow || options.sixteen_bits) {
      convert_as_tensorflow(png, info, options.channels);
    } else {
      png_set_expand(png);
    }
    if (!options.sixteen_bits) png_set_strip_16(png);
    passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
  });
  pixels.channels = png_get_channels(png, info);
  pixels.sample_bytes = png_get_bit_depth(png, info) / 8;
  pixels.allocate(check);
  session.run([&] {
    for (int pass = 0; pass < passes; ++pass) {
      for (std::int64_t y = 0; y < pixels.height; ++y) png_read_row(png, pixels.row(y), nullptr);
    }
  });
  return pixels;
}

std::string write_png(const Pixels& pixels, int compression, const Check& check) {
  constexpr int kColorTypes[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                 PNG_COLOR_TYPE_RGB_ALPHA};
  check(compression >= -1 && compression <= 9, "the compression must be from -1 to 9, got {}", compression);
  std::string out;
  PngSession session(PngSession::Mode::Write, check);
  png_structp png = session.png;
  session.run([&] {
    png_set_write_fn(png, &out, append_png_bytes, [](png_structp) {});
    png_set_compression_level(png, compression);
    png_set_IHDR(png, session.info, pixels.width, pixels.height, 8, kColorTypes[pixels.channels - 1],
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, session.info);
    for (std::int64_t y = 0; y < pixels.height; ++y) png_write_row(png, pixels.row(y));
    png_write_end(png, nullptr);
  });
  return out;
}

}  // namespace weft::io
