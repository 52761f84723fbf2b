// JPEG, through libjpeg-turbo.
#include <cstdio>  // jpeglib.h needs FILE.
#include <cstdlib>
#include <cstring>

// clang-format off
#include <jpeglib.h>
#include <jerror.h>
#include <cmath>
// clang-format on

#include "io/image/codecs.h"

namespace weft::io {
namespace {

constexpr int kApp1Marker = JPEG_APP0 + 1;

/// A libjpeg compressor or decompressor whose errors become exceptions, and which prints nothing.
template <class Info>
class JpegSession {
 public:
  explicit JpegSession(const Check& check) : check_(check) {
    info.err = jpeg_std_error(&errors_);
    info.client_data = this;
    errors_.error_exit = on_error;
    errors_.emit_message = [](j_common_ptr common, int level) {
      // libjpeg only warns of missing data, and paints the rest of the picture grey.
      const int code = common->err->msg_code;
      const auto& self = *static_cast<JpegSession*>(common->client_data);
      const bool is_missing = code == JWRN_JPEG_EOF || (code == JWRN_HIT_MARKER && !self.allows_short_scans);
      if (level < 0 && is_missing && !self.allows_missing_data) on_error(common);
    };
  }
  JpegSession(const JpegSession&) = delete;
  JpegSession& operator=(const JpegSession&) = delete;
  ~JpegSession() { jpeg_destroy(reinterpret_cast<j_common_ptr>(&info)); }

  template <class Calls>
  void run(Calls calls) {
    if (!completes(jump_, calls)) check_.fail("{}: {}", info.is_decompressor ? "damaged JPEG" : "JPEG", &message_[0]);
  }

  Info info = {};
  bool allows_missing_data = false;
  /// A scan that ends early at a marker, in a file that is not cut off.
  bool allows_short_scans = false;

 private:
  static void on_error(j_common_ptr common) {
    auto& self = *static_cast<JpegSession*>(common->client_data);
    common->err->format_message(common, self.message_);
    std::longjmp(self.jump_, 1);
  }

