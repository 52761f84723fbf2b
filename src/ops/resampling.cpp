#include "ops/resampling.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "ops/arguments.h"
#include "weft/ops/creation.h"
#include "weft/ops/indexing.h"
#include "weft/ops/linalg.h"
#include "weft/ops/math.h"
#include "weft/ops/shape.h"

namespace weft::image {
namespace {

struct KernelShape {
  double radius;
  /// Takes a distance, which is not negative.
  double (*weight)(double);
};

template <int Radius>
double lanczos_weight(double x) {
  if (x <= 1e-3 || x > Radius) return x > Radius ? 0 : 1;
  const double angle = std::numbers::pi * x;
  return Radius * std::sin(angle) * std::sin(angle / Radius) / (angle * angle);
}

double keys_cubic_weight(double x) {
  if (x >= 2) return 0;
  return x >= 1 ? ((2.5 - x / 2) * x - 4) * x + 2 : (1.5 * x - 2.5) * x * x + 1;
}

double mitchell_cubic_weight(double x) {
  if (x >= 2) return 0;
  return (x >= 1 ? ((36 - 7 * x) * x - 60) * x + 32 : (21 * x - 36) * x * x + 16) / 18;
}

KernelShape shape_of_kernel(SamplingKernel kernel) {
  switch (kernel) {
    case SamplingKernel::Lanczos1:
      return {1, lanczos_weight<1>};
    case SamplingKernel::Lanczos3:
      return {3, lanczos_weight<3>};
    case SamplingKernel::Lanczos5:
      return {5, lanczos_weight<5>};
    case SamplingKernel::Gaussian:
      return {1.5, [](double x) { return x < 1.5 ? std::exp(-2 * x * x) : 0; }};
    case SamplingKernel::Box:
      return {1, [](double x) { return x < 0.5 ? 1 : x == 0.5 ? 0.5 : 0; }};
    case SamplingKernel::Triangle:
      return {1, [](double x) { return std::max(1 - x, 0.0); }};
    case SamplingKernel::KeysCubic:
      return {2, keys_cubic_weight};
    case SamplingKernel::MitchellCubic:
      break;
  }
  return {2, mitchell_cubic_weight};
}

/// For each output position along one axis, the inputs that it reads, padded with -1, and their weights.
struct Spans {
  std::int64_t width;
  std::vector<std::int32_t> sources;
  std::vector<float> weights;
};

Spans sampling_spans(const KernelShape& kernel, bool antialias, std::int64_t inputs, std::int64_t outputs, float scale,
                     float shift) {
  if (!(scale > 0) || !std::isfinite(1 / scale + scale + shift))
    fail("the scale {} or the translation {} is not valid", scale, shift);
  const float step = 1 / scale;
  const float stretch = antialias ? std::max(step, 1.0F) : 1, reach = static_cast<float>(kernel.radius) * stretch;
  const auto width = static_cast<std::int64_t>(std::min(2.0 * std::ceil(reach) + 2, static_cast<double>(inputs)));
  require_within_limit({outputs, width}, DType::Float32);
  Spans spans{width, std::vector<std::int32_t>(outputs * width, -1), std::vector<float>(outputs * width)};
  for (std::int64_t output = 0; output < outputs && inputs > 0; ++output) {
    const float centre = (static_cast<float>(output) + 0.5F) * step - step * shift;
    if (!(centre >= 0 && centre <= static_cast<float>(inputs))) continue;
    const auto inside = [&](double at) {
      return static_cast<std::int64_t>(std::clamp(at, 0.0, static_cast<double>(inputs - 1)));
    };
    const std::int64_t first = inside(std::ceil(centre - reach - 0.5F));
    const std::int64_t count = std::min(inside(std::floor(centre + reach - 0.5F)) + 1 - first, width);
    float* row = &spans.weights[output * width];
    float total = 0;
    for (std::int64_t i = 0; i < count; ++i) {
      spans.sources[output * width + i] = static_cast<std::int32_t>(first + i);
      total += row[i] =
          static_cast<float>(kernel.weight(std::abs((static_cast<float>(first + i) + 0.5F - centre) * (1 / stretch))));
    }
    for (std::int64_t i = 0; i < count && total != 0; ++i) row[i] /= total;
  }
  return spans;
}

/// Along axis 1. A product with one matrix would be simpler, but would spread a NaN over its whole column.
Tensor resampled_rows(const Tensor& x, const Spans& spans, std::int64_t outputs) {
  const Tensor sources = tensor(spans.sources, {outputs, spans.width});
  const Tensor weights = tensor(spans.weights, {outputs, 1, spans.width});
  const Tensor rows = reshape(x, {x.dim(0), x.dim(1), x.dim(2) * x.dim(3)});
  // A few taps at a time, so that what is gathered is no larger than the input or the result.
  const std::int64_t most = std::max<std::int64_t>(x.dim(1) / std::max<std::int64_t>(outputs, 1), 1);
  Tensor total = zeros({x.dim(0), outputs, 1, rows.dim(2)});
  for (std::int64_t first = 0; first < spans.width; first += most) {
    const std::int64_t count = std::min(most, spans.width - first);
    const Tensor taps = gather(rows, slice_axis(sources, 1, first, count), 1, 0, OutOfRange::Zero);
    const Tensor shares = slice_axis(weights, 2, first, count);
    total += count == 1 ? shares * taps : matmul(shares, taps);
  }
  return reshape(total, x.shape().with(1, outputs));
}

}  // namespace

Tensor scale_and_translate(const Tensor& images, const Ints& size, std::span<const float> scale,
                           std::span<const float> shift, SamplingKernel kernel, bool antialias) {
  require_sizes({"scale_and_translate"}, size);
  Tensor x = images;
  for (const int axis : {0, 1}) {
    const Spans spans =
        sampling_spans(shape_of_kernel(kernel), antialias, x.dim(1), size[axis], scale[axis], shift[axis]);
    x = swap_axes(resampled_rows(x, spans, size[axis]), 1, 2);
  }
  return x;
}

}  // namespace weft::image
