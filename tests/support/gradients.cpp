#include <algorithm>
#include <cmath>

#include "support/harness.h"
#include "weft/autodiff.h"

namespace weft::test {
namespace {

/// Larger inputs are checked at this many places, spread evenly.
constexpr std::int64_t kMostProbes = 24;

/// The central difference of `sum(function(inputs) * weights)` along one element.
double slope_along(const std::function<Tensor(Inputs)>& function, Tensors inputs, std::size_t input,
                   std::int64_t element, const Tensor& weights, float step) {
  std::vector<float> values = inputs[input].to_vector();
  const float above = values[element] + step;
  const float below = values[element] - step;
  const auto value_at = [&](float position) {
    values[element] = position;
    inputs[input] = tensor(values, inputs[input].shape());
    return function(inputs).to_vector();
  };
  const std::vector<float> high = value_at(above);
  const std::vector<float> low = value_at(below);
  const std::span<const float> weight = weights.data();
  double change = 0;
  for (std::size_t i = 0; i < weight.size(); ++i) change += (static_cast<double>(high[i]) - low[i]) * weight[i];
  return change / (above - below);
}

}  // namespace

void expect_gradients(const std::function<Tensor(Inputs)>& function, Inputs inputs, double tolerance) {
  std::vector<std::size_t> positions;
  Tensors floats;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].dtype() != DType::Float32) continue;
    positions.push_back(i);
    floats.push_back(inputs[i]);
  }
  const auto of_floats = [&](Inputs xs) {
    Tensors all = inputs;
    for (std::size_t i = 0; i < xs.size(); ++i) all[positions[i]] = xs[i];
    return function(all);
  };
  // Unequal weights expose a gradient that lands in the wrong place.
  const Tensor weights = random_tensor(function(inputs).shape(), 977, 0.5f, 1.5f);
  const Tensors gradients = differentiate(of_floats, floats, weights).grads;

  for (std::size_t i = 0; i < floats.size(); ++i) {
    ASSERT_EQ(gradients[i].shape(), floats[i].shape()) << "gradient of input " << positions[i];
    const std::span<const float> analytic = gradients[i].data();
    const std::int64_t probes = std::min(floats[i].size(), kMostProbes);
    for (std::int64_t probe = 0; probe < probes; ++probe) {
      const std::int64_t element = probe * (floats[i].size() - 1) / std::max<std::int64_t>(probes - 1, 1);
      // A long step drowns rounding errors, and a short one stays clear of a nearby kink.
      double numeric = 0;
      bool agrees = false;
      for (const float step : {1.0f / 256, 1.0f / 4096}) {
        numeric = slope_along(of_floats, floats, i, element, weights, step);
        agrees = std::abs(analytic[element] - numeric) <= tolerance * std::max(1.0, std::abs(numeric));
        if (agrees) break;
      }
      ASSERT_TRUE(agrees) << "the gradient of input " << positions[i] << " at element " << element << " is "
                          << analytic[element] << ", but central differences give " << numeric;
    }
  }
}

}  // namespace weft::test
