// A property: any graph gives the reference's values, with rewrites and fusion on and off.
#include <random>

#include "plan/traced_graph.h"
#include "weft/compile.h"
#include "weft/ops.h"

namespace weft::plan {
namespace {

// Grows a graph of rank-4 values. Every op is continuous and keeps values near 1, so rounding stays small.
class RandomGraph {
 public:
  RandomGraph(int seed, Tensors inputs) : random_(seed), values_(std::move(inputs)) {}

  Tensors build(int ops) {
    for (int i = 0; i < ops; ++i) {
      const Tensor x = recent();
      const Tensor y = pick(3) == 0 ? moved(x) : pick(4) == 0 ? windowed(x) : pointwise(x);
      if (y.size() <= 3000) values_.push_back(y);
    }
    return {values_.back(), recent(), recent()};
  }

 private:
  int pick(std::int64_t count) { return static_cast<int>(random_() % count); }
  Tensor recent() {
    return values_[values_.size() - 1 - pick(std::min<std::size_t>(values_.size(), pick(2) == 0 ? 1 : 6))];
  }
  Tensor constant(const Shape& shape, float low, float high) {
    return test::random_tensor(shape, pick(1000), low, high);
  }

  // Broadcasts to the shape of x.
  Tensor partner(const Tensor& x) {
    const int kind = pick(6);
    if (kind == 0) return 0.25 * (1 + pick(5));
    if (kind == 1) return constant({x.dim(-1)}, 0.5, 1.2F);
    if (kind == 2) return mean(x, pick(4), true);
    for (int attempt = 0; attempt < 8; ++attempt) {
      const Tensor other = recent();
      if (other.size() == x.size()) return reshape(other, x.shape());
    }
    return constant(x.shape().with(pick(4), 1), -1, 1);
  }

  Tensor pointwise(const Tensor& x) {
    const Tensor y = partner(x);
    // clang-format off
    switch (pick(11)) {
      case 0: return x + y;
      case 1: return y - x;
      case 2: return x - y;
      case 3: return clip_by_value(x, -2, 2) * y;
      case 4: return x * constant({x.dim(-1)}, 0.5, 1);
      case 5: return maximum(x, y);
      case 6: return where(x < y, x, y);
      case 7: return relu(x);
      case 8: return x * sigmoid(x);
      case 9: return x * relu6(x + 3) / 6;
      default: return tanh(x);
    }
    // clang-format on
  }

  Tensor moved(const Tensor& x) {
    const int axis = pick(4);
    const std::int64_t begin = pick(x.dim(axis));
    // clang-format off
    switch (pick(9)) {
      case 0: return transpose(x, {0, 3, 1, 2});
      case 1: return swap_axes(x, axis, pick(4));
      case 2: return reshape(x, {x.dim(0), x.dim(2), x.dim(3), x.dim(1)});
      case 3: return slice_axis(x, axis, begin / 2, x.dim(axis) - begin);
      case 4: return reverse(x, axis);
      case 5: return pad(x, {{0, 0}, {pick(2), pick(3)}, {pick(2), pick(2)}, {0, pick(4) / 3}});
      case 6: return broadcast_to(max(x, axis, true), x.shape());
      case 7: return concat({pointwise(x), pointwise(x)}, 3);
      default: return concat({x, pointwise(x)}, axis);
    }
    // clang-format on
  }

  Tensor windowed(const Tensor& x) {
    const std::int64_t size = 1 + pick(3);
    const Padding padding = std::min(x.dim(1), x.dim(2)) >= size && pick(2) == 0 ? Padding::Valid : Padding::Same;
    const std::int64_t stride = 1 + pick(4) / 3;
    const float bound = 2.0F / static_cast<float>(size * (2 + x.dim(3)));
    // clang-format off
    switch (pick(8)) {
      case 0: return depthwise_conv2d(x, constant({size, size, x.dim(3), 1}, -0.4F, 0.4F), {stride, padding});
      case 1: return matmul(x, constant({x.dim(3), 1 + pick(9)}, -bound, bound));
      case 2: return max_pool(x, {size, stride, padding});
      case 3: return avg_pool(x, {size, stride, padding});
      case 5: return image::resize_bilinear(x, {2 * x.dim(1), x.dim(2) + pick(4)});
      case 4: return image::resize_nearest_neighbor(x, {2 * x.dim(1), 2 * x.dim(2)});
      default: return conv2d(x, constant({size, size, x.dim(3), 1 + pick(9)}, -bound, bound), {stride, padding});
    }
    // clang-format on
  }

  std::mt19937 random_;
  Tensors values_;
};

}  // namespace

TEST(RandomGraphs, GiveTheSameValuesWithRewritesOnAndOff) {
  const Tensors inputs = test::random_inputs({{2, 5, 6, 3}, {2, 5, 6, 3}});
  for (int seed = 0; seed < 150 && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    const auto function = [seed](test::Inputs in) { return RandomGraph(seed, in).build(30); };
    // Under `compile` the weights are constants, and in a lazy graph they are inputs.
    test::expect_matches_reference(seed % 3 == 0 ? test::GraphFunction(function) : CompiledFunction(function), inputs,
                                   1e-4);
  }
}

}  // namespace weft::plan
