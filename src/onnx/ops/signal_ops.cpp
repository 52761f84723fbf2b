#include <numbers>

#include "onnx/op_call.h"
#include "ops/arguments.h"
#include "ops/primitives.h"
#include "weft/ops/creation.h"
#include "weft/ops/math.h"
#include "weft/ops/nn.h"
#include "weft/ops/shape.h"
#include "weft/ops/signal.h"

namespace weft::onnx {
namespace {

/// The last axis holds a real number, or both parts of a complex one.
Tensor complex_signal(const Tensor& x) {
  if (x.dtype() != DType::Float32) fail("a Fourier transform of {} is not supported", x.dtype());
  if (x.dim(-1) != 1 && x.dim(-1) != 2) fail("the last axis must have size 1 or 2, and the shape is {}", x.shape());
  return x.dim(-1) == 2 ? prim::as_complex(x) : cast(squeeze(x, -1), DType::Complex64);
}

/// Along the last axis.
Tensor spectrum_of(const Tensor& signal, bool is_one_sided) {
  const Tensor all = spectral::fft(signal);
  return is_one_sided ? slice_axis(all, -1, 0, all.dim(-1) / 2 + 1) : all;
}

Tensor dft_op(OpCall& call) {
  const bool inverse = call.bool_attr("inverse"), is_one_sided = call.bool_attr("onesided");
  const int axis = Check{}.axis(call.has_attr("axis") ? call.int_attr("axis")
                                : call.has(2)         ? call.integer(2)
                                                      : -2,
                                call[0].rank());
  const Tensor x = move_axis(complex_signal(call[0]), axis, -1);
  const std::int64_t length = call.has(1) ? call.integer(1) : inverse && is_one_sided ? 2 * (x.dim(-1) - 1) : x.dim(-1);
  if (length <= 0) fail("the length must be positive, and is {}", length);
  if (inverse && is_one_sided) return expand_dims(move_axis(spectral::irfft(x, length), -1, axis), -1);
  Paddings rest(x.rank());
  rest.back().second = std::max<std::int64_t>(length - x.dim(-1), 0);
  const Tensor sized = slice_axis(pad(x, rest), -1, 0, length);
  return prim::as_pairs(move_axis(inverse ? spectral::ifft(sized) : spectrum_of(sized, is_one_sided), -1, axis));
}

Tensor stft_op(OpCall& call) {
  // Exporters also leave out the last axis of a real signal.
  const Tensor x = complex_signal(call[0].rank() == 2 ? expand_dims(call[0], -1) : of_rank(call[0], 3, "the signal"));
  const std::int64_t length = call.has(3)   ? call.integer(3)
                              : call.has(2) ? call[2].size()
                                            : x.dim(1),
                     step = call.integer(1);
  const auto frames_of = [&](const Tensor& part) {
    const Tensor frames = signal::frame(part, length, step);
    return call.has(2) ? frames * ensure_shape(call[2], {length}) : frames;
  };
  return prim::as_pairs(spectrum_of(complex(frames_of(real(x)), frames_of(imag(x))), call.bool_attr("onesided")));
}

Tensor cosine_sum_window(const OpCall& call, double a0, double a1, double a2) {
  const std::int64_t size = call.integer(0);
  const double step = 2 * std::numbers::pi / static_cast<double>(call.bool_attr("periodic") ? size : size - 1);
  const auto element = [&](std::int64_t i) {
    const double angle = step * static_cast<double>(i);
    return a0 - a1 * std::cos(angle) + a2 * std::cos(2 * angle);
  };
  return cast_to(generate<double>({size}, element), call.type_attr("output_datatype"));
}

/// Triangles whose corners lie on whole bins, at equal distances on the mel scale.
Tensor mel_weight_matrix_op(OpCall& call) {
  const std::int64_t bands = call.integer(0), length = call.integer(1), bins = length / 2 + 1;
  if (bands < 0 || length < 0) fail("the sizes {} and {} must not be negative", bands, length);
  require_within_limit({bins, bands}, DType::Float64);
  const auto mel = [](double hertz) { return 2595 * std::log10(1 + hertz / 700); };
  const double rate = call.number(2), low = mel(call.number(3)),
               step = (mel(call.number(4)) - low) / static_cast<double>(bands + 2);
  std::vector<double> corners;
  for (std::int64_t i = 0; i < bands + 2; ++i) {
    const double hertz = 700 * (std::pow(10, (low + step * static_cast<double>(i)) / 2595) - 1);
    corners.push_back(std::floor(static_cast<double>(length + 1) * hertz / rate));
    if (!(corners.back() >= 0 && corners.back() <= static_cast<double>(bins)))
      fail("{} Hz is outside the spectrum", hertz);
  }
  const auto element = [&](std::int64_t i) {
    const std::int64_t row = i / bands;
    const double bin = static_cast<double>(row), *corner = &corners[i % bands];
    if (bin == corner[1]) return 1.0;
    if (bin <= corner[0] || bin >= corner[2]) return 0.0;
    return bin < corner[1] ? (bin - corner[0]) / (corner[1] - corner[0]) : (corner[2] - bin) / (corner[2] - corner[1]);
  };
  return cast_to(generate<double>({bins, bands}, element), call.type_attr("output_datatype"));
}

/// Its filters have about four taps, so a sum of shifted products fuses into one pass.
Tensors causal_conv_with_state_op(OpCall& call) {
  const Tensor& x = of_rank(call[0], 3, "the input");
  const std::int64_t channels = x.dim(1), length = x.dim(2), taps = ensure_shape(call[1], {channels, 1, -1}).dim(2);
  const Shape state_shape = x.shape().with(2, taps - 1);
  const Tensor history =
      concat({call.has(3) ? ensure_shape(call[3], state_shape) : zeros(state_shape, x.dtype()), x}, 2);
  const Tensor filters = reshape(call[1], {channels, taps});
  Tensor y = call.has(2) ? reshape(call[2], {channels, 1}) : zeros({}, x.dtype());
  for (std::int64_t tap = 0; tap < taps; ++tap)
    y += slice_axis(history, 2, tap, length) * slice_axis(filters, 1, tap, 1);
  return {call.string_attr("activation") == "none" ? y : swish(y), slice_axis(history, 2, length)};
}

constexpr std::string_view kWindowAttributes = "output_datatype:type=1 periodic=1";

}  // namespace

OpDefs signal_ops() {
  static constexpr OpDef kOps[] = {
      {"BlackmanWindow",
       {17},
       1,
       kWindowAttributes,
       +[](OpCall& call) { return cosine_sum_window(call, 0.42, 0.5, 0.08); }},
      {"CausalConvWithState", {27}, 4, "activation=none|silu|swish", causal_conv_with_state_op},
      {"DFT", {17, 19}, 2, "axis=1 inverse=0 onesided=0", dft_op},
      {"DFT", {20}, 3, "inverse=0 onesided=0", dft_op},
      {"HammingWindow",
       {17},
       1,
       kWindowAttributes,
       +[](OpCall& call) { return cosine_sum_window(call, 25.0 / 46, 21.0 / 46, 0); }},
      {"HannWindow", {17}, 1, kWindowAttributes, +[](OpCall& call) { return cosine_sum_window(call, 0.5, 0.5, 0); }},
      {"MelWeightMatrix", {17}, 5, "output_datatype:type=1", mel_weight_matrix_op},
      {"STFT", {17}, 4, "onesided=1", stft_op},
  };
  return kOps;
}

}  // namespace weft::onnx
