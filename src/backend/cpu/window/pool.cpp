#include <limits>

#include "backend/cpu/elementwise/epilogue.h"
#include "backend/cpu/simd/simd_target.h"
#include "backend/cpu/window/window_kernels.h"
#include "backend/cpu/window/window_ops.h"

namespace weft::cpu {
namespace {

/// Where the windows of a pooling lie. A line is the output pixels along the last spatial axis.
class PoolWindows {
 public:
  PoolWindows(const Window& window, const Shape& x, const Shape& y) : images(x[0]), channels(x.back()) {
    const int spatial = x.rank() - 2;
    for (int i = 0; i < spatial; ++i) {
      axes_[3 - spatial + i] = {x[i + 1],         y[i + 1],           window.size[i],
                                window.stride[i], window.dilation[i], window.pad[i]};
    }
    image_pixels = axes_[0].input * axes_[1].input * axes_[2].input;
    image_lines = axes_[0].output * axes_[1].output;
    line_pixels = axes_[2].output;
    for (const Axis& axis : axes_) line_cost *= static_cast<double>(std::min(axis.size, axis.input));
    line_cost *= static_cast<double>(line_pixels * round_up(channels, 8));
    for (std::int64_t pixel = 0; pixel < line_pixels; ++pixel) {
      const TapRange span = axes_[2].span(pixel);
      const PixelRun* last = pixel_runs_.empty() ? nullptr : &pixel_runs_.back();
      if (last && last->span.taps == span.taps && last->span.first + last->pixels * axes_[2].stride == span.first) {
        ++pixel_runs_.back().pixels;
      } else {
        pixel_runs_.push_back({pixel, 1, span});
      }
    }
  }

  /// Calls `visit(run, input pixel of its first tap, first output pixel)`. Lines and pixels count over all images.
  template <class Visit>
  void for_each_run(std::int64_t line, std::int64_t x_stride, std::int64_t y_stride, const Visit& visit) const {
    const auto& [depth, height, width] = axes_;
    const TapRange deep = depth.span(line / height.output % depth.output), high = height.span(line % height.output);
    const std::int64_t row =
        ((line / image_lines * depth.input + deep.first) * height.input + high.first) * width.input;
    const std::int64_t row_step = width.input * x_stride;
    WindowRun run{0,
                  channels,
                  width.stride * x_stride,
                  y_stride,
                  {deep.taps, high.taps, 0},
                  {depth.dilation * height.input * row_step, height.dilation * row_step, width.dilation * x_stride}};
    for (const PixelRun& pixel_run : pixel_runs_) {
      run.pixels = pixel_run.pixels;
      run.taps[2] = pixel_run.span.taps;
      visit(run, row + pixel_run.span.first, line * line_pixels + pixel_run.first);
    }
  }

  bool overlap() const {
    return std::any_of(std::begin(axes_), std::end(axes_),
                       [](const Axis& axis) { return (axis.size - 1) * axis.dilation >= axis.stride; });
  }
  /// Whether each pixel of the input lies in exactly one window.
  bool tile_input() const {
    return std::all_of(std::begin(axes_), std::end(axes_), [](const Axis& axis) {
      return axis.size == axis.stride && axis.dilation == 1 && axis.pad >= 0 &&
             axis.output * axis.size - axis.pad >= axis.input;
    });
  }

  std::int64_t images, channels, image_pixels, image_lines, line_pixels;
  double line_cost = 0.5;

 private:
  /// The taps of one window that lie inside the input.
  struct TapRange {
    std::int64_t first, taps;
  };

  struct Axis {
    std::int64_t input = 1, output = 1, size = 1, stride = 1, dilation = 1, pad = 0;

    TapRange span(std::int64_t position) const {
      const std::int64_t start = position * stride - pad;
      const std::int64_t skipped = start < 0 ? ceil_div(-start, dilation) : 0;
      const std::int64_t end = std::min(size, ceil_div(input - start, dilation));
      return end > skipped ? TapRange{start + skipped * dilation, end - skipped} : TapRange{0, 0};
    }
  };

  struct PixelRun {
    std::int64_t first, pixels;
    TapRange span;
  };

