// The front end of TensorFlow's speech models.
#include <cmath>
#include <numbers>

#include "graph_model/ops/common.h"
#include "weft/ops/creation.h"
#include "weft/ops/linalg.h"
#include "weft/ops/math.h"
#include "weft/ops/signal.h"

namespace weft::tf {
namespace {

/// [samples, channels] to [channels, frames, bins].
Tensor audio_spectrogram_op(OpCall& call) {
  const int window = call.small_attr("window_size");
  // Unlike `hann_window`, this one is periodic at odd lengths too.
  const auto periodic_hann = [](std::int64_t length) {
    const auto count = static_cast<double>(length);
    return 0.5F - 0.5F * cos(range(0, count) * (2 * std::numbers::pi / count));
  };
  const Tensor spectrum =
      signal::stft(transpose(with_rank(call[0], 2)), window, call.small_attr("stride"), {}, periodic_hann);
  return call.bool_attr("magnitude_squared") ? square(real(spectrum)) + square(imag(spectrum)) : abs(spectrum);
}

/// [bins, channels]: overlapping triangles, evenly spaced in mels.
Tensor mel_weights(const OpCall& call, std::int64_t bins, std::int64_t channels, double sample_rate) {
  const auto mels = [](double hertz) { return 1127 * std::log1p(hertz / 700); };
  const double lowest = call.float_attr("lower_frequency_limit");
  const double highest = call.float_attr("upper_frequency_limit");
  if (bins < 2 || channels < 1 ||
      !(lowest >= 0 && highest > lowest && highest <= sample_rate / 2 * (1 + 1.0 / static_cast<double>(bins - 1)))) {
    fail("{} bins at {} Hz cannot make {} channels from {} to {} Hz", bins, sample_rate, channels, lowest, highest);
  }
  require_room(bins * channels, sizeof(float));
  const double bin_width = sample_rate / 2 / static_cast<double>(bins - 1);
  const double spacing = (mels(highest) - mels(lowest)) / static_cast<double>(channels + 1);
  std::vector<float> weights(bins * channels);
  for (std::int64_t bin = 0; bin < bins; ++bin) {
    const auto position = static_cast<double>(bin);
    if (position < std::floor(1.5 + lowest / bin_width) || position > highest / bin_width) continue;
    const double centre = (mels(position * bin_width) - mels(lowest)) / spacing - 1;
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      weights[bin * channels + channel] =
          static_cast<float>(std::max(1 - std::abs(centre - static_cast<double>(channel)), 0.0));
    }
  }
  return tensor(weights, {bins, channels});
}

Tensor mfcc_op(OpCall& call) {
  const Tensor& power = with_rank(call[0], 3);
  const int channels = call.small_attr("filterbank_channel_count");
  const Tensor energies = matmul(sqrt(power), mel_weights(call, power.dim(2), channels, call.number(1)));
  const Tensor angles = outer_product(range(0, channels) + 0.5F, range(0, call.small_attr("dct_coefficient_count")));
  return matmul(log(maximum(energies, 1e-12F)),
                cos(angles * (std::numbers::pi / channels)) * std::sqrt(2.0 / channels));
}

}  // namespace

OpDefs audio_ops() {
  static constexpr OpDef kOps[] = {
      {"AudioSpectrogram", audio_spectrogram_op},
      {"Mfcc", mfcc_op},
  };
  return kOps;
}

}  // namespace weft::tf
