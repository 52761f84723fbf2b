// A program's answer does not change with its plan beyond rounding.
#include <limits>

#include "ops/gradient_kernels.h"
#include "support/harness.h"
#include "weft/compile.h"
#include "weft/ops.h"

namespace weft::test {
namespace {

using Function = std::function<Tensor(const Tensor&)>;
const ConvOptions kSame{.padding = Padding::Same};

Tensor stored(const Tensor& x) {
  evaluate({x});
  return x;
}

Tensor whole_numbers(const Shape& shape, int seed, float limit) {
  return stored(floor(random_tensor(shape, seed, 0, limit)));
}

/// Eager code goes from a plain plan to a rewritten one, and on to one with frozen weights.
void expect_same_on_every_plan(const Function& function, const Tensor& x, double tolerance) {
  const KeepSettings keep;
  const std::string tested = backend();
  set_backend("reference");
  const Tensor expected = stored(function(x));
  set_backend(tested);
  for (int call = 0; call < 6; ++call) EXPECT_TRUE(is_close(function(x), expected, tolerance)) << "call " << call;
  EXPECT_TRUE(
      is_close(CompiledFunction([&](Inputs in) { return Tensors{function(in[0])}; })({x})[0], expected, tolerance));
}

TEST(Exactness, WholeNumberConvolutionsAreExact) {
  const Tensor mask = whole_numbers({1, 30, 30, 16}, 1, 1.1F);
  for (const Tensor& filter : {stored(ones({3, 3, 16, 16})), whole_numbers({5, 5, 16, 16}, 2, 9)}) {
    expect_same_on_every_plan([&](const Tensor& x) { return conv2d(x, filter, kSame); }, mask, 0);
    expect_same_on_every_plan([&](const Tensor& x) { return conv2d_transpose(x, filter, x.shape(), kSame); }, mask, 0);
    expect_same_on_every_plan([&](const Tensor& x) { return conv2d_backprop_filter(x, mask, filter.shape(), kSame); },
                              mask, 0);
  }
}

TEST(Exactness, AScaleIsNotFoldedIntoWholeNumbers) {
  const Tensor weights = whole_numbers({90, 40}, 1, 5);
  const Tensor thirds = stored(fill({40}, 1.0F / 3));
  expect_same_on_every_plan([&](const Tensor& x) { return matmul(x, weights) * thirds; }, whole_numbers({7, 90}, 2, 4),
                            0);
}

TEST(Exactness, AWindowOfZerosGivesZero) {
  const Tensor filter = random_tensor({3, 3, 16, 16}, 1);
  const Tensor x = stored(pad(random_tensor({1, 9, 9, 16}, 2), {{0, 0}, {10, 11}, {9, 12}, {0, 0}}));
  expect_same_on_every_plan([&](const Tensor& in) { return cast(equal(conv2d(in, filter, kSame), 0), DType::Int32); },
                            x, 0);
}

TEST(Exactness, ANaNOrAnInfinityStaysInItsWindow) {
  const Tensor filter = random_tensor({3, 3, 16, 16}, 1, 0.01F, 0.1F);
  for (const float odd : {std::numeric_limits<float>::quiet_NaN(), std::numeric_limits<float>::infinity()}) {
    std::vector<float> values(26 * 26 * 16, 0.3F);
    values[(13 * 26 + 6) * 16 + 5] = odd;
    const Tensor x = tensor(values, {1, 26, 26, 16});
    expect_same_on_every_plan([&](const Tensor& in) { return conv2d(in, filter, kSame); }, x, 1e-4);
    expect_same_on_every_plan(
        [&](const Tensor& in) {
          return conv2d_transpose(in, filter, {1, 52, 52, 16}, {.strides = 2, .padding = Padding::Same});
        },
        x, 1e-4);
    expect_same_on_every_plan(
        [&](const Tensor& in) {
          return conv2d(image::resize_nearest_neighbor(in, {52, 52}), filter, kSame);
        },
        x, 1e-4);
  }
}

TEST(Exactness, NoRewriteTripsOverAnEmptyTensor) {
  const Tensor scale = random_tensor({16}, 1);
  const Tensor no_depth = ones({0, 16});
  const Tensor filter = random_tensor({3, 3, 4, 16}, 2);
  expect_same_on_every_plan([&](const Tensor& x) { return matmul(x, no_depth) * scale + scale; }, ones({40, 0}), 0);
  expect_same_on_every_plan([&](const Tensor& x) { return matmul(x, transpose(no_depth), false, true) * scale; },
                            ones({40, 0}), 0);
  expect_same_on_every_plan([&](const Tensor& x) { return relu(conv2d(x, filter, kSame) * scale); }, ones({0, 9, 9, 4}),
                            0);
  expect_same_on_every_plan([&](const Tensor& x) { return concat({sum(x, {1}), scale}, 0) * 2; }, ones({50, 0}), 0);
}

}  // namespace
}  // namespace weft::test
