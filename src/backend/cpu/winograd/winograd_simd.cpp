#include "backend/cpu/gemm/register_tile.h"
#include "backend/cpu/winograd/winograd_microkernels.h"
#include "backend/cpu/winograd/winograd_points.h"

namespace weft::cpu {
namespace {

/// The constants of a transform, whose points are 0, pairs of opposites, and infinity, in that order.
template <int kPoints>
struct Coefficients {
  static constexpr int kPairs = kPoints / 2 - 1;

  /// Row i has the polynomial in x * x that vanishes at every pair but the i-th. The last row vanishes at all.
  float vanishing[kPairs + 1][kPairs + 1] = {};
  float powers[kPairs][kPoints] = {};

  constexpr Coefficients() {
    for (int left_out = 0; left_out <= kPairs; ++left_out) {
      double polynomial[kPairs + 1] = {1};
      for (int pair = 0; pair < kPairs; ++pair) {
        const double root = kWinogradPoints[kPairs][pair] * kWinogradPoints[kPairs][pair];
        for (int i = kPairs; i >= 0 && pair != left_out; --i) {
          polynomial[i] = (i > 0 ? polynomial[i - 1] : 0) - root * polynomial[i];
        }
      }
      for (int i = 0; i <= kPairs; ++i) vanishing[left_out][i] = static_cast<float>(polynomial[i]);
    }
    for (int pair = 0; pair < kPairs; ++pair) {
      double power = 1;
      for (int i = 0; i < kPoints; ++i, power *= kWinogradPoints[kPairs][pair])
        powers[pair][i] = static_cast<float>(power);
    }
  }
};

template <int kPoints>
constexpr Coefficients<kPoints> kCoefficients;

/// Applies a monic polynomial's coefficients to every second value.
template <int kDegree>
HWY_INLINE Floats combine_alternate(const float* coefficients, const Floats* values) {
  Floats sum = values[2 * kDegree];
  WEFT_UNROLLED for (int i = 0; i < kDegree; ++i) sum = hn::MulAdd(splat(coefficients[i]), values[2 * i], sum);
  return sum;
}

template <int kPoints>
HWY_INLINE void evaluate(const Floats (&values)[kPoints], float* to, Index step) {
  const auto put = [&](Floats result) {
    store(result, to);
    to += step;
    keep_opaque(to);
  };
  if constexpr (kPoints == 1) {
    put(values[0]);
  } else {
    constexpr int kPairs = kPoints / 2 - 1;
    constexpr const Coefficients<kPoints>& kTable = kCoefficients<kPoints>;
    put(combine_alternate<kPairs>(kTable.vanishing[kPairs], values));
    WEFT_UNROLLED for (int pair = 0; pair < kPairs; ++pair) {
      const Floats odd = combine_alternate<kPairs - 1>(kTable.vanishing[pair], values + 1);
      const Floats even = combine_alternate<kPairs - 1>(kTable.vanishing[pair], values + 2);
      put(hn::MulAdd(splat(kTable.powers[pair][1]), odd, even));
      put(hn::NegMulAdd(splat(kTable.powers[pair][1]), odd, even));
    }
    put(combine_alternate<kPairs>(kTable.vanishing[kPairs], values + 1));
  }
}

/// Lanes from `used` on are discarded. In a concatenation they may be channels that another thread is writing, which
/// does no harm. A sanitizer cannot know that, so it gets NaN for them, which also shows that they reach no result.
HWY_INLINE Floats load_channels(const float* from, [[maybe_unused]] Index used) {
#ifdef WEFT_SANITIZED
  float lanes[kLanes];
  for (Index i = 0; i < kLanes; ++i) lanes[i] = i < used ? from[i] : __builtin_nanf("");
  return load(lanes);
#else
  return load(from);
#endif
}

template <int kPoints, bool kWhole>
HWY_NOINLINE void evaluate_lines(const Lines in, Index first, Index last, const LinesOut out) {
  for (Index line = 0; line < in.count; ++line) {
    for (Index c = 0; c < in.length; c += kLanes) {
      const float* from = in.data + line * in.line_stride + c;
      Floats values[kPoints];
      WEFT_UNROLLED for (int j = 0; j < kPoints; ++j) {
        values[j] = hn::Zero(kFloat);
        if (!kWhole && (j < first || j >= last)) continue;
        values[j] = load_channels(from, in.length - c);
        from += in.step;
        keep_opaque(from);
      }
      evaluate(values, out.data + line * out.line_stride + c, out.step);
    }
  }
}

template <int kPoints>
void transform_input(int points, const Lines& in, Index first, Index last, const LinesOut& out) {
  if constexpr (kPoints > 1) {
    if (points < kPoints) return transform_input<(kPoints > 4 ? kPoints - 2 : 1)>(points, in, first, last, out);
  }
  if (first <= 0 && last >= kPoints) return evaluate_lines<kPoints, true>(in, first, last, out);
  evaluate_lines<kPoints, false>(in, first, last, out);
}

template <int kPoints>
HWY_NOINLINE void transform_output(int points, const Lines& in, int tile_size, int kept, const Target& target,
                                   Index row_step, Index line_rows) {
  if constexpr (kPoints > 4) {
    if (points < kPoints)
      return transform_output<kPoints - 2>(points, in, tile_size, kept, target, row_step, line_rows);
  }
  constexpr int kPairs = kPoints / 2 - 1;
  constexpr int kMostRows = kPoints - 2 < kLargestWinogradTile ? kPoints - 2 : kLargestWinogradTile;
  constexpr const Coefficients<kPoints>& kTable = kCoefficients<kPoints>;
  const Lines lines = in;
  for (Index line = 0; line < lines.count; ++line) {
    for (Index c = 0; c < lines.length; c += kLanes) {
      const float* from = lines.data + line * lines.line_stride + c;
      const auto take = [&] {
        const Floats values = load(from);
        from += lines.step;
        keep_opaque(from);
        return values;
      };
      RegisterTile<kMostRows, 1> tile;
      tile.start(target.bias, c);
      tile.sums[0][0] = hn::Add(tile.sums[0][0], take());
      WEFT_UNROLLED for (int pair = 0; pair < kPairs; ++pair) {
        const Floats plus = take();
        const Floats minus = take();
        const Floats parts[2] = {hn::Add(plus, minus), hn::Sub(plus, minus)};
        WEFT_UNROLLED for (int i = 0; i < kMostRows; ++i) {
          tile.sums[i][0] = hn::MulAdd(splat(kTable.powers[pair][i]), parts[i % 2], tile.sums[i][0]);
        }
      }
      const Floats at_infinity = take();
      WEFT_UNROLLED for (int i = 1; i < kMostRows; ++i) {
        if (i == tile_size - 1) tile.sums[i][0] = hn::Add(tile.sums[i][0], at_infinity);
      }
      tile.finish(target, {line * line_rows, c, kept, lanes_of(lines.length - c), row_step});
    }
  }
}

void transform(const float* matrix, Index matrix_stride, int outputs, int inputs, const Lines& in,
               const LinesOut& out) {
  constexpr int kTogether = 4;
  const Lines lines = in;
  for (int first = 0; first < outputs; first += kTogether) {
    const float* rows[kTogether];
    WEFT_UNROLLED for (int i = 0; i < kTogether; ++i) {
      rows[i] = matrix + (first + i < outputs ? first + i : first) * matrix_stride;
    }
    for (Index line = 0; line < lines.count; ++line) {
      for (Index c = 0; c < lines.length; c += kLanes) {
        RegisterTile<kTogether, 1> tile;
        tile.start(nullptr, 0);
        const float* from = lines.data + line * lines.line_stride + c;
        for (int j = 0; j < inputs; ++j, from += lines.step) {
          const Floats values = load(from);
          WEFT_UNROLLED for (int i = 0; i < kTogether; ++i) {
            tile.sums[i][0] = hn::MulAdd(splat(rows[i][j]), values, tile.sums[i][0]);
          }
        }
        tile.store_rows({.data = out.data + line * out.line_stride, .stride = out.step}, {first, c, outputs - first, 0},
                        lanes_of(lines.length - c));
      }
    }
  }
}

template <int kTaps>
void transform_taps(int points, const float* matrix, int taps, const Lines& in, const LinesOut& out) {
  if constexpr (kTaps > 3) {
    if (taps < kTaps) return transform_taps<kTaps - 1>(points, matrix, taps, in, out);
  }
  const Lines lines = in;
  const LinesOut target = out;
  const float* const last_row = matrix + (points - 1) * kTaps;
  for (Index line = 0; line < lines.count; ++line) {
    for (Index c = 0; c < lines.length; c += kLanes) {
      const float* const from = lines.data + line * lines.line_stride + c;
      Floats values[kTaps];
      WEFT_UNROLLED for (int t = 0; t < kTaps; ++t) values[t] = load(from + t * lines.step);
      float* to = target.data + line * target.line_stride + c;
      store(hn::Mul(values[0], splat(matrix[0])), to);
      for (const float* row = matrix + kTaps; row != last_row; row += 2 * kTaps) {
        Floats parts[2] = {hn::Mul(values[0], splat(row[0])), hn::Mul(values[1], splat(row[1]))};
        WEFT_UNROLLED for (int t = 2; t < kTaps; ++t) parts[t % 2] = hn::MulAdd(values[t], splat(row[t]), parts[t % 2]);
        store(hn::Add(parts[0], parts[1]), to += target.step);
        store(hn::Sub(parts[0], parts[1]), to += target.step);
      }
      store(values[kTaps - 1], to + target.step);
    }
  }
}

}  // namespace

WEFT_SIMD_TABLE(WinogradKernels) {
  return {.transform_input = transform_input<kMostWinogradPoints>,
          .transform_output = transform_output<kMostWinogradPoints>,
          .transform = transform,
          .transform_taps = transform_taps<kMostWinogradPoints - 1>};
}

}  // namespace weft::cpu
