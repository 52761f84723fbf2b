// Layers that disturb their input in training. They draw from the global stream, and ignore a "seed".
#include <cmath>

#include "layers/kinds/common.h"
#include "weft/ops/logic.h"
#include "weft/ops/random.h"

namespace weft::layer_impl {
namespace {

LayerFunction define_dropout(LayerSetup& setup, int) {
  const float rate = rate_option(setup.config(), "rate", true);
  std::optional<Shape> noise_shape;
  if (!setup.config()["noise_shape"].is_null()) noise_shape = setup.config().get_ints("noise_shape");
  return training_only(setup, rate > 0,
                       [=](const Tensor& x) { return rate == 1 ? x * 0.0F : dropout(x, rate, noise_shape); });
}

LayerFunction define_spatial_dropout(LayerSetup& setup, int rank) {
  const float rate = rate_option(setup.config(), "rate");
  const Ints axes = {0, is_channels_first(setup.config()) ? 1 : rank + 1};
  return training_only(setup, rate > 0, [=](const Tensor& x) {
    require(x.rank() == rank + 2, "it takes an input of rank {}, but got the shape {}", rank + 2, x.shape());
    return dropout(x, rate, kept_shape(x.shape(), axes));
  });
}

// ConvNeXt's dropout of whole samples.
LayerFunction define_stochastic_depth(LayerSetup& setup, int) {
  const float rate = rate_option(setup.config(), "drop_path_rate");
  return training_only(setup, rate > 0, [=](const Tensor& x) {
    return dropout(x, rate, kept_shape(x.shape(), sorted_axes(0, x.rank())));
  });
}

// Sets dropped units to SELU's lower bound, and then restores the mean and the variance.
LayerFunction define_alpha_dropout(LayerSetup& setup, int) {
  const float rate = rate_option(setup.config(), "rate");
  constexpr float kFloor = -1.7580993408473766F;
  const float scale = 1 / std::sqrt((1 - rate) * (1 + rate * kFloor * kFloor));
  return training_only(setup, rate > 0, [=](const Tensor& x) {
    return where(random_uniform(x.shape()) >= rate, x, kFloor) * scale - scale * kFloor * rate;
  });
}

LayerFunction define_gaussian_dropout(LayerSetup& setup, int) {
  const float rate = rate_option(setup.config(), "rate");
  return training_only(setup, rate > 0,
                       [=](const Tensor& x) { return x * random_normal(x.shape(), 1, std::sqrt(rate / (1 - rate))); });
}

LayerFunction define_gaussian_noise(LayerSetup& setup, int) {
  const float stddev = float_option(setup.config(), "stddev", 0);
  return training_only(setup, stddev > 0, [=](const Tensor& x) { return x + random_normal(x.shape(), 0, stddev); });
}

}  // namespace

LayerFunction training_only(LayerSetup& setup, bool active, TensorMap disturb) {
  setup.keep_mask();
  return [active, disturb = std::move(disturb)](LayerCall& call) {
    return Tensors{active && call.training ? disturb(float_input(call)) : call.input()};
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
