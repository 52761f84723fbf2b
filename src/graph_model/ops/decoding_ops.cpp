// From the bytes of a picture or a sound to its values.
#include <algorithm>
#include <cstring>

#include "graph_model/ops/common.h"
#include "io/image/image_format.h"
#include "weft/image_io.h"
#include "weft/ops/math.h"

namespace weft::tf {
namespace {

/// DecodeJpeg, DecodePng and the like each accept every image format, whatever their names say.
Tensor decode_image_op(OpCall& call) {
  const std::string bytes = call.text(0);
  const DType dtype = call.has_attr("dtype") ? call.dtype_attr("dtype") : DType::UInt8;
  io::DecodeImageOptions options{
      .channels = call.is("DecodeGif") ? 3 : call.small_attr("channels"),
      .expand_animations = call.is("DecodeGif") || call.optional_flag("expand_animations"),
      .fast_dct = call.choice_attr("dct_method", {"", "INTEGER_FAST", "INTEGER_ACCURATE"}) != "INTEGER_ACCURATE",
      .as_tensorflow = true,
      .sixteen_bits = dtype != DType::UInt8 && io::image_format(bytes) == io::ImageFormat::Png};
  if (call.is("DecodeJpeg")) {
    options.ratio = call.small_attr("ratio");
    options.fancy_upscaling = call.bool_attr("fancy_upscaling");
    options.recover_truncated = call.bool_attr("try_recover_truncated");
    options.acceptable_fraction = call.float_attr("acceptable_fraction");
  }
  Tensor pixels = io::decode_image(bytes, options);
  if (call.is("DecodeGif") && pixels.rank() == 3) pixels = expand_dims(pixels, 0);
  if (is_floating(dtype)) return pixels * (options.sixteen_bits ? 1.0F / 65535 : 1.0F / 255);
  return dtype == DType::UInt16 && !options.sixteen_bits ? pixels * 256 : pixels;
}

/// The chunks of a RIFF file that describe and hold 16-bit samples.
struct Wav {
  /// Offsets in the "fmt " chunk.
  static constexpr std::size_t kEncodingAt = 0, kChannelsAt = 2, kSampleRateAt = 4, kBitsAt = 14;
  static constexpr int kPcm = 1;

  explicit Wav(std::string_view bytes) {
    if (bytes.size() < 12 || !bytes.starts_with("RIFF") || bytes.substr(8, 4) != "WAVE") fail("this is not a WAV file");
    for (bytes.remove_prefix(12); bytes.size() >= 8 && samples.data() == nullptr;) {
      const std::size_t size = number<std::uint32_t>(bytes, 4);
      if (size > bytes.size() - 8)
        fail("the WAV file is truncated: a chunk has {} of its {} bytes", bytes.size() - 8, size);
      if (bytes.starts_with("fmt ")) format = bytes.substr(8, size);
      if (bytes.starts_with("data")) samples = bytes.substr(8, size);
      bytes.remove_prefix(std::min(bytes.size(), 8 + size + size % 2));
    }
    if (format.size() < 16 || samples.data() == nullptr) fail("the WAV file lacks its format or its samples");
    const int encoding = number<std::uint16_t>(format, kEncodingAt), bits = number<std::uint16_t>(format, kBitsAt);
    if (encoding != kPcm || bits != 16 || channels() == 0) {
      fail("only 16-bit PCM can be read, and the WAV file has encoding {}, {} bits and {} channels", encoding, bits,
           channels());
    }
  }

  template <class T>
  static T number(std::string_view bytes, std::size_t at) {
    T value;
    std::memcpy(&value, bytes.data() + at, sizeof value);
    return value;
  }

  std::int64_t channels() const { return number<std::uint16_t>(format, kChannelsAt); }
  std::int64_t frames() const { return std::ssize(samples) / (2 * channels()); }

  std::string_view format;
  std::string_view samples;
};

/// Missing frames are silence, and missing channels repeat the last.
Values decode_wav_op(OpCall& call) {
  const std::string bytes = call.text(0);
  const Wav wav(bytes);
  const auto desired = [&](const char* name, std::int64_t found) {
    return call.int_attr(name) == -1 ? found : call.int_attr(name);
  };
  const std::int64_t frames = desired("desired_samples", wav.frames()),
                     channels = desired("desired_channels", wav.channels());
  require_room(channels, sizeof(float));
  require_room(frames, channels * static_cast<std::int64_t>(sizeof(float)));
  std::vector<float> audio(frames * channels);
  for (std::int64_t frame = 0; frame < std::min(frames, wav.frames()); ++frame) {
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      const std::int64_t sample = frame * wav.channels() + std::min(channel, wav.channels() - 1);
      audio[frame * channels + channel] =
          static_cast<float>(Wav::number<std::int16_t>(wav.samples, 2 * sample)) / 32768;
    }
  }
  return {tensor(audio, {frames, channels}), int_scalar(Wav::number<std::int32_t>(wav.format, Wav::kSampleRateAt))};
}

}  // namespace

OpDefs decoding_ops() {
  static constexpr OpDef kOps[] = {
      {"DecodeBmp DecodeGif DecodeImage DecodeJpeg DecodePng", decode_image_op},
      {"DecodeWav", decode_wav_op},
  };
  return kOps;
}

}  // namespace weft::tf
