#include "converter/comparison.h"

#include "converter/builder.h"
#include "core/check.h"
#include "core/text.h"
#include "engine/variable_state.h"
#include "weft/engine.h"
#include "weft/ops.h"

namespace weft::converter {
namespace {

Tensor test_input(const TensorType& type, std::uint64_t seed) {
  if (type.dtype == DType::String) return broadcast_to(tensor({std::string("The cat, 1")}, Shape{}), type.shape);
  // 0 and 1 are valid as indices, tokens, masks and pixels alike.
  const Tensor values = random_uniform(type.shape, 0, 1, seed);
  return cast(is_floating(type.dtype) ? values : values > 0.5F, type.dtype);
}

/// Rounding may move a value across a threshold, so a few are let pass.
bool are_close(const Tensor& expected, const Tensor& actual) {
  if (expected.dtype() == DType::String) return expected.to_vector<std::string>() == actual.to_vector<std::string>();
  if (expected.size() == 0) return true;
  constexpr float kTolerance = 2e-3F, kShareOfOutliers = 0.02F;
  const Tensor a = cast(expected, DType::Float32), b = cast(actual, DType::Float32);
  const Tensor scale = max(where(is_finite(a), abs(a), 0.0F)) + 1e-3F;
  const Tensor agrees = logical_or(logical_or(abs(a - b) <= scale * kTolerance, equal(a, b)), is_nan(a));
  return mean(cast(agrees, DType::Float32)).item<float>() >= 1 - kShareOfOutliers;
}

}  // namespace

std::string difference(const CompiledFunction::Body& function, const GraphModel& converted, const Sample& sample,
                       bool is_random) {
  Tensors inputs, narrow, expected;
  const std::string shapes = join_each(sample, [](const TensorType& type) { return fmt::format("{}", type.shape); });
  for (const TensorType& type : sample) {
    inputs.push_back(test_input(type, inputs.size() + 1));
    narrow.push_back(cast(inputs.back(), tfjs_dtype(type.dtype)));
  }
  try {
    // What the function assigns, such as the statistics of a batch, is dropped.
    const AssignmentBatch never_committed;
    expected = function(inputs);
    evaluate(expected);
  } catch (const Error&) {
    return {};  // The sample is no valid input.
  }
  try {
    const Tensors actual = converted.predict(narrow);
    for (std::size_t i = 0; i < actual.size(); ++i) {
      if (actual[i].shape() != expected[i].shape())
        return fmt::format("for inputs of shape {}, the graph would give output {} another shape", shapes, i);
      if (is_random || are_close(expected[i], actual[i])) continue;
      const std::string text =
          fmt::format("for inputs of shape {}, the graph would give other values for output {}", shapes, i);
      if (actual[i].dtype() == DType::String) return text;
      const Tensor a = cast(expected[i], DType::Float32), change = abs(cast(actual[i], DType::Float32) - a);
      return fmt::format("{}, by up to {:.3g} among values up to {:.3g}", text, max(change).item(), max(abs(a)).item());
    }
  } catch (const Error& error) {
    return fmt::format("for inputs of shape {}, the graph would fail: {}", shapes, error.what());
  }
  return {};
}

}  // namespace weft::converter
