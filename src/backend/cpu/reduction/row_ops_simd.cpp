#include "backend/cpu/reduction/row_ops.h"

#include "backend/cpu/simd/vector_math.h"

namespace weft::cpu {
namespace {

struct SumFold {
  static constexpr float kIdentity = 0;
  static Floats combine(Floats a, Floats b) { return a + b; }
  static float of_lanes(Floats x) { return sum_of_lanes(x); }
};

struct MaxFold {
  static constexpr float kIdentity = -INFINITY;
  static Floats combine(Floats a, Floats b) { return max_or_nan(a, b); }
  static float of_lanes(Floats x) {
    return hn::AllFalse(kFloat, hn::IsNaN(x)) ? hn::GetLane(hn::MaxOfLanes(kFloat, x)) : NAN;
  }
};

struct MinFold {
  static constexpr float kIdentity = INFINITY;
  static Floats combine(Floats a, Floats b) { return min_or_nan(a, b); }
  static float of_lanes(Floats x) { return -MaxFold::of_lanes(hn::Neg(x)); }
};

/// Folds `term(x, position)` over a row.
template <class Op, class Term>
HWY_INLINE float fold_row(const float* row, std::int64_t length, const Term& term) {
  const Floats identity = splat(Op::kIdentity);
  Floats a = identity;
  std::int64_t i = 0;
  const auto next = [&](Floats total, std::int64_t at) { return Op::combine(total, term(load(row + at), at)); };
  if (length >= 4 * kLanes) {
    Floats b = identity, c = identity, d = identity;
    for (; i + 4 * kLanes <= length; i += 4 * kLanes) {
      a = next(a, i);
      b = next(b, i + kLanes);
      c = next(c, i + 2 * kLanes);
      d = next(d, i + 3 * kLanes);
    }
    a = Op::combine(Op::combine(a, b), Op::combine(c, d));
  }
  for (; i + kLanes <= length; i += kLanes) a = next(a, i);
  if (i < length) {
    const auto inside = hn::FirstN(kFloat, static_cast<std::size_t>(length - i));
    a = Op::combine(a, hn::IfThenElse(inside, term(load_first(row + i, length - i), i), identity));
  }
  return Op::of_lanes(a);
}

constexpr auto kItself = [](Floats x, std::int64_t) { return x; };

/// Blocks are added up in double precision, so that the error does not grow with the row.
template <class Term>
HWY_INLINE float sum_row(const float* row, std::int64_t length, const Term& term) {
  constexpr std::int64_t kBlock = 2048;
  double total = 0;
  for (std::int64_t first = 0; first < length; first += kBlock) {
    total += fold_row<SumFold>(row + first, HWY_MIN(kBlock, length - first),
                               [&](Floats x, std::int64_t at) { return term(x, first + at); });
  }
  return static_cast<float>(total);
}

template <class Op>
void fold_columns(const float* from, float* to, const Fold& fold) {
  const Floats identity = splat(Op::kIdentity), divisor = splat(fold.divisor);
  const std::int64_t length = fold.length, stride = fold.stride;
  std::int64_t i = 0;
  for (; i + 4 * kLanes <= fold.count; i += 4 * kLanes) {
    Floats totals[4] = {identity, identity, identity, identity};
    for (std::int64_t row = 0; row < length; ++row) {
      const float* at = from + row * stride + i;
      totals[0] = Op::combine(totals[0], load(at));
      totals[1] = Op::combine(totals[1], load(at + kLanes));
      totals[2] = Op::combine(totals[2], load(at + 2 * kLanes));
      totals[3] = Op::combine(totals[3], load(at + 3 * kLanes));
    }
    for (int v = 0; v < 4; ++v) store(totals[v] / divisor, to + i + v * kLanes);
  }
  for (; i < fold.count; i += kLanes) {
    Floats even = identity, odd = identity;
    std::int64_t row = 0;
    for (; row + 2 <= length; row += 2) {
      even = Op::combine(even, load(from + row * stride + i));
      odd = Op::combine(odd, load(from + (row + 1) * stride + i));
    }
    if (row < length) even = Op::combine(even, load(from + row * stride + i));
    store_up_to(Op::combine(even, odd) / divisor, to + i, fold.count - i);
  }
}

/// Dense rows of two to four elements, a vector of rows at a time. Returns how many it has done.
template <class Op>
std::int64_t fold_short_rows(const float* from, float* to, const Fold& fold) {
  std::int64_t i = 0;
  for (; i + kLanes <= fold.count; i += kLanes) {
    Floats a, b, c, d;
    if (fold.length == 2) {
      hn::LoadInterleaved2(kFloat, from + 2 * i, a, b);
    } else if (fold.length == 3) {
      hn::LoadInterleaved3(kFloat, from + 3 * i, a, c, b);
      a = Op::combine(a, c);
    } else {
      hn::LoadInterleaved4(kFloat, from + 4 * i, a, c, b, d);
      a = Op::combine(a, c);
      b = Op::combine(b, d);
    }
    store(Op::combine(a, b) / splat(fold.divisor), to + i);
  }
  return i;
}

template <class Op>
void fold_floats(const Fold& fold) {
  const auto* from = static_cast<const float*>(fold.from);
  auto* to = static_cast<float*>(fold.to);
  if (fold.stride != 1) return fold_columns<Op>(from, to, fold);
  const bool short_rows = fold.length >= 2 && fold.length <= 4 && fold.step == fold.length;
  for (std::int64_t i = short_rows ? fold_short_rows<Op>(from, to, fold) : 0; i < fold.count; ++i) {
    to[i] = fold_row<Op>(from + i * fold.step, fold.length, kItself) / fold.divisor;
  }
}

template <class Map>
HWY_INLINE void map_row(const float* from, float* to, std::int64_t length, const Map& map) {
  std::int64_t i = 0;
  for (; i + kLanes <= length; i += kLanes) store(map(load(from + i)), to + i);
  if (i < length) store_first(map(load_first(from + i, length - i)), to + i, length - i);
}

template <bool kLog>
void softmax_rows(const RowBatch& batch) {
  const std::int64_t length = batch.length;
  for (std::int64_t row = 0; row < batch.rows; ++row) {
    const float* from = batch.from + row * length;
    float* to = batch.to + row * length;
    const Floats largest = splat(fold_row<MaxFold>(from, length, kItself));
    const Floats total = splat(sum_row(from, length, [&](Floats x, std::int64_t at) {
      const Floats power = exp_of_negative(x - largest);
      if (!kLog) store_up_to(power, to + at, length - at);
      return power;
    }));
    if constexpr (kLog) {
      map_row(from, to, length, [largest, shift = vector_log(total)](Floats x) { return x - largest - shift; });
    } else {
      map_row(to, to, length, [scale = splat(1) / total](Floats x) { return x * scale; });
    }
  }
}

template <bool kCentred>
void normalize_rows(const RowBatch& batch) {
  const std::int64_t length = batch.length;
  const auto count = static_cast<float>(length);
  for (std::int64_t row = 0; row < batch.rows; ++row) {
    const float* from = batch.from + row * length;
    const Floats mean = splat(kCentred ? sum_row(from, length, kItself) / count : 0);
    const float squares = sum_row(from, length, [&](Floats x, std::int64_t) { return (x - mean) * (x - mean); });
    const Floats scale = splat(1) / hn::Sqrt(splat(squares / count + batch.epsilon));
    map_row(from, batch.to + row * length, length, [&](Floats x) { return (x - mean) * scale; });
  }
}

std::int64_t first_above(const float* from, std::int64_t count, float limit) {
  for (std::int64_t i = 0; i < count; i += kLanes) {
    const auto lane = hn::FindFirstTrue(kFloat, hn::Not(hn::Le(load(from + i), splat(limit))));
    if (lane >= 0) return HWY_MIN(i + lane, count);
  }
  return count;
}

void arg_best_columns(const Fold& fold, bool largest) {
  const auto* from = static_cast<const float*>(fold.from);
  const Floats sign = splat(largest ? 0.0f : -0.0f);
  for (std::int64_t i = 0; i < fold.count; i += kLanes) {
    Floats best = hn::Xor(load(from + i), sign), positions = splat(0);
    for (std::int32_t row = 1; row < fold.length; ++row) {
      const Floats value = hn::Xor(load(from + row * fold.stride + i), sign);
      positions = hn::IfThenElse(hn::Gt(value, best), hn::BitCast(kFloat, hn::Set(kInt, row)), positions);
      best = at_least(best, value);
    }
    store_up_to(positions, static_cast<float*>(fold.to) + i, fold.count - i);
  }
}

}  // namespace

WEFT_SIMD_TABLE(RowOps) {
  return {
      .sum = fold_floats<SumFold>,
      .max = fold_floats<MaxFold>,
      .min = fold_floats<MinFold>,
      .softmax = softmax_rows<false>,
      .log_softmax = softmax_rows<true>,
      .normalize = normalize_rows<true>,
      .rms_normalize = normalize_rows<false>,
      .first_above = first_above,
      .arg_best_columns = arg_best_columns,
  };
}

}  // namespace weft::cpu
