// Random ops, and ops that users write.
#include "ops/rows.h"

namespace weft::test {
namespace {

TEST(Random, DistributionsHaveTheirMoments) {
  const Shape many = {20'000};
  const struct {
    const char* name;
    Tensor draws;
    double mean, variance, lowest, highest;
  } rows[] = {
      {"uniform", random_uniform(many, -1, 3, 1), 1, 16.0 / 12, -1, 3},
      {"integers", random_uniform_int(many, -1, 3, 1), 0.5, 15.0 / 12, -1, 2},
      {"normal", random_normal(many, 2, 0.5, 1), 2, 0.25, -1, 5},
      {"truncated", truncated_normal(many, 0, 1, 1), 0, 0.7737, -2, 2},
      {"gamma", random_gamma(many, 3, 0.5, 1), 1.5, 0.75, 0, 20},
      {"gamma below 1", random_gamma(many, 0.5, 1, 1), 0.5, 0.5, 0, 20},
      {"logits", multinomial(log(literal("[0.1, 0, 0.9]")), many[0], 1), 1.8, 0.36, 0, 2},
      {"probabilities", multinomial(literal("[0.1, 0, 0.9]"), many[0], 1, true), 1.8, 0.36, 0, 2},
      {"dropout", dropout(ones(many), 0.2, {}, 1), 1, 0.25, 0, 1.25},
  };
  for (const auto& row : rows) {
    SCOPED_TRACE(row.name);
    const Tensor draws = cast(row.draws, DType::Float32);
    EXPECT_NEAR(moments(draws).mean.item(), row.mean, 0.03);
    EXPECT_NEAR(moments(draws).variance.item(), row.variance, 0.04);
    EXPECT_GE(min(draws).item(), row.lowest);
    EXPECT_LE(max(draws).item(), row.highest);
  }
}

TEST(Random, SeedsRepeat) {
  EXPECT_TRUE(is_close(random_normal({50}, 0, 1, 7), random_normal({50}, 0, 1, 7)));
  EXPECT_FALSE(is_close(random_normal({50}, 0, 1, 7), random_normal({50}, 0, 1, 8)));
  set_seed(3);
  const Tensor first = random_uniform({50});
  EXPECT_FALSE(is_close(random_uniform({50}), first));
  set_seed(3);
  EXPECT_TRUE(is_close(random_uniform({50}), first));
}

TEST(Random, ShufflesAndMasks) {
  const Tensor shuffled = random_shuffle(range(0, 50), 1);
  EXPECT_FALSE(is_close(shuffled, range(0, 50)));
  EXPECT_TRUE(is_close(sort(shuffled), range(0, 50)));
  const Tensor rows = dropout(ones({40, 3}), 0.5, Shape{-1, 1}, 1);
  EXPECT_TRUE(is_close(min(rows, 1), max(rows, 1)));
  EXPECT_TRUE(throws([&] { dropout(rows, 1); }, "dropout"));
}

TEST(HostOp, RunsLazilyAndPassesErrorsOn) {
  const HostOp running_maximum = host_op("RunningMaximum", [](std::span<const HostArray> inputs, HostArray& output) {
    float best = -INFINITY;
    std::size_t i = 0;
    for (const float value : inputs[0].data()) output.mutable_data()[i++] = best = std::max(best, value);
  });
  const Tensor x = literal("[1.0, 3, 2]");
  EXPECT_TRUE(are({running_maximum({x * 2}, x.shape(), DType::Float32) + 1}, "[3.0, 7, 7]"));
  EXPECT_TRUE(throws([&] { evaluate({running_maximum({literal("[1]")}, {1}, DType::Float32)}); }, "int32"));
}

}  // namespace
}  // namespace weft::test
