// The Fourier transforms and windows of `keras.ops`. A complex tensor is a pair of real ones there.
#include "layers/kinds/ops/tables.h"
#include "weft/ops.h"

namespace weft::layer_impl {
namespace {

Tensor complex_argument(Args a) {
  const Tensors parts = a.list("x");
  require(parts.size() == 2, "it takes a real and an imaginary part, got {} tensors", parts.size());
  return complex(cast(parts[0], DType::Float32), cast(parts[1], DType::Float32));
}

Tensors real_and_imaginary(In x) { return {real(x), imag(x)}; }

Tensors transform_planes(Args a, Tensor (*transform)(In)) {
  return real_and_imaginary(swap_axes(transform(swap_axes(transform(complex_argument(a)), -1, -2)), -1, -2));
}

std::optional<std::int64_t> fft_length_argument(Args a) {
  return a.has("fft_length") ? std::optional<std::int64_t>(a.integer("fft_length", 0)) : std::nullopt;
}

/// In the middle of `fft_length`. Undefined for none.
Tensor centred_window(Args a) {
  const int length = a.integer("sequence_length", 0), spare = a.integer("fft_length", 0) - length;
  require(spare >= 0, "fft_length must be at least the sequence_length, {}", length);
  if (a.is_none("window")) return {};
  const Json& given = a.get("window");
  if (given.is_string() && given != Json("hann") && given != Json("hamming")) refuse_option("window", given);
  const Tensor window = given.is_array()           ? as_real(a.tensor("window"))
                        : given == Json("hamming") ? signal::hamming_window(length)
                                                   : signal::hann_window(length);
  return pad(window, {{spare / 2, spare - spare / 2}});
}

Tensors stft_op(Args a) {
  const int length = a.integer("fft_length", 0);
  Paddings margins(a.x().rank());
  require(!margins.empty(), "it takes signals, but got a scalar");
  if (a.number("center", 1) != 0) margins.back() = {length / 2, length / 2};
  const Tensor samples = mirror_pad(cast(a.x(), DType::Float32), margins, MirrorMode::Reflect);
  const Tensor frames = signal::frame(samples, length, a.integer("sequence_stride", 0)), window = centred_window(a);
  return real_and_imaginary(spectral::rfft(window.defined() ? frames * window : frames));
}

Tensor inverse_stft_op(Args a) {
  const int length = a.integer("fft_length", 0);
  const std::int64_t stride = sizes_argument(a, "sequence_stride", 1)[0];
  Tensor frames = spectral::irfft(complex_argument(a), length);
  if (const Tensor window = centred_window(a); window.defined()) {
    // The squares of the windows that overlap at each sample then add up to one.
    const Tensor phases = numbers_below(length) % stride;
    frames *= window / gather(unsorted_segment_sum(square(window), phases, stride), phases);
  }
  const std::int64_t count = frames.dim(-2), size = (count - 1) * stride + length;
  const Tensor samples = overlap_add(frames, frames.rank() - 2, window_positions(count, length, stride), size);
  const std::int64_t margin = a.number("center", 1) != 0 ? length / 2 : 0;
  const std::int64_t wanted = a.has("length") ? a.integer("length", 0) : size - 2 * margin;
  return slice_axis(samples, -1, margin, std::min(wanted, size - margin));
}

Tensor correlate_op(Args a) {
  require(a.x().rank() == 1 && a.y().rank() == 1, "it takes vectors, got {} and {}", a.x().shape(), a.y().shape());
  const std::int64_t n = a.x().size(), m = a.y().size(), shorter = std::min(n, m), longer = std::max(n, m);
  const Tensor padded = reshape(pad(as_real(a.x()), {{m - 1, m - 1}}), {1, -1, 1});
  const Tensor full = flatten(conv1d(padded, reshape(as_real(a.y()), {m, 1, 1})));
  const std::string mode = a.text("mode", "valid");
  if (mode == "valid") return slice_axis(full, 0, shorter - 1, longer - shorter + 1);
  if (mode == "same") return slice_axis(full, 0, (shorter - (n < m ? 0 : 1)) / 2, longer);
  if (mode != "full") refuse_option("mode", mode);
  return full;
}

const OneOutputOp kSignalOps[] = {
    {"irfft", [](Args a) { return spectral::irfft(complex_argument(a), fft_length_argument(a)); }, "x fft_length"},
    {"istft", inverse_stft_op, "x sequence_length sequence_stride fft_length length window center"},
    {"extractsequences",
     [](Args a) { return signal::frame(a.x(), a.integer("sequence_length", 0), a.integer("sequence_stride", 0)); },
     "x sequence_length sequence_stride"},
    {"correlate", correlate_op, "x|x1 y|x2 mode"},
};

const ManyOutputsOp kSignalOpsWithManyOutputs[] = {
    {"fft", [](Args a) { return real_and_imaginary(spectral::fft(complex_argument(a))); }, "x"},
    {"fft2", [](Args a) { return transform_planes(a, spectral::fft); }, "x"},
    {"ifft2", [](Args a) { return transform_planes(a, spectral::ifft); }, "x"},
    {"rfft", [](Args a) { return real_and_imaginary(spectral::rfft(a.x(), fft_length_argument(a))); }, "x fft_length"},
    {"stft", stft_op, "x sequence_length sequence_stride fft_length window center"},
};

}  // namespace

OpTable signal_ops() { return {kSignalOps, kSignalOpsWithManyOutputs}; }

Tensor window_positions(std::int64_t count, std::int64_t length, std::int64_t stride, std::int64_t dilation,
                        std::int64_t start) {
  require(count > 0, "a window of {} with dilation {} does not fit in the input", length, dilation);
  return expand_dims(numbers_below(count), 1) * stride + numbers_below(length) * dilation + start;
}

Tensor overlap_add(const Tensor& windows, int axis, const Tensor& positions, std::int64_t size) {
  return move_axis(unsorted_segment_sum(move_axis(move_axis(windows, axis, 0), axis + 1, 1), positions, size), 0, axis);
}

}  // namespace weft::layer_impl
