#include "weft/ops/random.h"

#include <cmath>

#include "core/sampling.h"
#include "ops/arguments.h"
#include "ops/primitives.h"
#include "weft/ops/creation.h"
#include "weft/ops/indexing.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/nn.h"
#include "weft/ops/reduce.h"
#include "weft/ops/search.h"
#include "weft/ops/shape.h"

namespace weft {
namespace {

Tensor key_for(Seed seed) { return seed ? random_key(*seed) : next_random_key(); }

Tensor draw_standard(const Check& check, Distribution distribution, const Shape& shape, Seed seed) {
  require_sizes(check, shape);
  return record({Prim::Random, {shape}, RandomAttrs{distribution}}, {key_for(seed)});
}

Tensor stretch(const Tensor& x, double scale, double offset) {
  const Tensor scaled = scale == 1 ? x : x * scale;
  return offset == 0 ? scaled : scaled + offset;
}

/// The successive random numbers of one element.
struct ElementStream {
  const std::uint32_t* key;
  std::uint32_t index;
  std::uint32_t draws = 0;

  /// In (0, 1), with 52 random bits.
  double uniform() {
    const double high = random_bits(key, index, draws++) >> 12U;
    return std::ldexp(std::ldexp(high, 32) + random_bits(key, index, draws++) + 0.5, -52);
  }
  double normal() {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(2 * M_PI * uniform());
  }
};

std::int32_t sample_integer(ElementStream stream, std::int32_t low, std::int32_t high) {
  const std::int64_t count = std::int64_t{high} - low;
  const auto offset = static_cast<std::int64_t>(stream.uniform() * static_cast<double>(count));
  return static_cast<std::int32_t>(low + std::min(offset, count - 1));
}

/// Marsaglia and Tsang's method. A shape below 1 is drawn as one above, and then scaled down.
float sample_gamma(ElementStream stream, float alpha, float scale) {
  const double boost = alpha < 1 ? std::pow(stream.uniform(), 1.0 / alpha) : 1;
  const double d = alpha + (alpha < 1 ? 1 : 0) - 1.0 / 3;
  while (true) {
    const double x = stream.normal(), v = std::pow(1 + x / std::sqrt(9 * d), 3);
    if (v > 0 && std::log(stream.uniform()) < x * x / 2 + d * (1 - v + std::log(v)))
      return static_cast<float>(d * v * boost * scale);
  }
}

/// Draws on the host, from a distribution with two parameters that float32 arithmetic on Random cannot give.
template <class T, T (*sample)(ElementStream, T, T)>
Tensor draw_on_host(const Check& check, const Shape& shape, T first, T second, Seed seed) {
  require_sizes(check, shape);
  const auto run = [](std::span<const ArrayView> inputs, const TensorType& type, void* output) {
    const T* parameters = inputs[1].as<T>();
    for (std::int64_t i = 0, count = type.elements(); i < count; ++i)
      static_cast<T*>(output)[i] =
          sample({inputs[0].as<std::uint32_t>(), static_cast<std::uint32_t>(i)}, parameters[0], parameters[1]);
  };
  static const auto kernel = std::make_shared<const HostKernel>(HostKernel{std::string(check.subject), run});
  return record({Prim::Host, {shape, dtype_of<T>}, HostAttrs{kernel}}, {key_for(seed), tensor({first, second})});
}

}  // namespace

Tensor random_uniform(const Shape& shape, double min, double max, Seed seed) {
  const Tensor unit = draw_standard({"random_uniform"}, Distribution::Uniform, shape, seed);
  const Tensor values = stretch(unit, max - min, min);
  const auto low = static_cast<float>(min), high = static_cast<float>(max);
  // Adding the offset can round up to the end of the range.
  return low != 0 && low < high ? clip_by_value(values, low, std::nextafter(high, low)) : values;
}

Tensor random_uniform_int(const Shape& shape, std::int32_t min, std::int32_t max, Seed seed) {
  const Check check{"random_uniform_int"};
  check(min < max, "min {} must be below max {}", min, max);
  return draw_on_host<std::int32_t, sample_integer>(check, shape, min, max, seed);
}

Tensor random_normal(const Shape& shape, double mean, double stddev, Seed seed) {
  return stretch(draw_standard({"random_normal"}, Distribution::Normal, shape, seed), stddev, mean);
}

Tensor truncated_normal(const Shape& shape, double mean, double stddev, Seed seed) {
  return stretch(draw_standard({"truncated_normal"}, Distribution::TruncatedNormal, shape, seed), stddev, mean);
}

Tensor random_gamma(const Shape& shape, double alpha, double beta, Seed seed) {
  const Check check{"random_gamma"};
  const auto form = static_cast<float>(alpha), scale = static_cast<float>(beta);
  check(form > 0 && scale > 0 && std::isfinite(form), "alpha {} and beta {} must be positive and finite", alpha, beta);
  return draw_on_host<float, sample_gamma>(check, shape, form, scale, seed);
}

Tensor multinomial(const Tensor& logits, std::int64_t samples, Seed seed, bool normalized) {
  const Check check{"multinomial"};
  check((logits.rank() == 1 || logits.rank() == 2) && logits.dim(-1) > 0,
        "logits must be [classes] or [batch, classes], got {}", logits.shape());
  const Tensor cumulative = cumsum(normalized ? as_float(check, logits) : softmax(logits), -1);
  const std::int64_t last = logits.dim(-1) - 1;
  const Tensor draws = draw_standard(check, Distribution::Uniform, logits.shape().with(-1, samples), seed);
  return minimum(upper_bound(cumulative, draws * slice_axis(cumulative, -1, last)), last);
}

Tensor random_shuffle(const Tensor& x, Seed seed) {
  if (x.rank() == 0) return x;
  return gather(x, argsort(random_uniform_int({x.dim(0)}, INT32_MIN, INT32_MAX, seed)), 0, 0, OutOfRange::Zero);
}

Tensor dropout(const Tensor& x, double rate, const std::optional<Shape>& noise_shape, Seed seed) {
  const Check check{"dropout"};
  check(is_floating(x.dtype()), "x must be floats, got {}", x.dtype());
  check(rate >= 0 && rate < 1, "rate must be in [0, 1), got {}", rate);
  if (rate == 0) return x;
  Shape shape = noise_shape.value_or(x.shape());
  check(shape.rank() <= x.rank(), "noise shape {} has more axes than x {}", shape, x.shape());
  for (int back = 1; back <= shape.rank(); ++back)
    if (shape.dim(-back) == -1) shape[shape.rank() - back] = x.dim(-back);
  check(check.broadcast(shape, x.shape()) == x.shape(), "noise shape {} is larger than x {}", shape, x.shape());
  return x * where(draw_standard(check, Distribution::Uniform, shape, seed) >= rate, scalar(1 / (1 - rate), x.dtype()),
                   0.0F);
}

}  // namespace weft