  const Check& check_;
  jpeg_error_mgr errors_ = {};
  std::jmp_buf jump_ = {};
  char message_[JMSG_LENGTH_MAX] = {};
};

/// Each scan of a progressive file passes over the whole picture, and takes only a few bytes.
void refuse_endless_scans(j_common_ptr common) {
  constexpr int kMaxScans = 500;
  if (reinterpret_cast<j_decompress_ptr>(common)->input_scan_number > kMaxScans) ERREXIT(common, JERR_BAD_PROG_SCRIPT);
}

/// Exif data is a TIFF file, whose first directory has entries of 12 bytes.
int exif_orientation(jpeg_saved_marker_ptr marker) {
  constexpr std::string_view kExif("Exif\0\0", 6);
  constexpr std::uint32_t kOrientationTag = 0x112;
  for (; marker != nullptr; marker = marker->next) {
    std::string_view tiff(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (!tiff.starts_with(kExif)) continue;
    tiff.remove_prefix(kExif.size());
    const auto number = [&](std::size_t at, std::size_t size) {
      std::uint32_t value = 0;
      for (std::size_t i = 0; i < size && at + size <= tiff.size(); ++i) {
        value = value << 8 | static_cast<std::uint8_t>(tiff[at + (tiff[0] == 'M' ? i : size - 1 - i)]);
      }
      return value;
    };
    const std::size_t directory = number(4, 4);
    for (std::size_t i = 0, count = number(directory, 2); i < count; ++i) {
      const std::size_t entry = directory + 2 + 12 * i;
      if (number(entry, 2) == kOrientationTag) return static_cast<int>(number(entry + 8, 2));
    }
  }
  return 1;
}

/// Adobe's files store the inks inverted.
Pixels cmyk_to_rgb(Pixels pixels, bool inverted) {
  for (std::size_t i = 0; i < pixels.bytes.size(); i += 4) {
    const auto light = [&](int ink) { return inverted ? pixels.bytes[i + ink] : 255 - pixels.bytes[i + ink]; };
    for (int c = 0; c < 3; ++c) pixels.bytes[i + c] = light(c) * light(3) / 255;
  }
  return with_channels(std::move(pixels), 3);
}

/// Where libjpeg writes. It has no way to hand back a buffer that it has grown when it fails.
struct JpegSink : jpeg_destination_mgr {
  JpegSink() : jpeg_destination_mgr{} {
    init_destination = [](j_compress_ptr) {};
    empty_output_buffer = [](j_compress_ptr info) -> boolean {
      if (!static_cast<JpegSink*>(info->dest)->grow()) ERREXIT1(info, JERR_OUT_OF_MEMORY, 0);
      return TRUE;
    };
    term_destination = [](j_compress_ptr) {};
    if (!grow()) throw std::bad_alloc();
  }

  bool grow() noexcept {
    const std::size_t used = bytes.size();
    try {
      bytes.resize(2 * used + 4096);
    } catch (const std::exception&) {
      return false;
    }
    next_output_byte = reinterpret_cast<JOCTET*>(bytes.data()) + used;
    free_in_buffer = bytes.size() - used;
    return true;
  }

  std::string bytes;
};

}  // namespace

Pixels read_jpeg(std::string_view bytes, const DecodeImageOptions& options, const Check& check) {
  jpeg_progress_mgr monitor = {.progress_monitor = refuse_endless_scans};
  JpegSession<jpeg_decompress_struct> session(check);
  jpeg_decompress_struct* info = &session.info;
  session.allows_missing_data = options.recover_truncated;
  session.allows_short_scans = options.as_tensorflow;
  session.run([&] {
    jpeg_create_decompress(info);
    info->progress = &monitor;
    jpeg_mem_src(info, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
    if (options.apply_orientation) jpeg_save_markers(info, kApp1Marker, 0xFFFF);
    jpeg_read_header(info, TRUE);
  });
  Pixels{.height = info->image_height, .width = info->image_width}.check_size(check);

  const bool is_cmyk = info->out_color_space == JCS_CMYK;
  if (options.channels == 1 && (info->jpeg_color_space == JCS_YCbCr || info->jpeg_color_space == JCS_RGB))
    info->out_color_space = JCS_GRAYSCALE;
  info->scale_denom = options.ratio;
  info->dct_method = options.fast_dct ? JDCT_IFAST : JDCT_ISLOW;
  info->do_fancy_upsampling = options.fancy_upscaling ? TRUE : FALSE;
  session.run([&] { jpeg_start_decompress(info); });
  check(info->out_color_space != JCS_UNKNOWN, "a JPEG with {} channels is not supported", info->output_components);

  // A source that has no more makes libjpeg stop, with the rows that it has finished.
  const bool may_stop = !options.recover_truncated && options.acceptable_fraction < 1;
  if (may_stop) info->src->fill_input_buffer = [](j_decompress_ptr) -> boolean { return FALSE; };
  Pixels pixels{.height = info->output_height, .width = info->output_width, .channels = info->output_components};
  pixels.allocate(check);
  session.run([&] {
    while (info->output_scanline < info->output_height) {
      JSAMPROW row = pixels.row(info->output_scanline);
      if (jpeg_read_scanlines(info, &row, 1) == 0) break;
    }
  });
  check(!may_stop ||
            info->output_scanline >= std::ceil(info->output_height * static_cast<double>(options.acceptable_fraction)),
        "damaged JPEG: the file has only {} of its {} rows", info->output_scanline, info->output_height);
  if (is_cmyk) pixels = cmyk_to_rgb(std::move(pixels), info->saw_Adobe_marker != FALSE);
  return upright(std::move(pixels), exif_orientation(info->marker_list));
}

std::string write_jpeg(const Pixels& pixels, const JpegOptions& options, const Check& check) {
  check(pixels.channels == 1 || pixels.channels == 3, "a JPEG has 1 or 3 channels, got {}", pixels.channels);
  check(options.quality >= 0 && options.quality <= 100, "the quality must be from 0 to 100, got {}", options.quality);
  check(std::max(pixels.height, pixels.width) <= JPEG_MAX_DIMENSION, "{} by {} pixels are too many for a JPEG",
        pixels.width, pixels.height);
  check(std::in_range<UINT16>(options.x_density) && std::in_range<UINT16>(options.y_density),
        "a density must be from 0 to 65535, got {} and {}", options.x_density, options.y_density);
  const std::string xmp = std::string("http://ns.adobe.com/xap/1.0/") + '\0' + options.xmp_metadata;

  JpegSink sink;
  JpegSession<jpeg_compress_struct> session(check);
  jpeg_compress_struct* info = &session.info;
  session.run([&] {
    jpeg_create_compress(info);
    info->dest = &sink;
    info->image_height = pixels.height;
    info->image_width = pixels.width;
    info->input_components = pixels.channels;
    info->in_color_space = pixels.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(info);
    jpeg_set_quality(info, options.quality, TRUE);
    info->optimize_coding = options.optimize_size ? TRUE : FALSE;
    info->density_unit = options.density_per_cm ? 2 : 1;
    info->X_density = options.x_density;
    info->Y_density = options.y_density;
    if (options.progressive) jpeg_simple_progression(info);
    if (!options.chroma_downsampling) info->comp_info[0].h_samp_factor = info->comp_info[0].v_samp_factor = 1;
    jpeg_start_compress(info, TRUE);
    if (!options.xmp_metadata.empty()) {
      jpeg_write_marker(info, kApp1Marker, reinterpret_cast<const JOCTET*>(xmp.data()), xmp.size());
    }
    while (info->next_scanline < info->image_height) {
      auto* row = const_cast<JSAMPROW>(pixels.row(info->next_scanline));
      jpeg_write_scanlines(info, &row, 1);
    }
    jpeg_finish_compress(info);
  });
  sink.bytes.resize(sink.bytes.size() - sink.free_in_buffer);
  return std::move(sink.bytes);
}

}  // namespace weft::io
