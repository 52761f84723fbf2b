#include "backend/cpu/window/window_ops.h"

#include "backend/cpu/simd/vector_math.h"

namespace weft::cpu {
namespace {

template <class Visit>
HWY_INLINE void for_each_tap(const WindowRun& run, const Visit& visit) {
  if (run.taps[0] == 1 && run.taps[1] == 2 && run.taps[2] == 2) {
    visit(0);
    visit(run.tap_steps[2]);
    visit(run.tap_steps[1]);
    return visit(run.tap_steps[1] + run.tap_steps[2]);
  }
  for (std::int64_t i = 0; i < run.taps[0]; ++i) {
    for (std::int64_t j = 0; j < run.taps[1]; ++j) {
      std::int64_t offset = i * run.tap_steps[0] + j * run.tap_steps[1];
      for (std::int64_t k = 0; k < run.taps[2]; ++k, offset += run.tap_steps[2]) visit(offset);
    }
  }
}

HWY_INLINE Floats tap_share(const WindowRun& run) {
  const std::int64_t taps = run.taps[0] * run.taps[1] * run.taps[2];
  return splat(taps == 0 ? 0 : 1 / static_cast<float>(taps));
}

/// Pools four vectors at once, which are `gap` apart in x. They share the overhead of the loops over taps, and their
/// latencies overlap.
template <bool kMax>
HWY_INLINE void pool_four(const WindowRun& run, Floats share, const float* x, std::int64_t gap, float* y,
                          std::int64_t y_gap, std::int64_t lanes) {
  const Floats start = splat(kMax ? -INFINITY : 0);
  Floats a = start, b = start, c = start, d = start;
  const auto next = [](Floats total, const float* at) { return kMax ? at_least(total, load(at)) : total + load(at); };
  for_each_tap(run, [&](std::int64_t tap) {
    a = next(a, x + tap);
    b = next(b, x + tap + gap);
    c = next(c, x + tap + 2 * gap);
    d = next(d, x + tap + 3 * gap);
  });
  store_up_to(kMax ? a : a * share, y, lanes);
  store_up_to(kMax ? b : b * share, y + y_gap, lanes);
  store_up_to(kMax ? c : c * share, y + 2 * y_gap, lanes);
  store_up_to(kMax ? d : d * share, y + 3 * y_gap, lanes);
}

template <bool kMax>
HWY_FLATTEN void pool_run(const WindowRun& given, const float* x, float* y) {
  const WindowRun run = given;
  const Floats share = tap_share(run);
  const std::int64_t wide = run.channels / (4 * kLanes) * (4 * kLanes);
  for (std::int64_t pixel = 0; pixel < run.pixels && wide > 0; ++pixel) {
    for (std::int64_t c = 0; c < wide; c += 4 * kLanes) {
      pool_four<kMax>(run, share, x + pixel * run.window_step + c, kLanes, y + pixel * run.output_step + c, kLanes,
                      kLanes);
    }
  }
  // The remaining channels take four pixels at a time. A last single pixel has a gap of zero, and so is computed four
  // times.
  for (std::int64_t pixel = 0, count = 0; pixel < run.pixels && wide < run.channels; pixel += count) {
    count = run.pixels - pixel >= 4 ? 4 : 1;
    for (std::int64_t c = wide; c < run.channels; c += kLanes) {
      pool_four<kMax>(run, share, x + pixel * run.window_step + c, count / 4 * run.window_step,
                      y + pixel * run.output_step + c, count / 4 * run.output_step, run.channels - c);
    }
  }
}

template <bool kMax>
HWY_FLATTEN void pool_grad_run(const WindowRun& given, const float* x, const float* dy, float* dx, bool adds) {
  const auto add_into = [adds](Floats values, float* to, std::int64_t lanes) {
    store_up_to(adds ? load_up_to(to, lanes) + values : values, to, lanes);
  };
  const WindowRun run = given;
  const Floats share = tap_share(run), lowest = splat(-INFINITY);
  for (std::int64_t pixel = 0; pixel < run.pixels; ++pixel) {
    for (std::int64_t c = 0; c < run.channels; c += kLanes) {
      const std::int64_t at = pixel * run.window_step + c, lanes = run.channels - c;
      Floats gradient = load(dy + pixel * run.output_step + c);
      if constexpr (kMax) {
        Floats largest = lowest;
        for_each_tap(run, [&](std::int64_t tap) { largest = at_least(largest, load(x + at + tap)); });
        for_each_tap(run, [&](std::int64_t tap) {
          const auto chosen = hn::Eq(at_least(lowest, load(x + at + tap)), largest);
          add_into(hn::IfThenElseZero(chosen, gradient), dx + at + tap, lanes);
          gradient = hn::IfThenZeroElse(chosen, gradient);
        });
      } else {
        for_each_tap(run, [&](std::int64_t tap) { add_into(gradient * share, dx + at + tap, lanes); });
      }
    }
  }
}

/// Unlike a + (b - a) * weight, this keeps an infinity. Equal pixels stay exact, as a cast to int32 often follows.
HWY_INLINE Floats blend_lanes(Floats a, Floats b, Floats weight) {
  return hn::IfThenElse(a == b, a, hn::MulAdd(b, weight, a * (splat(1) - weight)));
}

void resize_row(const float* from, const ResizeTap* taps, std::int64_t pixels, std::int64_t channels, float* to) {
  for (std::int64_t pixel = 0; pixel < pixels; ++pixel, to += channels) {
    const ResizeTap tap = taps[pixel];
    const float *low = from + tap.low * channels, *high = from + tap.high * channels;
    if (tap.low == tap.high) {
      for (std::int64_t c = 0; c < channels; c += kLanes) store(load(low + c), to + c);
    } else {
      const Floats weight = splat(tap.weight);
      for (std::int64_t c = 0; c < channels; c += kLanes)
        store(blend_lanes(load(low + c), load(high + c), weight), to + c);
    }
  }
}

void blend(const float* a, const float* b, float weight, std::int64_t rows, std::int64_t length, float* to,
           std::int64_t to_stride) {
  const auto write = [&](const auto& value_at) {
    for (std::int64_t row = 0; row < rows; ++row) {
      float* const target = to + row * to_stride;
      std::int64_t i = 0;
      for (; i + kLanes <= length; i += kLanes) store(value_at(row * length + i), target + i);
      if (i < length) store_first(value_at(row * length + i), target + i, length - i);
    }
  };
  if (a == b) return write([a](std::int64_t i) { return load(a + i); });
  write([a, b, weights = splat(weight)](std::int64_t i) { return blend_lanes(load(a + i), load(b + i), weights); });
}

void add_scaled(const float* from, float weight, std::int64_t count, float* to) {
  std::int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) store(hn::MulAdd(load(from + i), splat(weight), load(to + i)), to + i);
  for (; i < count; ++i) to[i] += weight * from[i];
}

void resize_row_grad(const float* from, const ResizeTap* taps, std::int64_t pixels, std::int64_t channels, float* to) {
  for (std::int64_t pixel = 0; pixel < pixels; ++pixel, from += channels) {
    const ResizeTap tap = taps[pixel];
    add_scaled(from, 1 - tap.weight, channels, to + tap.low * channels);
    if (tap.weight != 0) add_scaled(from, tap.weight, channels, to + tap.high * channels);
  }
}

}  // namespace

WEFT_SIMD_TABLE(WindowOps) {
  return {
      .max_pool = pool_run<true>,
      .average_pool = pool_run<false>,
      .max_pool_grad = pool_grad_run<true>,
      .average_pool_grad = pool_grad_run<false>,
      .resize_row = resize_row,
      .resize_row_grad = resize_row_grad,
      .blend = blend,
      .add_scaled = add_scaled,
  };
}

}  // namespace weft::cpu
