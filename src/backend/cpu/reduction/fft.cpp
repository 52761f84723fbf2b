#include <bit>
#include <cmath>
#include <numbers>

#include "backend/cpu/reduction/reduction_kernels.h"

namespace weft::cpu {
namespace {

/// Used instead of std::complex, whose product is slow because it checks for infinities.
struct ComplexDouble {
  double re, im;

  static ComplexDouble of_turns(double turns) {
    return {std::cos(2 * std::numbers::pi * turns), std::sin(2 * std::numbers::pi * turns)};
  }
  ComplexDouble operator+(ComplexDouble other) const { return {re + other.re, im + other.im}; }
  ComplexDouble operator-(ComplexDouble other) const { return {re - other.re, im - other.im}; }
  ComplexDouble operator*(ComplexDouble other) const {
    return {re * other.re - im * other.im, re * other.im + im * other.re};
  }
  ComplexDouble conjugate() const { return {re, -im}; }
};

/// Stockham's forward transform, for sizes with only small prime factors.
class StockhamFft {
 public:
  static constexpr int kRadices[] = {4, 2, 3, 5, 7, 11, 13};

  static bool takes(std::int64_t size) {
    for (const int radix : kRadices) {
      while (size % radix == 0) size /= radix;
    }
    return size == 1;
  }

  explicit StockhamFft(std::int64_t size) : size_(size), roots_(size) {
    for (std::int64_t i = 0; i < size; ++i) roots_[i] = ComplexDouble::of_turns(-static_cast<double>(i) / size);
  }

  std::int64_t size() const { return size_; }

  /// Overwrites both arrays, and leaves `data` pointing at the one with the result.
  void transform(ComplexDouble*& data, ComplexDouble*& spare) const {
    std::int64_t length = size_;
    for (const int radix : kRadices) {
      for (; length % radix == 0; length /= radix) {
        pass(radix, length / radix, size_ / length, data, spare);
        std::swap(data, spare);
      }
    }
  }

 private:
  /// Splits each of `stride` interleaved sequences into `radix` that have length `rest`.
  void pass(int radix, std::int64_t rest, std::int64_t stride, const ComplexDouble* from, ComplexDouble* to) const {
    const std::int64_t gap = rest * stride;
    for (std::int64_t p = 0; p < rest; ++p) {
      const auto twiddle = [&](int k) { return roots_[p * k * stride]; };
      for (std::int64_t q = 0; q < stride; ++q) {
        const ComplexDouble* in = from + p * stride + q;
        ComplexDouble* out = to + p * radix * stride + q;
        if (radix == 4) {
          const ComplexDouble even_sum = in[0] + in[2 * gap], even_difference = in[0] - in[2 * gap];
          const ComplexDouble odd_sum = in[gap] + in[3 * gap], odd_difference = in[gap] - in[3 * gap];
          const ComplexDouble turned{odd_difference.im, -odd_difference.re};
          out[0] = even_sum + odd_sum;
          out[stride] = (even_difference + turned) * twiddle(1);
          out[2 * stride] = (even_sum - odd_sum) * twiddle(2);
          out[3 * stride] = (even_difference - turned) * twiddle(3);
          continue;
        }
        for (int k = 0; k < radix; ++k) {
          ComplexDouble sum = in[0];
          for (int j = 1, power = k; j < radix; ++j, power += power + k < radix ? k : k - radix) {
            sum = sum + in[j * gap] * (2 * power == radix ? ComplexDouble{-1, 0} : roots_[power * gap]);
          }
          out[k * stride] = sum * twiddle(k);
        }
      }
    }
  }

  std::int64_t size_;
  std::vector<ComplexDouble> roots_;
};

/// Other sizes become a convolution with a chirp, by Bluestein's method. The inverse conjugates before and after.
class FftKernel final : public Kernel {
 public:
  explicit FftKernel(const KernelSpec& spec)
      : rows_(spec.anchor().shape()[0]),
        size_(spec.anchor().shape()[1]),
        inverse_(spec.anchor().as<FftAttrs>().inverse),
        fft_(StockhamFft::takes(size_) ? size_ : std::bit_ceil(static_cast<std::uint64_t>(2 * size_ - 1))) {
    if (fft_.size() != size_) make_chirp();
    traits.algorithm = chirp_.empty() ? "stockham" : "bluestein";
    traits.thread_scratch_bytes = 2 * fft_.size() * sizeof(ComplexDouble);
    traits.retained_bytes = (fft_.size() + chirp_.size() + chirp_spectrum_.size()) * sizeof(ComplexDouble);
  }

  void run(const KernelCall& call) const override {
    call.workers.split(rows_, 64.0 * fft_.size(), [&](std::int64_t begin, std::int64_t end, int thread) {
      for (std::int64_t row = begin; row < end; ++row) {
        transform_row(call.input(0) + 2 * row * size_, call.output() + 2 * row * size_,
                      call.scratch<ComplexDouble>(thread));
      }
    });
  }

 private:
  void make_chirp() {
    const std::int64_t padded = fft_.size();
    std::vector<ComplexDouble> work(2 * padded, ComplexDouble{0, 0});
    for (std::int64_t i = 0; i < size_; ++i) {
      chirp_.push_back(ComplexDouble::of_turns(-static_cast<double>(i * i % (2 * size_)) / (2 * size_)));
      work[i] = work[(padded - i) % padded] = chirp_[i].conjugate() * ComplexDouble{1.0 / padded, 0};
    }
    ComplexDouble *data = work.data(), *spare = data + padded;
    fft_.transform(data, spare);
    chirp_spectrum_.assign(data, data + padded);
  }

  void transform_row(const float* from, float* to, ComplexDouble* data) const {
    ComplexDouble* spare = data + fft_.size();
    const double sign = inverse_ ? -1 : 1, scale = inverse_ ? 1.0 / size_ : 1;
    for (std::int64_t i = 0; i < size_; ++i) data[i] = {from[2 * i], sign * from[2 * i + 1]};
    if (!chirp_.empty()) {
      for (std::int64_t i = 0; i < fft_.size(); ++i) data[i] = i < size_ ? data[i] * chirp_[i] : ComplexDouble{0, 0};
      fft_.transform(data, spare);
      for (std::int64_t i = 0; i < fft_.size(); ++i) data[i] = (data[i] * chirp_spectrum_[i]).conjugate();
    }
    fft_.transform(data, spare);
    for (std::int64_t i = 0; i < size_; ++i) {
      const ComplexDouble value = chirp_.empty() ? data[i] : data[i].conjugate() * chirp_[i];
      to[2 * i] = static_cast<float>(scale * value.re);
      to[2 * i + 1] = static_cast<float>(scale * sign * value.im);
    }
  }

  std::int64_t rows_;
  std::int64_t size_;
  bool inverse_;
  StockhamFft fft_;
  std::vector<ComplexDouble> chirp_;
  std::vector<ComplexDouble> chirp_spectrum_;
};

}  // namespace

KernelPtr make_fft_kernel(const KernelSpec& spec) { return std::make_unique<FftKernel>(spec); }

}  // namespace weft::cpu
