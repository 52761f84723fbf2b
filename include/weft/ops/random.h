// Random tensors. With a seed, an op always gives the same values; without one, it draws from the global stream.
#pragma once

#include <cstdint>
#include <optional>

#include "weft/tensor.h"

namespace weft {

using Seed = std::optional<std::uint64_t>;

/// In [min, max).
Tensor random_uniform(const Shape& shape, double min = 0, double max = 1, Seed seed = {});
/// int32, in [min, max).
Tensor random_uniform_int(const Shape& shape, std::int32_t min, std::int32_t max, Seed seed = {});
Tensor random_normal(const Shape& shape, double mean = 0, double stddev = 1, Seed seed = {});
/// Normal, without the values that lie more than two deviations from the mean.
Tensor truncated_normal(const Shape& shape, double mean = 0, double stddev = 1, Seed seed = {});
/// Gamma, with shape `alpha` and scale `beta`: the mean is `alpha * beta`.
Tensor random_gamma(const Shape& shape, double alpha, double beta = 1, Seed seed = {});
/// Draws class numbers from `logits` [classes] or [batch, classes], which are probabilities if `normalized`.
Tensor multinomial(const Tensor& logits, std::int64_t samples, Seed seed = {}, bool normalized = false);
/// Permutes the first axis.
Tensor random_shuffle(const Tensor& x, Seed seed = {});
/// Zeroes each element with probability `rate`, and scales the rest to keep the mean. The mask has `noise_shape`,
/// where -1 stands for the size in `x`, and broadcasts.
Tensor dropout(const Tensor& x, double rate, const std::optional<Shape>& noise_shape = {}, Seed seed = {});

}  // namespace weft
