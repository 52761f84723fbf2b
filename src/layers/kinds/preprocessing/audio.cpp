// Spectrograms.
#include <cmath>
#include <numbers>

#include "layers/kinds/standard/common.h"
#include "ops/arguments.h"
#include "weft/io.h"
#include "weft/ops/creation.h"
#include "weft/ops/linalg.h"
#include "weft/ops/reduce.h"
#include "weft/ops/signal.h"

namespace weft::layer_impl {
namespace {

/// The option "window", of `length` values. A named one is a cosine that has this period.
Tensor window_values(const Json& window, std::int64_t length, std::int64_t period) {
  if (window.is_null()) return ones({length});
  if (window.is_array()) return ensure_shape(io::tensor_from_json(window, DType::Float32), {length});
  if (window != Json("hann") && window != Json("hamming")) refuse_option("window", window);
  const double middle = window == Json("hann") ? 0.5 : 0.54;
  return generate<float>({length}, [&](std::int64_t i) {
    const double angle = 2 * std::numbers::pi * static_cast<double>(i) / static_cast<double>(period);
    return length == 1 ? 1 : middle - (1 - middle) * std::cos(angle);
  });
}

Json window_option(const ConfigReader& config) {
  return config["window"].is_null() && !config.is_none("window") ? Json("hann") : config["window"];
}

/// [frequencies, bands]: triangles that are evenly spaced on the mel scale.
Tensor mel_filters(const ConfigReader& config, std::int64_t frequencies) {
  const auto mel = [](double hertz) { return 1127 * std::log1p(hertz / 700); };
  const std::int64_t bands = size_option(config, "num_mel_bins", 128);
  const double nyquist = config.get_number("sampling_rate", 16000) / 2;
  const double lowest = mel(config.get_number("min_freq", 20));
  const double spacing =
      (mel(config.get_number("max_freq", std::floor(nyquist))) - lowest) / static_cast<double>(bands + 1);
  return generate<float>({frequencies, bands}, [&](std::int64_t i) {
    const std::int64_t frequency = i / bands;
    const double at = mel(nyquist * static_cast<double>(frequency) / static_cast<double>(frequencies - 1));
    return frequency == 0 ? 0
                          : std::max(0.0, 1 - std::abs((at - lowest) / spacing - static_cast<double>(i % bands + 1)));
  });
}

LayerFunction define_mel_spectrogram(LayerSetup& setup, int) {
  const ConfigReader& config = options_of(setup);
  const std::int64_t fft_length = size_option(config, "fft_length", 2048);
  const std::int64_t stride = size_option(config, "sequence_stride", 512);
  const std::int64_t length = size_option(config, "sequence_length", fft_length), spare = fft_length - length;
  require(spare >= 0, "sequence_length {} exceeds fft_length {}", length, fft_length);
  // TensorFlow's periodic window is symmetric if its length is odd.
  const Tensor window =
      pad(window_values(window_option(config), length, length - length % 2), {{spare / 2, spare - spare / 2}});
  const Tensor filters = mel_filters(config, fft_length / 2 + 1);
  const float exponent = float_option(config, "mag_exp", 2), least = float_option(config, "min_power", 1e-10);
  const float reference = 10 * std::log10(std::max(std::abs(float_option(config, "ref_power", 1)), least));
  const float span = float_option(config, "top_db", 80);
  return unary_layer([=, in_decibels = config.get_bool("power_to_db", true)](const Tensor& x) {
    require(x.rank() > 0 && x.dim(-1) > fft_length / 2,
            "it takes signals of more than {} samples, but got the shape {}", fft_length / 2, x.shape());
    Paddings margins(x.rank());
    margins.back() = {fft_length / 2, fft_length / 2};
    const Tensor frames = signal::frame(mirror_pad(x, margins, MirrorMode::Reflect), fft_length, stride);
    const Tensor terms = spectral::rfft(frames * window);
    const Tensor power = square(real(terms)) + square(imag(terms));
    const Tensor bands = swap_axes(matmul(exponent == 2 ? power : pow(power, exponent / 2), filters), -1, -2);
    if (!in_decibels) return bands;
    const Tensor decibels = log(maximum(bands, least)) * (10 / std::numbers::ln10) - reference;
    // As in Keras, the floor follows the loudest value of the whole batch.
    return maximum(decibels, max(decibels) - span);
  });
}

/// The kernels of an STFTSpectrogram, which are trained, and start as windowed waves.
class FourierKernels {
 public:
  FourierKernels(LayerSetup& setup, bool has_real, bool has_imaginary)
      : frame_length(size_option(options_of(setup), "frame_length", 256)),
        frequencies_(size_option(options_of(setup), "fft_length", signal::enclosing_power_of_two(frame_length)) / 2 +
                     1),
        window_(window_option(options_of(setup))),
        is_periodic_(options_of(setup).get_bool("periodic", false)),
        norm_order_(options_of(setup).is_none("scaling")
                        ? kUnscaled
                        : choice_option<int>(options_of(setup), "scaling", {{"density", 2}, {"spectrum", 1}})) {
    if (has_real) kernels_[0] = setup.weight("real_kernel", "zeros");
    if (has_imaginary) kernels_[1] = setup.weight("imag_kernel", "zeros");
  }

