// Fourier transforms and signal processing, along the last axis.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "weft/tensor.h"

namespace weft::spectral {

/// complex64 to complex64, of any length. The inverse divides by the length.
Tensor fft(const Tensor& x);
Tensor ifft(const Tensor& x);
/// The first `length / 2 + 1` terms of the transform of real values, which are cut or padded to `length`.
Tensor rfft(const Tensor& x, std::optional<std::int64_t> length = {});
/// The inverse of `rfft`. For n terms, `length` defaults to 2 (n - 1).
Tensor irfft(const Tensor& x, std::optional<std::int64_t> length = {});

}  // namespace weft::spectral

namespace weft::signal {

/// `a - b * cos(2 pi i / n)`, where n is `length` if that is even, and `length - 1` if not.
Tensor cosine_window(std::int64_t length, double a, double b);
Tensor hann_window(std::int64_t length);
Tensor hamming_window(std::int64_t length);
/// The smallest power of two that is not below `value`.
std::int64_t enclosing_power_of_two(std::int64_t value);

/// [..., samples] to [..., frames, frame_length]. `pad_end` keeps the frames that reach past the end.
Tensor frame(const Tensor& x, std::int64_t frame_length, std::int64_t frame_step, bool pad_end = false,
             float pad_value = 0);
/// `rfft` of each frame times a window. `fft_length` defaults to the power of two that encloses a frame.
Tensor stft(const Tensor& x, std::int64_t frame_length, std::int64_t frame_step,
            std::optional<std::int64_t> fft_length = {},
            const std::function<Tensor(std::int64_t)>& window = hann_window);

}  // namespace weft::signal
