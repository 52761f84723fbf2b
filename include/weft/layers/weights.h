// Initializers, regularizers and constraints for a layer's weights.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "weft/json.h"
#include "weft/tensor.h"

namespace weft {

/// Gives a weight its first value. The default stands for the layer's own choice.
struct Initializer {
  Initializer() = default;
  /// A class with its defaults, such as "zeros", "glorot_uniform" or "heNormal".
  Initializer(std::string_view name) : config(name) {}
  Initializer(const char* name) : config(name) {}
  /// `{"class_name": ..., "config": ...}`, as in a saved model.
  static Initializer from_json(Json config);

  /// Without a seed of its own, it draws from the global stream.
  Tensor operator()(const Shape& shape) const;

  Json config;
};

/// Adds `l1 * sum(|x|) + l2 * sum(x * x)` to the loss.
struct Regularizer {
  float l1 = 0;
  float l2 = 0;

  bool defined() const { return l1 != 0 || l2 != 0; }
  Tensor operator()(const Tensor& x) const;
};

/// Projects a weight after each optimizer step. The default leaves it alone.
struct Constraint {
  bool defined() const { return !config.is_null(); }
  Tensor operator()(const Tensor& weight) const;

  /// `{"class_name": ..., "config": ...}`, as in a saved model.
  Json config = {};
};

struct WeightOptions {
  Initializer initializer = {};
  Regularizer regularizer = {};
  Constraint constraint = {};
};

namespace initializers {

struct NormalOptions {
  float mean = 0;
  float stddev = 0.05F;
  std::optional<std::uint64_t> seed = {};
};

struct UniformOptions {
  float min = -0.05F;
  float max = 0.05F;
  std::optional<std::uint64_t> seed = {};
};

enum class Fan : std::uint8_t { In, Out, Average };

struct VarianceScalingOptions {
  float scale = 1;
  Fan mode = Fan::In;
  /// False draws from a truncated normal distribution.
  bool uniform = false;
  std::optional<std::uint64_t> seed = {};
};

Initializer constant(float value);
Initializer random_normal(const NormalOptions& options = {});
Initializer truncated_normal(const NormalOptions& options = {});
Initializer random_uniform(const UniformOptions& options = {});
/// Values of variance `scale / fan`. The Glorot, He and LeCun initializers are cases of it.
Initializer variance_scaling(const VarianceScalingOptions& options = {});
Initializer orthogonal(float gain = 1, std::optional<std::uint64_t> seed = {});
Initializer identity(float gain = 1);

}  // namespace initializers

namespace constraints {

// A norm is the Euclidean one, over `axes`.
Constraint max_norm(float max = 2, const Ints& axes = 0);
/// Moves each norm by `rate` of its way into [min, max].
Constraint min_max_norm(float min = 0, float max = 1, float rate = 1, const Ints& axes = 0);
Constraint unit_norm(const Ints& axes = 0);
Constraint non_neg();

}  // namespace constraints
}  // namespace weft
