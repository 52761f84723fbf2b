#include "weft/ops/signal.h"

#include <bit>
#include <cmath>

#include "core/rounding.h"
#include "ops/arguments.h"
#include "ops/primitives.h"
#include "weft/ops/indexing.h"
#include "weft/ops/math.h"
#include "weft/ops/shape.h"

namespace weft {
namespace {

Tensor fourier(const Check& check, const Tensor& x, bool inverse) {
  require_dtype(check, "x", x, DType::Complex64);
  require_min_rank(check, "x", x, 1);
  const Tensor pairs = prim::reshape(prim::as_pairs(x), {x.shape().drop_last(1).elements(), x.dim(-1), 2});
  return prim::reshape(prim::as_complex(record({Prim::Fft, type_of(pairs), FftAttrs{inverse}}, {pairs})), x.shape());
}

/// Cuts or pads the last axis.
Tensor with_length(const Tensor& x, std::int64_t length, const Tensor& fill = {}) {
  if (length <= x.dim(-1)) return slice_axis(x, -1, 0, length);
  Paddings paddings(x.rank());
  paddings.back().second = length - x.dim(-1);
  return pad(x, paddings, fill);
}

}  // namespace

namespace spectral {

Tensor fft(const Tensor& x) { return fourier({"fft"}, x, false); }
Tensor ifft(const Tensor& x) { return fourier({"ifft"}, x, true); }

Tensor rfft(const Tensor& x, std::optional<std::int64_t> length) {
  const Check check{"rfft"};
  require_min_rank(check, "x", x, 1);
  const std::int64_t n = length.value_or(x.dim(-1));
  check(n > 0, "the length must be positive, got {}", n);
  return with_length(fft(cast(with_length(as_float32(check, x), n), DType::Complex64)), n / 2 + 1);
}

Tensor irfft(const Tensor& x, std::optional<std::int64_t> length) {
  const Check check{"irfft"};
  require_dtype(check, "x", x, DType::Complex64);
  require_min_rank(check, "x", x, 1);
  const std::int64_t n = length.value_or(x.dim(-1) == 1 ? 1 : 2 * (x.dim(-1) - 1));
  check(n > 0, "the length must be positive, got {}", n);
  const Tensor half = with_length(x, n / 2 + 1);
  return real(ifft(concat({half, conj(reverse(slice_axis(half, -1, 1, (n - 1) / 2), -1))}, -1)));
}

}  // namespace spectral

namespace signal {

Tensor cosine_window(std::int64_t length, double a, double b) {
  Check{"cosine_window"}(length >= 0, "the length must not be negative, got {}", length);
  if (length == 1) return tensor({1.0F});
  const auto period = static_cast<double>(length - length % 2);
  return generate<float>({length},
                         [&](std::int64_t i) { return a - b * std::cos(2 * M_PI * static_cast<double>(i) / period); });
}

Tensor hann_window(std::int64_t length) { return cosine_window(length, 0.5, 0.5); }
Tensor hamming_window(std::int64_t length) { return cosine_window(length, 0.54, 0.46); }

std::int64_t enclosing_power_of_two(std::int64_t value) {
  Check{"enclosing_power_of_two"}(value >= 0 && value <= std::int64_t{1} << 62, "{} is out of range", value);
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(value)));
}

Tensor frame(const Tensor& x, std::int64_t frame_length, std::int64_t frame_step, bool pad_end, float pad_value) {
  const Check check{"frame"};
  require_min_rank(check, "x", x, 1);
  check(checked_int32(check, frame_length) > 0 && checked_int32(check, frame_step) > 0,
        "frame length {} and step {} must be positive", frame_length, frame_step);
  const std::int64_t starts = std::max<std::int64_t>(0, x.dim(-1) - (pad_end ? 0 : frame_length - 1));
  const std::int64_t frames = ceil_div(starts, frame_step);
  const std::int64_t reach = checked_int32(check, (frames - 1) * frame_step + frame_length);
  const Tensor samples = pad_end && reach > x.dim(-1) ? with_length(x, reach, pad_value) : x;
  return gather(samples, prim::iota(frames, 0, 2) * frame_step + prim::iota(frame_length), -1, 0, OutOfRange::Zero);
}

Tensor stft(const Tensor& x, std::int64_t frame_length, std::int64_t frame_step, std::optional<std::int64_t> fft_length,
            const std::function<Tensor(std::int64_t)>& window) {
  const Tensor frames = frame(x, frame_length, frame_step);
  return spectral::rfft(window ? frames * window(frame_length) : frames,
                        fft_length.value_or(enclosing_power_of_two(frame_length)));
}

}  // namespace signal
}  // namespace weft
