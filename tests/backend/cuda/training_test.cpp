// Whole training runs. These need a GPU, and are skipped without one.
#include "../../../examples/transformer.h"
#include "backend/cuda/device_access.h"
#include "backend/cuda/on_gpu.h"
#include "engine/record.h"
#include "support/harness.h"

namespace weft::test {
namespace {

using TrainingOnGpu = OnGpu;

// The mean loss of each ten steps. `make_loss` makes a model, and gives its loss as a function of the step's number.
template <class MakeLoss>
std::vector<float> loss_curve(Precision precision, int steps, MakeLoss make_loss) {
  set_flags({.precision = precision});
  set_seed(1);
  const auto loss = make_loss();
  const train::Optimizer adam = train::adam({.learning_rate = 5e-4F});
  const auto step =
      compile([&](const Tensor& x, const Tensor& y) { return adam.minimize([&] { return loss(x, y); }); });
  std::vector<float> curve(steps / 10);
  for (int done = 0; done < steps; ++done) {
    const auto [x, y] = loss.batch(done + 1);
    curve[done / 10] += step(x, y).template item<float>() / 10;
  }
  return curve;
}

template <class MakeLoss>
void expect_bf16_to_follow_float32(int steps, MakeLoss make_loss) {
  const std::vector<float> exact = loss_curve(Precision::Float32, steps, make_loss);
  const std::vector<float> mixed = loss_curve(Precision::Bf16, steps, make_loss);
  EXPECT_LT(exact.back(), 0.7 * exact.front());
  EXPECT_NE(mixed, exact);
  EXPECT_EQ(mixed, loss_curve(Precision::Bf16, steps, make_loss));
  for (std::size_t i = 0; i < exact.size(); ++i)
    EXPECT_NEAR(mixed[i], exact[i], 0.02 * exact[i]) << "from step " << 10 * i;
}

// Every second token follows from the one before it, and the others are noise.
struct LanguageTask {
  example::Transformer model{{.vocabulary = 8448, .width = 384, .heads = 6, .layers = 2, .context = 200}};

  Tensor operator()(const Tensor& tokens, const Tensor& next) const {
    return example::cross_entropy(next, model(tokens));
  }
  static std::pair<Tensor, Tensor> batch(std::uint64_t seed) {
    const Tensor free = random_uniform_int({24, 101}, 0, 500, seed);
    const Tensor text = reshape(stack({free, free * 15 + 600}, 2), {24, 202});
    return {slice_axis(text, 1, 0, 200), slice_axis(text, 1, 1, 200)};
  }
};

// The class tints a noisy picture.
struct PictureTask {
  Variable stem{random_normal({7, 7, 3, 64}, 0, 0.1)}, filter{random_normal({3, 3, 64, 64}, 0, 0.05)};
  Variable scale{ones({64})}, offset{zeros({64})};
  example::Linear head{64, 8};

  Tensor operator()(const Tensor& pictures, const Tensor& classes) const {
    const auto normalized = [&](const Tensor& x) {
      const Moments statistics = moments(x, {0, 1, 2});
      return batch_norm(x, statistics.mean, statistics.variance, offset, scale);
    };
    const Tensor x = max_pool(relu(normalized(conv2d(pictures, stem, {.strides = 2}))), {3, 2, Padding::Same});
    const Tensor y = relu(x + normalized(conv2d(x, filter, {.padding = Padding::Same})));
    return example::cross_entropy(classes, head(mean(y, {1, 2})));
  }
  static std::pair<Tensor, Tensor> batch(std::uint64_t seed) {
    const Tensor classes = random_uniform_int({64}, 0, 8, seed);
    const Tensor tints = sin(reshape(cast(classes, DType::Float32), {64, 1, 1, 1}) * range(1, 4));
    return {random_normal({64, 128, 128, 3}, 0, 1, seed) + tints, classes};
  }
};

TEST_F(TrainingOnGpu, AGptInBf16FollowsItsFloat32Curve) {
  expect_bf16_to_follow_float32(150, [] { return LanguageTask(); });
}

TEST_F(TrainingOnGpu, AConvnetInBf16FollowsItsFloat32Curve) {
  expect_bf16_to_follow_float32(100, [] { return PictureTask(); });
}

TEST_F(TrainingOnGpu, MasterWeightsKeepStepsThatBf16WouldLose) {
  set_flags({.precision = Precision::Bf16});
  const Variable weights(ones({1024, 1024}));
  const auto step = compile([&](const Tensor& x) {
    const Tensor moved = weights.value() - matmul(x, x) * 0x1p-24F;
    weights.assign(moved / maximum(max(abs(moved), 0), 1.0F));
    return sum(matmul(x, moved));
  });
  for (int i = 0; i < 4; ++i) step(ones({1024, 1024}));
  EXPECT_EQ(weights.value().data<float>()[7], 1 - 4 * 0x1p-14F);
}

TEST_F(TrainingOnGpu, StateChangesInPlaceUnlessItIsHeld) {
  std::vector<Variable> state;
  for (int i = 0; i < 6; ++i) state.emplace_back(fill({1 << 19}, static_cast<float>(i)));
  const auto step = compile([&](const Tensor& x) {
    for (const Variable& each : state) each.assign(each.value() + x);
    return x;
  });
  const auto address = [&] { return cuda::device_address(buffer_of(state[2].value())); };
  step(scalar(1.0F));
  void* const first = address();
  for (int i = 0; i < 2; ++i) {
    step(scalar(1.0F));
    EXPECT_EQ(address(), first);
  }
  const Tensor held = state[2].value();
  for (int i = 0; i < 2; ++i) step(scalar(1.0F));
  EXPECT_EQ(held.data<float>().back(), 5);
  for (int i = 0; i < 6; ++i) EXPECT_EQ(state[i].value().data<float>().back(), i + 5);
}

}  // namespace
}  // namespace weft::test