  Tensor kernel(bool imaginary) const {
    const Parameter& weight = kernels_[imaginary ? 1 : 0];
    const Shape shape = {frame_length, 1, frequencies_};
    if (!Parameter::State::of(weight)->variable().defined()) weight.assign(first_values(shape, imaginary));
    return weight(shape);
  }

  std::int64_t frame_length;

 private:
  static constexpr int kUnscaled = 0;

  Tensor first_values(const Shape& shape, bool imaginary) const {
    Tensor window = window_values(window_, frame_length, frame_length - (is_periodic_ ? 0 : 1));
    if (!window_.is_null() && norm_order_ != kUnscaled) window /= norm(window, norm_order_);
    return reshape(window, {-1, 1, 1}) * generate<float>(shape, [&](std::int64_t i) {
             const std::int64_t half_turns = i / frequencies_ * (i % frequencies_);
             const double angle =
                 -std::numbers::pi * static_cast<double>(half_turns) / static_cast<double>(frequencies_ - 1);
             return imaginary ? std::sin(angle) : std::cos(angle);
           });
  }

  std::int64_t frequencies_;
  Json window_;
  bool is_periodic_;
  /// The window is divided by its norm of this order.
  int norm_order_;
  Parameter kernels_[2];
};

enum SpectrogramMode : std::uint8_t { kLogMagnitude, kMagnitude, kDensity, kReal, kImaginary, kAngle, kBothParts };

/// `part` gives the real or the imaginary terms, along the last axis.
Tensor spectrogram_of(SpectrogramMode mode, const std::function<Tensor(bool imaginary)>& part) {
  if (mode == kReal || mode == kImaginary) return part(mode == kImaginary);
  const Tensor re = part(false), im = part(true);
  if (mode == kAngle) return atan2(im, re);
  if (mode == kBothParts) return concat({re, im}, -1);
  const Tensor power = square(re) + square(im);
  // All but the first and the last frequency also stand for a negative one.
  if (mode == kDensity)
    return power * generate<float>({re.dim(-1)}, [&](std::int64_t i) { return i > 0 && i + 1 < re.dim(-1) ? 2 : 1; });
  const Tensor magnitude = sqrt(maximum(power, 1e-7F));
  return mode == kMagnitude ? magnitude : log(magnitude);
}

LayerFunction define_stft_spectrogram(LayerSetup& setup, int) {
  const ConfigReader& config = options_of(setup);
  const auto mode = choice_option<SpectrogramMode>(config, "mode",
                                                   {{"log", kLogMagnitude},
                                                    {"magnitude", kMagnitude},
                                                    {"psd", kDensity},
                                                    {"real", kReal},
                                                    {"imag", kImaginary},
                                                    {"angle", kAngle},
                                                    {"stft", kBothParts}});
  const FourierKernels kernels(setup, mode != kImaginary, mode != kReal);
  const std::int64_t step = size_option(config, "frame_step", std::max<std::int64_t>(kernels.frame_length / 2, 1));
  const Padding::Mode padding = padding_option(config);
  const bool channels_first = is_channels_first(config), as_images = config.get_bool("expand_dims", false);
  return [=](LayerCall& call) -> Tensors {
    const Tensor x = from_channels_last(float_input(call, 3), !channels_first);
    const Tensor signals = reshape(x, {x.dim(0) * x.dim(1), x.dim(2), 1});
    const Tensor terms = spectrogram_of(
        mode, [&](bool imaginary) { return convolve(signals, kernels.kernel(imaginary), step, padding, 1); });
    const Tensor y = reshape(terms, {x.dim(0), x.dim(1), terms.dim(1), terms.dim(2)});
    if (as_images) return {to_channels_last(y, !channels_first)};
    const Tensor joined = reshape(swap_axes(y, 1, 2), {y.dim(0), y.dim(2), y.dim(1) * y.dim(3)});
    return {from_channels_last(joined, channels_first)};
  };
}

}  // namespace

std::span<const LayerClass> audio_classes() {
  static constexpr LayerClass kClasses[] = {
      {"MelSpectrogram", define_mel_spectrogram},
      {"STFTSpectrogram", define_stft_spectrogram},
  };
  return kClasses;
}

}  // namespace weft::layer_impl
