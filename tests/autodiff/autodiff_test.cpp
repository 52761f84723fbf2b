#include "weft/autodiff.h"

#include <cmath>

#include "engine/record.h"
#include "support/harness.h"
#include "weft/compile.h"
#include "weft/ops/creation.h"
#include "weft/ops/host_op.h"
#include "weft/ops/linalg.h"
#include "weft/ops/math.h"
#include "weft/ops/nn.h"
#include "weft/ops/reduce.h"
#include "weft/ops/shape.h"

namespace weft {
namespace {

using test::has_values;
using test::throws;

class PrimitiveCounter : public RecordListener {
 public:
  void on_record(const Operation& op, std::span<const Tensor>, const Tensor&) override { seen_.push_back(op.prim); }
  void on_variable_read(const Variable&, const Tensor&) override {}
  std::ptrdiff_t count(Prim prim) const { return std::count(seen_.begin(), seen_.end(), prim); }

 private:
  std::vector<Prim> seen_;
};

TEST(Autodiff, GivesValuesAndGradientsOfAnyOrder) {
  const auto quartic = [](const Tensor& x) { return square(square(x)); };
  const auto [value, slope] = value_and_grad(quartic)(tensor({1.0f, 2.0f}), tensor({10.0f, 1.0f}));
  EXPECT_TRUE(has_values(value, {2}, {1, 16}));
  EXPECT_TRUE(has_values(slope, {2}, {40, 32}));
  EXPECT_TRUE(has_values(grad(grad(grad(quartic)))(2.0f), {}, {48}));
}

TEST(Autodiff, TellsAnArgumentFromOtherUsesOfItsValue) {
  const Tensor x = 3.0f;
  EXPECT_TRUE(has_values(grad([&](const Tensor& argument) { return argument * x; })(x), {}, {3}));
  const Tensors both = grads([](const Tensors& in) { return in[0] * square(in[1]); })({x, x, x});
  EXPECT_TRUE(has_values(stack(both), {3}, {9, 18, 0}));
  const auto outer = [](const Tensor& a) { return a * grad([&](const Tensor& b) { return a + b; })(a); };
  EXPECT_TRUE(has_values(grad(outer)(x), {}, {1}));
}

TEST(Autodiff, TakesTheSideOfKinksThatTfjsTakes) {
  const Tensor x = tensor({-1.0f, 0.0f, 1.0f, 6.0f});
  const std::pair<TensorFunction, std::vector<double>> cases[] = {
      {relu, {0, 0, 1, 1}},
      {relu6, {0, 0, 1, 1}},
      {[](const Tensor& v) { return abs(v); }, {-1, -1, 1, 1}},
      {[](const Tensor& v) { return leaky_relu(v, 0.5f); }, {0.5, 0.5, 1, 1}},
      {[](const Tensor& v) { return clip_by_value(v, 0, 1); }, {0, 1, 1, 0}},
      {[](const Tensor& v) { return maximum(v, 0.0f); }, {0, 1, 1, 1}},
      {[](const Tensor& v) { return maximum(0.0f, v); }, {0, 0, 1, 1}},
      {[](const Tensor& v) { return min(abs(v - 0.5f)); }, {0, -1, 1, 0}},
      {[](const Tensor& v) { return pow(v, 0.0f); }, {0, 0, 0, 0}},
  };
  for (const auto& [function, expected] : cases) EXPECT_TRUE(has_values(grad(function)(x), {4}, expected));
}

TEST(Autodiff, DifferentiatesVariables) {
  const Tensor two = 2.0f;
  const Variable a(two), b(two), frozen(two, {.trainable = false}), unused(two);
  const auto loss = [&] { return square(a) * b * frozen + a; };
  const VariableGrads all = variable_grads(loss);
  EXPECT_TRUE(has_values(all.value, {}, {18}));
  EXPECT_EQ(all.grads.size(), 2);
  EXPECT_TRUE(has_values(all.at(a), {}, {17}));
  EXPECT_TRUE(has_values(all.at(b), {}, {8}));

  const VariableGrads some = variable_grads(loss, {unused, b, frozen});
  ASSERT_EQ(some.grads.size(), 1);
  EXPECT_TRUE(some.grads[0].variable == b);
  EXPECT_TRUE(throws([&] { some.at(a); }, "no gradient for"));
  EXPECT_TRUE(throws([&] { variable_grads(loss, {unused}); }, "depends on no trainable variable"));
}

TEST(Autodiff, KeepsApartVariablesThatWereAssignedOneValue) {
  const Variable a(1.0f), b(1.0f);
  const auto step = [&](const Tensor& x) {
    a.assign(x);
    b.assign(a);
    const VariableGrads result = variable_grads([&] { return a * square(b) * x; });
    return stack({result.at(a), result.at(b)});
  };
  EXPECT_TRUE(has_values(step(2.0f), {2}, {8, 16}));
  EXPECT_TRUE(has_values(compile(step)(2.0f), {2}, {8, 16}));
}

TEST(Autodiff, StopsAndReplacesGradients) {
  EXPECT_TRUE(has_values(grad([](const Tensor& x) { return x * stop_gradient(x); })(3.0f), {}, {3}));
  const TensorsFunction doubled = custom_grad([](const Tensors& in) {
    const Tensor y = exp(in[0]);
    return CustomGrad{y, [y](const Tensor& dy) { return Tensors{dy * y * 2.0f}; }};
  });
  const auto f = [&](const Tensor& x) { return doubled({x}); };
  EXPECT_TRUE(has_values(grad(f)(1.0f), {}, {2 * std::exp(1.0)}));
  EXPECT_TRUE(has_values(grad(grad(f))(1.0f), {}, {2 * std::exp(1.0)}));
}

TEST(Autodiff, ExplainsMisuse) {
  const auto identity = [](const Tensor& x) { return x; };
  EXPECT_TRUE(throws([&] { grad(identity)(1); }, "input 0 is int32"));
  EXPECT_TRUE(throws([&] { grad(identity)(zeros({2}), zeros({3})); }, "dy has shape [3]"));
  EXPECT_TRUE(throws([] { variable_grads([] { return zeros({2}); }); }, "scalar, not float32[2]"));
  const TensorsFunction wrong = custom_grad([](const Tensors& in) {
    return CustomGrad{in[0], [](const Tensor&) { return Tensors{zeros({5})}; }};
  });
  EXPECT_TRUE(throws([&] { grads(wrong)({zeros({2})}); }, "input 0 is float32[2], but its gradient is float32[5]"));
  const HostOp opaque = host_op("Opaque", [](auto, HostArray& out) { out.mutable_data()[0] = 0; });
  EXPECT_TRUE(throws([&] { grads([&](const Tensors& in) { return opaque(in, {}, DType::Float32); })({1.0f}); },
                     "Opaque has no gradient"));
}

TEST(Autodiff, WorksInsideAndAroundCompile) {
  const auto cube = [](const Tensor& x) { return sum(x * x * x); };
  const auto slope = compile([&](const Tensor& x) { return grad(cube)(x); });
  EXPECT_TRUE(has_values(slope(tensor({1.0f, 2.0f})), {2}, {3, 12}));
  EXPECT_TRUE(has_values(slope(tensor({3.0f, 0.0f})), {2}, {27, 0}));
  EXPECT_TRUE(has_values(grad(compile(cube))(tensor({1.0f, 2.0f})), {2}, {3, 12}));
}

TEST(Autodiff, JoinsTheGradientsOfTimeSteps) {
  constexpr int kSteps = 5;
  const auto unrolled = [](const Tensors& in) {
    Tensor state = zeros({2, 3});
    for (const Tensor& x : unstack(in[0])) state = tanh(x + matmul(state, in[1]));
    return state;
  };
  const PrimitiveCounter counter;
  grads(unrolled)({ones({kSteps, 2, 3}), ones({3, 3})});
  EXPECT_EQ(counter.count(Prim::Pad), 0);
  // One a step forward, one a step back but for the first, and one for the shared matrix.
  EXPECT_EQ(counter.count(Prim::MatMul), 2 * kSteps);
}

TEST(Autodiff, WalksLongChainsWithoutRecursion) {
  const auto chain = [](Tensor x) {
    for (int i = 0; i < 30'001; ++i) x = -x;
    return x;
  };
  EXPECT_TRUE(has_values(grad(chain)(1.0f), {}, {-1}));
}

}  // namespace
}  // namespace weft