  Axis axes_[3];
  std::vector<PixelRun> pixel_runs_;
};

/// The pixel at which a window has its maximum. Here `run` counts distances in pixels, and `image` is the first element
/// of one channel.
std::int32_t position_of_maximum(const WindowRun& run, const float* image, std::int64_t first) {
  std::int64_t best = -1;
  float largest = -std::numeric_limits<float>::infinity();
  for (std::int64_t i = 0; i < run.taps[0]; ++i) {
    for (std::int64_t j = 0; j < run.taps[1]; ++j) {
      for (std::int64_t k = 0; k < run.taps[2]; ++k) {
        const std::int64_t pixel = first + i * run.tap_steps[0] + j * run.tap_steps[1] + k * run.tap_steps[2];
        const float value = image[pixel * run.channels];
        if (best < 0 || value > largest) best = pixel;
        if (value > largest) largest = value;
      }
    }
  }
  return static_cast<std::int32_t>(best);
}

void arg_max_line(const PoolWindows& windows, std::int64_t line, const float* x, std::int32_t* y) {
  const std::int64_t channels = windows.channels, origin = line / windows.image_lines * windows.image_pixels;
  windows.for_each_run(line, 1, 1, [&](const WindowRun& run, std::int64_t from, std::int64_t to) {
    for (std::int64_t pixel = 0; pixel < run.pixels; ++pixel) {
      for (std::int64_t c = 0; c < channels; ++c) {
        y[(to + pixel) * channels + c] =
            position_of_maximum(run, x + origin * channels + c, from - origin + pixel * run.window_step);
      }
    }
  });
}

KernelPtr make_arg_max_pool_kernel(PoolWindows windows) {
  return make_kernel([windows = std::move(windows)](const KernelCall& call) {
    const std::int64_t lines = windows.images * windows.image_lines;
    call.workers.split(lines, 8 * windows.line_cost, [&](std::int64_t begin, std::int64_t end, int) {
      for (; begin < end; ++begin) arg_max_line(windows, begin, call.input(0), call.output<std::int32_t>());
    });
  });
}

}  // namespace

KernelPtr make_pool_kernel(const KernelSpec& spec) {
  const PoolAttrs& attrs = spec.anchor().as<PoolAttrs>();
  PoolWindows windows(attrs.window, spec.operand(0).shape, spec.anchor().shape());
  if (attrs.op == PoolOp::ArgMax) return make_arg_max_pool_kernel(std::move(windows));
  const auto pool = attrs.op == PoolOp::Max ? simd_table<WindowOps>().max_pool : simd_table<WindowOps>().average_pool;
  auto run = [pool, windows = std::move(windows), epilogue = Epilogue(spec)](const KernelCall& call) {
    const std::int64_t channels = windows.channels, pixels = windows.line_pixels;
    const std::int64_t x_stride = call.input_stride(channels), y_stride = call.output_stride(channels);
    const std::int64_t lines = windows.images * windows.image_lines;
    call.workers.split(lines, windows.line_cost, [&](std::int64_t begin, std::int64_t end, int) {
      for (std::int64_t line = begin; line < end; ++line) {
        windows.for_each_run(line, x_stride, y_stride, [&](const WindowRun& part, std::int64_t from, std::int64_t to) {
          pool(part, call.input(0) + from * x_stride, call.output() + to * y_stride);
        });
        epilogue.apply(call.inputs,
                       {call.output() + line * pixels * y_stride, y_stride, line * pixels, pixels, 0, channels});
      }
    });
  };
  return make_kernel(std::move(run), {.strided_input = true, .strided_output = true});
}

KernelPtr make_pool_grad_kernel(const KernelSpec& spec) {
  const PoolAttrs& attrs = spec.anchor().as<PoolAttrs>();
  const WindowOps& ops = simd_table<WindowOps>();
  const auto route = attrs.op == PoolOp::Average ? ops.average_pool_grad : ops.max_pool_grad;
  return make_kernel([route, windows = PoolWindows(attrs.window, spec.anchor().shape(), spec.operand(0).shape),
                      epilogue = Epilogue(spec)](const KernelCall& call) {
    // Windows may overlap, so a task takes a whole image.
    const std::int64_t channels = windows.channels, pixels = windows.image_pixels, lines = windows.image_lines;
    const bool adds = windows.overlap();
    call.workers.split(windows.images, 4 * windows.line_cost * lines, [&](std::int64_t begin, std::int64_t end, int) {
      for (std::int64_t image = begin; image < end; ++image) {
        float* dx = call.output() + image * pixels * channels;
        if (!windows.tile_input()) std::fill_n(dx, pixels * channels, 0.0f);
        for (std::int64_t line = image * lines; line < (image + 1) * lines; ++line) {
          windows.for_each_run(line, channels, channels,
                               [&](const WindowRun& part, std::int64_t at_x, std::int64_t at_y) {
                                 route(part, call.input(1) + at_x * channels, call.input(0) + at_y * channels,
                                       call.output() + at_x * channels, adds);
                               });
        }
        epilogue.apply(call.inputs, {dx, channels, image * pixels, pixels, 0, channels});
      }
    });
  });
}

}  // namespace weft::cpu
