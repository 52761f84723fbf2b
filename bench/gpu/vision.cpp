// MobileNetV2 and InceptionV3 for 1,000 classes, with torchvision's layer sizes and padding, and random weights.
#include <cmath>

#include "workloads.h"

namespace bench {
namespace {

using weft::Tensor;

/// Weights are made while the model is traced, and are constants of its plan.
Tensor weights(const weft::Shape& shape, double mean, double deviation) {
  static std::uint64_t seed = 0;
  return weft::random_normal(shape, mean, deviation, ++seed);
}

Tensor normalized(const Tensor& x) {
  const weft::Shape shape{x.dim(-1)};
  return weft::batch_norm(x, weights(shape, 0, 0.1), weights(shape, 1, 0.01), weights(shape, 0, 0.1),
                          weights(shape, 1, 0.01));
}

struct Kernel {
  std::int64_t height = 1, width = height;
  std::int64_t stride = 1;
  bool padded = true;
};

Tensor convolved(const Tensor& x, std::int64_t outputs, Kernel kernel = {}, std::int64_t groups = 1) {
  const weft::Shape filter{kernel.height, kernel.width, x.dim(-1) / groups, outputs};
  const std::int64_t rows = kernel.padded ? kernel.height / 2 : 0;
  const std::int64_t columns = kernel.padded ? kernel.width / 2 : 0;
  const double deviation = std::sqrt(2.0 / static_cast<double>(filter.drop_last(1).elements()));
  return normalized(
      weft::conv2d(x, weights(filter, 0, deviation),
                   {.strides = kernel.stride, .padding = weft::Paddings{{rows, rows}, {columns, columns}}}));
}

Tensor classes(const Tensor& x) {
  return weft::matmul(weft::mean(x, {1, 2}), weights({x.dim(-1), 1000}, 0, 0.01)) + weights({1000}, 0, 0.01);
}

Tensor mobilenet(const Tensor& images) {
  struct Stage {
    std::int64_t expansion, channels, blocks, stride;
  };
  constexpr Stage kStages[] = {{1, 16, 1, 1}, {6, 24, 2, 2},  {6, 32, 3, 2}, {6, 64, 4, 2},
                               {6, 96, 3, 1}, {6, 160, 3, 2}, {6, 320, 1, 1}};
  Tensor x = weft::relu6(convolved(images, 32, {3, 3, 2}));
  for (const Stage& stage : kStages) {
    for (std::int64_t block = 0; block < stage.blocks; ++block) {
      Tensor y = stage.expansion > 1 ? weft::relu6(convolved(x, x.dim(-1) * stage.expansion)) : x;
      y = weft::relu6(convolved(y, y.dim(-1), {3, 3, block == 0 ? stage.stride : 1}, y.dim(-1)));
      y = convolved(y, stage.channels);
      x = block > 0 ? x + y : y;
    }
  }
  return classes(weft::relu6(convolved(x, 1280)));
}

struct Unit {
  std::int64_t outputs;
  Kernel kernel = {};
};

Tensor tower(Tensor x, std::initializer_list<Unit> units) {
  for (const Unit& unit : units) x = weft::relu(convolved(x, unit.outputs, unit.kernel));
  return x;
}

Tensor inception(const Tensor& images) {
  constexpr Kernel kHalve{3, 3, 2, false};
  constexpr Kernel kValid{3, 3, 1, false};
  constexpr Kernel kRow{1, 7};
  constexpr Kernel kColumn{7, 1};
  const auto shrunk = [](const Tensor& x) { return weft::max_pool(x, {3, 2}); };
  const auto blurred = [](const Tensor& x) { return weft::avg_pool(x, {3, 1, weft::Padding::Same}); };
  const auto join = [](const weft::Tensors& branches) { return weft::concat(branches, 3); };
  const auto forked = [&](const Tensor& x) { return join({tower(x, {{384, {1, 3}}}), tower(x, {{384, {3, 1}}})}); };
  Tensor x = shrunk(tower(images, {{32, kHalve}, {32, kValid}, {64, {3}}}));
  x = shrunk(tower(x, {{80}, {192, kValid}}));
  for (const std::int64_t pooled : {32, 64, 64}) {
    x = join({tower(x, {{64}}), tower(x, {{48}, {64, {5}}}), tower(x, {{64}, {96, {3}}, {96, {3}}}),
              tower(blurred(x), {{pooled}})});
  }
  x = join({tower(x, {{384, kHalve}}), tower(x, {{64}, {96, {3}}, {96, kHalve}}), shrunk(x)});
  for (const std::int64_t c : {128, 160, 160, 192}) {
    x = join({tower(x, {{192}}), tower(x, {{c}, {c, kRow}, {192, kColumn}}),
              tower(x, {{c}, {c, kColumn}, {c, kRow}, {c, kColumn}, {192, kRow}}), tower(blurred(x), {{192}})});
  }
  x = join(
      {tower(x, {{192}, {320, kHalve}}), tower(x, {{192}, {192, kRow}, {192, kColumn}, {192, kHalve}}), shrunk(x)});
  for (int block = 0; block < 2; ++block) {
    x = join({tower(x, {{320}}), forked(tower(x, {{384}})), forked(tower(x, {{448}, {384, {3}}})),
              tower(blurred(x), {{192}})});
  }
  return classes(x);
}

Workload inference(Tensor (*model)(const Tensor&), std::int64_t batch, std::int64_t side) {
  return {weft::CompiledFunction([model](const weft::Tensors& in) { return weft::Tensors{model(in[0])}; }),
          {weft::random_uniform({batch, side, side, 3})}};
}

}  // namespace

Workload mobilenet_v2(std::int64_t batch) { return inference(mobilenet, batch, 224); }
Workload inception_v3(std::int64_t batch) { return inference(inception, batch, 299); }

}  // namespace bench
