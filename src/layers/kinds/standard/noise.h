// The random values of layers.
#pragma once

#include <optional>

#include "core/primitive.h"
#include "layers/kinds/standard/common.h"

namespace weft::layer_impl {

/// What one call of a layer draws from.
class Noise {
 public:
  /// In [0, 1).
  Tensor uniform(const Shape& shape);
  Tensor normal(const Shape& shape);
  /// `x`, with each element dropped at `rate`. The draws have `noise_shape`, where -1 stands for the size in `x`.
  Tensor dropout(const Tensor& x, double rate, const std::optional<Shape>& noise_shape = {});

 private:
  friend class NoiseSource;
  Tensor draw(Distribution distribution, const Shape& shape);

  std::uint64_t seed_ = 0;
  /// The number of the call. Undefined for the global stream.
  Tensor call_;
};

/// The global stream, or with the option "seed" one of the layer's own. Layers with equal seeds then draw equal values
/// in their first calls, in their second calls and so on, as Keras's do.
class NoiseSource {
 public:
  NoiseSource() = default;
  NoiseSource(LayerSetup& setup, const ConfigReader& config);
  Noise next(const LayerCall& call) const;

 private:
  std::uint64_t seed_ = 0;
  Variable calls_;
};

using RandomTransform = std::function<Tensor(const Tensor& x, Noise& noise)>;
/// A layer that passes its input on, unless it is `active` and in training.
LayerFunction training_only(LayerSetup& setup, bool active, RandomTransform transform);

}  // namespace weft::layer_impl
