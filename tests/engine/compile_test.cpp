#include "weft/compile.h"

#include <thread>

#include "engine/evaluate.h"
#include "support/harness.h"
#include "weft/ops.h"
#include "weft/variable.h"

namespace weft {

TEST(Compile, TracesOncePerShape) {
  int traces = 0;
  const auto twice = compile([&](const Tensor& x) {
    ++traces;
    return x * 2;
  });
  EXPECT_TRUE(test::has_values(twice(tensor<float>({1, 2})), {2}, {2, 4}));
  EXPECT_TRUE(test::has_values(twice(tensor<float>({3, 4})), {2}, {6, 8}));
  EXPECT_TRUE(test::has_values(twice(5.0), {}, {10}));
  EXPECT_EQ(traces, 2);
}

TEST(Compile, ReadsAndAssignsVariablesOnEveryCall) {
  const Variable total(0.0);
  const Variable rate(1.0);
  const auto step = compile([&](const Tensor& x) {
    total.assign(total.value() + x * rate);
    return total.value();
  });
  EXPECT_EQ(step(2.0).item(), 2);
  rate.assign(10.0);
  EXPECT_EQ(step(3.0).item(), 32);
  EXPECT_EQ(total.value().item(), 32);
}

TEST(Compile, FollowsWeightsThroughAnyPatternOfChanges) {
  const Variable weights(ones({20, 20}));
  const auto predict = compile([&](const Tensor& x) { return matmul(x, weights); });
  float value = 1;
  for (const int calls : {3, 1, 1, 9, 40, 2, 20}) {
    for (int call = 0; call < calls; ++call) ASSERT_EQ(predict(ones({1, 20})).data()[0], 20 * value);
    weights.assign(fill({20, 20}, ++value));
  }
}

TEST(Compile, MakesAVariableInsideTheTraceOnce) {
  Variable noise;
  const auto add_noise = compile([&](const Tensor& x) {
    if (!noise.defined()) noise = Variable(random_uniform({50}));
    return x + noise;
  });
  const Tensor first = add_noise(0.0);
  EXPECT_TRUE(test::is_close(first, noise.value()));
  EXPECT_TRUE(test::is_close(add_noise(0.0), first));
}

TEST(Compile, DrawsTheSameRandomStreamAsEagerCode) {
  const auto draw = compile([] { return random_normal({50}); });
  set_seed(5);
  const Tensors compiled = {draw(), draw()};
  set_seed(5);
  for (const Tensor& values : compiled) EXPECT_TRUE(test::is_close(values, random_normal({50})));
  EXPECT_FALSE(test::is_close(compiled[0], compiled[1]));
}

TEST(Compile, RefusesToReadATracedValueAndChangesNothing) {
  const Variable count(0);
  Tensor leaked;
  const auto peek = compile([&](const Tensor& x) {
    count.assign(1);
    leaked = exp(x);
    leaked.data();
  });
  EXPECT_TRUE(test::throws([&] { peek(ones({3})); }, "the value of Exp float32[3] was read while tracing"));
  EXPECT_EQ(count.value().item<std::int32_t>(), 0);
  EXPECT_THROW(compile([&] { return leaked; })(), TraceError);
}

TEST(Compile, ReturnsInputsConstantsAndRepeatsAsTheyAre) {
  const auto echo = compile([](const Tensors& in) { return Tensors{in[0], 4.0, reshape(in[0], {1, 2}), in[0]}; });
  const Tensors out = echo({tensor<float>({1, 2}), 9.0});
  EXPECT_TRUE(test::has_values(out[1], {}, {4}));
  EXPECT_TRUE(test::has_values(out[2], {1, 2}, {1, 2}));
  EXPECT_TRUE(test::is_close(out[0], out[3]));
}

TEST(Compile, ALaterCallUsesTheVariablesAsTheyWere) {
  const Variable step(1.0);
  const CompiledFunction advance([&](const Tensors& in) { return Tensors{in[0] + step}; });
  Tensor position = zeros({40});
  for (int i = 0; i < 100; ++i) position = call_later(advance, {position})[0];
  step.assign(1000.0);
  EXPECT_EQ((position + 1).data()[0], 101);
}

TEST(Compile, ServesManyThreads) {
  const Variable weights(ones({64, 64}));
  const auto predict = compile([&](const Tensor& x) { return relu(matmul(x, weights)); });
  std::vector<std::jthread> threads;
  for (int id = 1; id <= 4; ++id) {
    threads.emplace_back([&, id] {
      for (int i = 0; i < 20; ++i) EXPECT_EQ(predict(fill({1 + i % 3, 64}, id * 1.0)).data()[5], 64.0F * id);
    });
  }
}

TEST(Compile, DescribesItsPlan) {
  const auto function = compile([](const Tensor& x) { return sum(exp(x)); });
  EXPECT_NE(function.describe({ones({9})}).find("2 kernels"), std::string::npos);
  EXPECT_NE(function.describe({ones({9})}, PlanFormat::Graphviz).find("k0 -> k1;"), std::string::npos);
}

}  // namespace weft
