// Layers that add noise to their input in training.
#include "layers/kinds/standard/noise.h"

#include <cmath>

#include "engine/record.h"
#include "weft/distributed.h"
#include "weft/ops/logic.h"

namespace weft::layer_impl {
namespace {

LayerFunction noise_layer(LayerSetup& setup, bool active, RandomTransform transform) {
  setup.keep_mask();
  return training_only(setup, active, std::move(transform));
}

std::optional<Shape> noise_shape_option(const ConfigReader& config) {
  return config["noise_shape"].is_null() ? std::optional<Shape>() : config.get_ints("noise_shape");
}

Shape shape_of_draws(const Tensor& x, const std::optional<Shape>& noise_shape) {
  Shape shape = noise_shape.value_or(x.shape());
  for (int back = 1; back <= std::min(shape.rank(), x.rank()); ++back) {
    if (shape.dim(-back) == -1) shape = shape.with(-back, x.dim(-back));
  }
  require(require.broadcast(shape, x.shape()) == x.shape(), "noise_shape {} is larger than the input {}", shape,
          x.shape());
  return shape;
}

LayerFunction define_dropout(LayerSetup& setup, int) {
  const float rate = rate_option(options_of(setup), "rate", true);
  return noise_layer(setup, rate > 0,
                     [=, shape = noise_shape_option(options_of(setup))](const Tensor& x, Noise& noise) {
                       return rate == 1 ? x * 0.0F : noise.dropout(x, rate, shape);
                     });
}

LayerFunction define_spatial_dropout(LayerSetup& setup, int rank) {
  const float rate = rate_option(options_of(setup), "rate");
  const Ints axes = {0, is_channels_first(options_of(setup)) ? 1 : rank + 1};
  options_of(setup).ignore("noise_shape");  // Keras writes the one that follows from the class.
  return noise_layer(setup, rate > 0, [=](const Tensor& x, Noise& noise) {
    require(x.rank() == rank + 2, "it takes an input of rank {}, but got the shape {}", rank + 2, x.shape());
    return noise.dropout(x, rate, kept_shape(x.shape(), axes));
  });
}

// ConvNeXt's dropout of whole samples.
LayerFunction define_stochastic_depth(LayerSetup& setup, int) {
  const float rate = rate_option(options_of(setup), "drop_path_rate");
  return training_only(setup, rate > 0, [=](const Tensor& x, Noise& noise) {
    return noise.dropout(x, rate, kept_shape(x.shape(), sorted_axes(0, x.rank())));
  });
}

// Sets dropped units to SELU's lower bound, and then restores the mean and the variance.
LayerFunction define_alpha_dropout(LayerSetup& setup, int) {
  const float rate = rate_option(options_of(setup), "rate");
  constexpr float kFloor = -1.7580993408473766F;
  const float scale = 1 / std::sqrt((1 - rate) * (1 + rate * kFloor * kFloor));
  return noise_layer(
      setup, rate > 0, [=, shape = noise_shape_option(options_of(setup))](const Tensor& x, Noise& noise) {
        return where(noise.uniform(shape_of_draws(x, shape)) >= rate, x, kFloor) * scale - scale * kFloor * rate;
      });
}

LayerFunction define_gaussian_dropout(LayerSetup& setup, int) {
  const float rate = rate_option(options_of(setup), "rate");
  return noise_layer(setup, rate > 0, [=](const Tensor& x, Noise& noise) {
    return x * (noise.normal(x.shape()) * std::sqrt(rate / (1 - rate)) + 1.0F);
  });
}

LayerFunction define_gaussian_noise(LayerSetup& setup, int) {
  const float stddev = float_option(options_of(setup), "stddev", 0);
  return noise_layer(setup, stddev > 0,
                     [=](const Tensor& x, Noise& noise) { return x + noise.normal(x.shape()) * stddev; });
}

}  // namespace

Tensor Noise::draw(Distribution distribution, const Shape& shape) {
  // Any odd increment keeps the draws of one call apart, and those of neighbouring seeds.
  constexpr std::uint64_t kSeedIncrement = 0x9e3779b97f4a7c15;
  const Tensor key = call_.defined() ? bitwise_xor(random_key(seed_ += kSeedIncrement), call_) : next_random_key();
  return record({Prim::Random, {shape}, RandomAttrs{distribution}}, {key});
}

Tensor Noise::uniform(const Shape& shape) { return draw(Distribution::Uniform, shape); }
Tensor Noise::normal(const Shape& shape) { return draw(Distribution::Normal, shape); }

Tensor Noise::dropout(const Tensor& x, double rate, const std::optional<Shape>& noise_shape) {
  return x * where(uniform(shape_of_draws(x, noise_shape)) >= rate, 1 / (1 - rate), 0.0F);
}

NoiseSource::NoiseSource(LayerSetup& setup, const ConfigReader& config) {
  if (config["seed"].is_null()) return;
  // Each rank has other samples, which must not get the same noise.
  seed_ = static_cast<std::uint64_t>(config.get_int("seed")) + (static_cast<std::uint64_t>(distributed::rank()) << 32U);
  calls_ = Variable(0, {.trainable = false});
  Layer::State::of(setup).draw_counts.push_back(calls_);
}

Noise NoiseSource::next(const LayerCall& call) const {
  Noise noise;
  if (!calls_.defined() || !call.training || call.shapes_only) return noise;
  noise.seed_ = seed_;
  noise.call_ = calls_.value();
  calls_.assign(noise.call_ + 1);
  return noise;
}

LayerFunction training_only(LayerSetup& setup, bool active, RandomTransform transform) {
  return [active, transform = std::move(transform),
          source = NoiseSource(setup, options_of(setup))](LayerCall& call) -> Tensors {
    if (!active || !call.training) return {call.input()};
    Noise noise = source.next(call);
    return {transform(float_input(call), noise)};
  };
}

std::span<const LayerClass> noise_classes() {
  static constexpr LayerClass kClasses[] = {
      {"Dropout", define_dropout},
      {"SpatialDropout1D", define_spatial_dropout, 1},
      {"SpatialDropout2D", define_spatial_dropout, 2},
      {"SpatialDropout3D", define_spatial_dropout, 3},
      {"StochasticDepth", define_stochastic_depth},
      {"AlphaDropout", define_alpha_dropout},
      {"GaussianDropout", define_gaussian_dropout},
      {"GaussianNoise", define_gaussian_noise},
  };
  return kClasses;
}

}  // namespace weft::layer_impl
