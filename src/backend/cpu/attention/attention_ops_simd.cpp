#include "backend/cpu/attention/attention_ops.h"

#include "backend/cpu/simd/vector_math.h"

namespace weft::cpu {
namespace {

void scale(float* data, Index count, float factor) {
  for (Index i = 0; i < count; i += kLanes) store(load(data + i) * splat(factor), data + i);
}

template <class Apply>
HWY_INLINE void apply_mask(const QueryRows& tile, TileMask mask, const Apply& apply) {
  const QueryRows scores = tile;
  for (Index key = 0; key < scores.rows; ++key) {
    for (Index i = key * scores.width; i < (key + 1) * scores.width; i += kLanes) {
      store(apply(load(scores.data + i), mask.is_shared ? splat(mask.data[key]) : load(mask.data + i)),
            scores.data + i);
    }
  }
}

HWY_INLINE auto keeps(Floats mask) { return hn::Eq(mask, splat(INFINITY)); }

void add_mask(const QueryRows& scores, TileMask mask) {
  apply_mask(scores, mask, [](Floats score, Floats bias) { return score + bias; });
}

void replace_masked(const QueryRows& scores, TileMask mask) {
  apply_mask(scores, mask, [](Floats score, Floats other) { return hn::IfThenElse(keeps(other), score, other); });
}

void zero_masked(const QueryRows& scores, TileMask mask) {
  apply_mask(scores, mask, [](Floats score, Floats other) { return hn::IfThenElseZero(keeps(other), score); });
}

void limit_keys(const QueryRows& scores, const std::int32_t* limits, std::int32_t first_key) {
  for (Index i = 0; i < scores.width; i += kLanes) {
    const Int32s limit = hn::LoadU(kInt, limits + i);
    float* at = scores.data + i;
    for (std::int32_t key = first_key; key < first_key + scores.rows; ++key, at += scores.width) {
      store(load(at) + hn::IfThenZeroElse(hn::RebindMask(kFloat, hn::Lt(hn::Set(kInt, key), limit)), splat(-INFINITY)),
            at);
    }
  }
}

float largest(const float* from, Index stride, Index rows, Index columns) {
  Floats top = splat(-INFINITY);
  for (Index row = 0; row < rows; ++row) {
    Floats of_row = splat(-INFINITY);
    for (Index i = 0; i < columns; i += kLanes) {
      const auto inside = hn::FirstN(kFloat, static_cast<std::size_t>(HWY_MIN(columns - i, kLanes)));
      of_row = max_or_nan(of_row, hn::IfThenElse(inside, load(from + row * stride + i), of_row));
    }
    top = max_or_nan(top, of_row);
  }
  return hn::AllFalse(kFloat, hn::IsNaN(top)) ? hn::GetLane(hn::MaxOfLanes(kFloat, top)) : NAN;
}

/// A NaN need not become the maximum, as it spoils the sum anyway.
void raise_maxima(const QueryRows& scores, PerQuery& maxima) {
  const Index width = scores.width;
  for (Index i = 0; i < width; i += kLanes) {
    Floats a = load(maxima.values + i), b = a, c = a, d = a;
    const float* at = scores.data + i;
    Index left = scores.rows;
    for (; left >= 4; left -= 4, at += 4 * width) {
      a = at_least(a, load(at));
      b = at_least(b, load(at + width));
      c = at_least(c, load(at + 2 * width));
      d = at_least(d, load(at + 3 * width));
    }
    for (; left > 0; --left, at += width) a = at_least(a, load(at));
    store(at_least(at_least(a, b), at_least(c, d)), maxima.values + i);
  }
}

HWY_INLINE Floats exp_below(Floats x, Floats maximum) { return exp2_of_negative((x - maximum) * splat(1.44269504f)); }

HWY_INLINE void scale_column(QueryRows rows, Index column, Floats factor) {
  float* at = rows.data + column;
  for (Index row = 0; row < rows.rows; ++row, at += rows.width) store(load(at) * factor, at);
}

void exponentiate(const QueryRows& tile, const PerQuery& earlier, const PerQuery& maxima, PerQuery& sums,
                  const QueryRows& mixed) {
  // Weights are summed in short runs first, so that rounding errors stay small over many keys.
  constexpr Index kSummedKeys = 32;
  const QueryRows scores = tile;
  for (Index i = 0; i < scores.width; i += kLanes) {
    const Floats maximum = load(maxima.values + i), factor = exp_below(load(earlier.values + i), maximum);
    scale_column(mixed, i, factor);
    Floats total = load(sums.values + i) * factor;
    float* at = scores.data + i;
    for (Index left = scores.rows; left > 0; left -= kSummedKeys) {
      Floats part = splat(0);
      for (Index count = HWY_MIN(left, kSummedKeys); count > 0; --count, at += scores.width) {
        const Floats weight = exp_below(load(at), maximum);
        store(weight, at);
        part = part + weight;
      }
      total = total + part;
    }
    store(total, sums.values + i);
  }
}

void divide(const QueryRows& rows, const PerQuery& sums) {
  for (Index i = 0; i < rows.width; i += kLanes) scale_column(rows, i, splat(1) / load(sums.values + i));
}

void softmax_gradient(const QueryRows& tile, float* gradient, float scale) {
  const QueryRows weights = tile;
  const Index end = weights.rows * weights.width;
  for (Index first = 0; first < weights.width; first += kLanes) {
    Floats mean = splat(0), other = splat(0);
    for (Index i = first; i < end; i += weights.width) {
      const Floats sum = hn::MulAdd(load(weights.data + i), load(gradient + i), other);
      other = mean;
      mean = sum;
    }
    mean = mean + other;
    for (Index i = first; i < end; i += weights.width) {
      store(load(weights.data + i) * splat(scale) * (load(gradient + i) - mean), gradient + i);
    }
  }
}

void rotate(const float* x, const float* cos, const float* sin, float* to, Index half) {
  for (Index i = 0; i < half; i += kLanes) {
    const Floats first = load(x + i), second = load(x + half + i);
    store_up_to(first * load(cos + i) - second * load(sin + i), to + i, half - i);
    store_up_to(second * load(cos + half + i) + first * load(sin + half + i), to + half + i, half - i);
  }
}

}  // namespace

WEFT_SIMD_TABLE(AttentionOps) {
  return {.scale = scale,
          .add_mask = add_mask,
          .replace_masked = replace_masked,
          .zero_masked = zero_masked,
          .limit_keys = limit_keys,
          .largest = largest,
          .raise_maxima = raise_maxima,
          .exponentiate = exponentiate,
          .divide = divide,
          .softmax_gradient = softmax_gradient,
          .rotate = rotate};
}

}  // namespace weft::cpu
