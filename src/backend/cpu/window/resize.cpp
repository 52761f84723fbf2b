#include "backend/cpu/elementwise/epilogue.h"
#include "backend/cpu/simd/simd_target.h"
#include "backend/cpu/window/window_kernels.h"
#include "backend/cpu/window/window_ops.h"

namespace weft::cpu {
namespace {

std::vector<ResizeTap> axis_taps(const ResizeAttrs& attrs, std::int64_t input_size, std::int64_t output_size) {
  std::vector<ResizeTap> taps(output_size);
  for (std::int64_t i = 0; i < output_size; ++i) taps[i] = resize_tap(attrs, i, input_size, output_size);
  return taps;
}

/// What a Resize from x to y shares with its gradient.
class ResizeBase : public Kernel {
 protected:
  ResizeBase(const ResizeAttrs& attrs, const Shape& x, const Shape& y)
      : images_(x[0]),
        x_height_(x[1]),
        x_row_(x[2] * x[3]),
        y_height_(y[1]),
        y_width_(y[2]),
        y_row_(y[2] * y[3]),
        channels_(x[3]),
        rows_(axis_taps(attrs, x[1], y[1])),
        columns_(axis_taps(attrs, x[2], y[2])) {
    traits.retained_bytes = (rows_.size() + columns_.size()) * sizeof(ResizeTap);
  }

  const std::int64_t images_, x_height_, x_row_, y_height_, y_width_, y_row_, channels_;
  const std::vector<ResizeTap> rows_, columns_;
  const WindowOps& ops_ = simd_table<WindowOps>();
};

/// Input rows are resized along their width into scratch, where they serve all the output rows between them.
class ResizeKernel final : public ResizeBase {
 public:
  explicit ResizeKernel(const KernelSpec& spec)
      : ResizeBase(spec.anchor().as<ResizeAttrs>(), spec.operand(0).shape, spec.anchor().shape()),
        slot_floats_(round_up(y_row_, 16) + 16),
        epilogue_(spec) {
    traits.thread_scratch_bytes = 2 * slot_floats_ * sizeof(float);
    traits.strided_output = true;
  }

  void run(const KernelCall& call) const override {
    const std::int64_t stride = call.output_stride(channels_);
    const double cost = 2.0 * y_width_ * round_up(channels_, 8);
    call.workers.split(images_ * y_height_, cost, [&](std::int64_t begin, std::int64_t end, int thread) {
      std::int64_t held[2] = {-1, -1};
      const auto widened = [&](std::int64_t x_row) {
        float* slot = call.scratch(thread) + x_row % 2 * slot_floats_;
        if (held[x_row % 2] != x_row) {
          ops_.resize_row(call.input(0) + x_row * x_row_, columns_.data(), y_width_, channels_, slot);
          held[x_row % 2] = x_row;
        }
        return slot;
      };
      for (std::int64_t row = begin; row < end; ++row) {
        const ResizeTap& tap = rows_[row % y_height_];
        const std::int64_t origin = row / y_height_ * x_height_;
        const float *low = widened(origin + tap.low), *high = widened(origin + tap.high);
        float* to = call.output() + row * y_width_ * stride;
        const std::int64_t length = stride == channels_ ? y_row_ : channels_;
        ops_.blend(low, high, tap.weight, y_row_ / length, length, to, stride);
        epilogue_.apply(call.inputs, {to, stride, row * y_width_, y_width_, 0, channels_});
      }
    });
  }

 private:
  const std::int64_t slot_floats_;
  const Epilogue epilogue_;
};

/// Each row of dx collects the rows of dy that read it, so that threads never write the same place.
class ResizeGradKernel final : public ResizeBase {
 public:
  explicit ResizeGradKernel(const KernelSpec& spec)
      : ResizeBase(spec.anchor().as<ResizeAttrs>(), spec.anchor().shape(), spec.operand(0).shape) {
    traits.thread_scratch_bytes = y_row_ * sizeof(float);
  }

  void run(const KernelCall& call) const override {
    const double cost = 2.0 * y_row_ * (1 + ceil_div(y_height_, x_height_));
    call.workers.split(images_ * x_height_, cost, [&](std::int64_t begin, std::int64_t end, int thread) {
      for (std::int64_t row = begin; row < end; ++row) {
        float* total = call.scratch(thread);
        collect_rows(call.input(0) + row / x_height_ * y_height_ * y_row_, row % x_height_, total);
        std::fill_n(call.output() + row * x_row_, x_row_, 0.0f);
        ops_.resize_row_grad(total, columns_.data(), y_width_, channels_, call.output() + row * x_row_);
      }
    });
  }

 private:
  void collect_rows(const float* dy, std::int64_t x_row, float* total) const {
    std::fill_n(total, y_row_, 0.0f);
    auto tap = std::partition_point(rows_.begin(), rows_.end(), [&](const ResizeTap& t) { return t.high < x_row; });
    for (; tap != rows_.end() && tap->low <= x_row; ++tap) {
      const float weight = tap->low == x_row ? 1 - tap->weight : tap->weight;
      ops_.add_scaled(dy + (tap - rows_.begin()) * y_row_, weight, y_row_, total);
    }
  }
};

}  // namespace

KernelPtr make_resize_kernel(const KernelSpec& spec) { return std::make_unique<ResizeKernel>(spec); }
KernelPtr make_resize_grad_kernel(const KernelSpec& spec) { return std::make_unique<ResizeGradKernel>(spec); }

}  // namespace weft::cpu
