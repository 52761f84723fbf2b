// What the engine holds as shapes change, in counts of packings, plans and bytes.
#include <thread>

#include "core/weight_store.h"
#include "engine/adaptive_plan.h"
#include "support/harness.h"
#include "weft/compile.h"
#include "weft/ops.h"
#include "weft/variable.h"

namespace weft::test {
namespace {

constexpr std::int64_t kSide = 512;
constexpr std::int64_t kWeightBytes = kSide * kSide * 4;

class KeepBudget {
 public:
  ~KeepBudget() { set_memory_budget(budget_); }

 private:
  std::int64_t budget_ = memory().budget_bytes;
};

struct TwoLayers {
  Variable first{random_tensor({kSide, kSide}, 1) * 0.1F};
  Variable second{random_tensor({kSide, kSide}, 2) * 0.1F};
  CompiledFunction predict{[this](const Tensors& x) { return Tensors{matmul(relu(matmul(x[0], first)), second)}; }};

  Tensor operator()(std::int64_t rows) const { return predict({random_tensor({rows, kSide}, 3)})[0]; }
};

TEST(WeightStore, PacksOnceForAllShapesAndThreads) {
  const TwoLayers model;
  const std::int64_t packings = packings_so_far();
  model(1);
  EXPECT_EQ(packings_so_far(), packings + 2);
  const std::int64_t bytes = memory().bytes;
  for (const std::int64_t rows : {2, 3, 7, 16, 50, 401}) model(rows);
  std::jthread([&] { model(9); }).join();
  EXPECT_EQ(packings_so_far(), packings + 2);
  EXPECT_LT(memory().bytes, bytes + 4096) << "an idle plan holds neither weights nor an arena";
}

TEST(WeightStore, HoldsWeightsOnceAndGivesThemBackUnchanged) {
  const std::int64_t before = memory().bytes;
  {
    const TwoLayers model;
    const Tensor y = model(4);
    EXPECT_LT(memory().bytes - before, 2 * kWeightBytes + kWeightBytes / 4);
    EXPECT_TRUE(is_close(model.first, random_tensor({kSide, kSide}, 1) * 0.1F, 0));
    EXPECT_TRUE(is_close(model(4), y, 0));
  }
  EXPECT_LT(memory().bytes, before + 4096);
}

TEST(WeightStore, DropsWhatWasPackedFromAReplacedWeight) {
  const TwoLayers model;
  model(1);
  model(2);
  const std::int64_t bytes = memory().bytes;
  for (int round = 0; round < 6; ++round) {
    model.first.assign(random_tensor({kSide, kSide}, round));
    for (int call = 0; call < 5; ++call) model(1);
    EXPECT_LT(memory().bytes, bytes + kWeightBytes + kWeightBytes / 2);
  }
}

TEST(WeightStore, KeepsAFoldedConstantThatAPlanReadsPlain) {
  const Tensor start = random_tensor({kSide, kSide}, 1);
  const CompiledFunction with_table([&](Inputs in) {
    Tensor table = start;
    for (int i = 0; i < 30; ++i) table = sin(table);
    return Tensors{sum(table * in[0]), table};
  });
  const Tensors first = with_table({2.0F});
  const auto product = compile([&](const Tensor& x) { return matmul(x, first[1]); });
  product(ones({2, kSide}));
  const Tensor in_its_place = random_tensor({kSide, kSide}, 2);
  EXPECT_EQ(with_table({2.0F})[0].item(), first[0].item());
}

TEST(WeightStore, ServesEagerCodeOnNewShapes) {
  const Tensor weights = random_tensor({kSide, kSide}, 1);
  const auto run = [&](std::int64_t rows) { relu(matmul(random_tensor({rows, kSide}, 2), weights)).data(); };
  for (int call = 0; call < 6; ++call) run(5);
  const std::int64_t packings = packings_so_far();
  for (std::int64_t rows = 1; rows < 20; ++rows) run(rows);
  EXPECT_EQ(packings_so_far(), packings);
}

TEST(Budget, BoundsPlansAndIdleMemoryTogether) {
  const KeepBudget keep;
  constexpr std::int64_t kBudget = 256 << 10;
  set_memory_budget(kBudget);
  EXPECT_LE(memory().cache_bytes, kBudget);
  const auto blur = compile([](const Tensor& x) { return softmax(x * 2 + mean(x, {0})); });
  for (std::int64_t rows = 1; rows < 300; ++rows) {
    ASSERT_NEAR(sum(blur(ones({rows, 100}))).item(), rows, 0.01);
    ASSERT_LE(memory().cache_bytes, kBudget) << rows;
  }
  const MemoryInfo info = memory();
  EXPECT_LT(info.plans, 150);
  EXPECT_EQ(info.budget_bytes, kBudget);
  EXPECT_EQ(info.held_bytes, info.bytes + info.plan_bytes + info.idle_bytes);
  EXPECT_TRUE(throws([] { set_memory_budget(-1); }, "-1"));
}

TEST(Budget, OfNothingStillGivesRightAnswers) {
  const KeepBudget keep;
  const TwoLayers model;
  const Tensor expected = model(3);
  set_memory_budget(0);
  for (int call = 0; call < 3; ++call) {
    model(5);
    EXPECT_TRUE(is_close(model(3), expected, 0));
  }
  EXPECT_EQ(memory().idle_bytes, 0);
}

TEST(Budget, IdleMemoryGoesBackOnRequest) {
  random_tensor({kSide, kSide}, 1);
  EXPECT_GE(memory().idle_bytes, kWeightBytes);
  release_idle_memory();
  EXPECT_EQ(memory().idle_bytes, 0);
}

TEST(PendingWork, IsBoundedByTheBytesThatItKeepsAlive) {
  const KeepBudget keep;
  set_memory_budget(8 * kWeightBytes);
  const std::int64_t before = memory().bytes;
  Tensors totals;
  for (int i = 0; i < 40; ++i) {
    totals.push_back(sum(tensor(std::vector<float>(kSide * kSide, static_cast<float>(i)), {kSide, kSide})));
    ASSERT_LT(memory().bytes - before, 5 * kWeightBytes) << i;
  }
  for (int i = 0; i < 40; ++i) EXPECT_EQ(totals[i].item(), i * kSide * kSide);
  EXPECT_EQ(memory().pending_bytes, 0);
}

TEST(Rules, AMisspeltNameIsAnError) {
  const KeepSettings keep;
  EXPECT_TRUE(throws([] { set_flags({.disabled_rules = {"fold_constnats"}}); }, "fold_constnats"));
  EXPECT_TRUE(flags().disabled_rules.empty());
}

}  // namespace
}  // namespace weft::test
