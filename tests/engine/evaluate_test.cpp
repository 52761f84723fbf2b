#include "engine/evaluate.h"

#include <thread>

#include "engine/record.h"
#include "support/harness.h"
#include "weft/ops.h"

namespace weft {
namespace {

bool is_stored(const Tensor& tensor) { return Node::of(tensor).is_stored(); }

std::size_t kernels_to_compute(const Tensor& tensor) {
  return profile([&] { return Tensors{tensor}; }).kernels.size();
}

}  // namespace

TEST(Evaluate, WaitsForAReadExceptOnTinyTensors) {
  const Tensor x = test::random_tensor({100}, 1);
  const Tensor y = x + x;
  EXPECT_FALSE(is_stored(y));
  EXPECT_EQ(y.data()[3], 2 * x.data()[3]);
  EXPECT_TRUE(is_stored(tensor<float>({1, 2}) + 1));
}

TEST(Evaluate, FusesAGraphOnceItRepeatsWhateverItsScalars) {
  const Tensor x = test::random_tensor({301}, 1);
  for (int step = 0; step < 3; ++step) {
    const Tensor y = abs(x * (step + 2) + 1);
    EXPECT_EQ(kernels_to_compute(y), step == 0 ? 3 : 1);
    EXPECT_NEAR(y.data()[7], std::abs(x.data()[7] * static_cast<float>(step + 2) + 1), 1e-6);
  }
}

TEST(Evaluate, StoresAHeldValueAtOnceOrWhenItIsComputedAgain) {
  const Tensor x = test::random_tensor({100}, 1);
  const Tensor stored = exp(x);
  evaluate({stored + 1});
  EXPECT_TRUE(is_stored(stored));
  const Tensor skipped = exp(x);
  evaluate(Tensors{skipped + 1}, {.store_held = false});
  EXPECT_FALSE(is_stored(skipped));
  evaluate(Tensors{skipped + 2}, {.store_held = false});
  EXPECT_TRUE(is_stored(skipped));
}

TEST(Evaluate, NeverUsesStaleWeightsNorFoldsTheData) {
  const Tensor x = test::random_tensor({9, 40}, 1);
  Tensor weights = test::random_tensor({40, 40}, 2);
  Tensor first;
  for (int step = 0; step < 24; ++step) {
    if (step == 12) evaluate({weights = -weights});
    const Tensor y = matmul(x, weights) * 0.5;
    EXPECT_GE(kernels_to_compute(y), 1);
    if (step == 0) first = y;
    EXPECT_TRUE(test::is_close(y, step < 12 ? first : -first));
  }
}

TEST(Evaluate, AMillionNodesNeitherOverflowTheStackNorPileUp) {
  const Tensor one = tensor(std::vector<float>(40, 1));
  const std::int64_t before = memory().tensors;
  Tensor total = one;
  const Operation add{Prim::Binary, type_of(one), BinaryOp::Add};
  for (int i = 1; i < 1'000'000; ++i) total = record(add, {total, one});
  EXPECT_LT(memory().tensors - before, 10'000);
  EXPECT_EQ(total.data()[39], 1e6F);
}

TEST(Evaluate, ThreadsMayReadOnePendingGraph) {
  const Tensor x = test::random_tensor({64, 64}, 1);
  const Tensor expected = sum(tanh(matmul(x, x)));
  evaluate({expected});
  for (int round = 0; round < 10; ++round) {
    const Tensor shared = tanh(matmul(x, x));
    std::vector<std::jthread> threads;
    for (int i = 0; i < 4; ++i) threads.emplace_back([&] { EXPECT_TRUE(test::is_close(sum(shared), expected, 1e-4)); });
  }
}

TEST(Evaluate, MovesStringsLikeNumbers) {
  const Tensor words = tensor<std::string>({"a", "b", "c", "d"}, {2, 2});
  EXPECT_TRUE(test::is_close(concat({transpose(words), words}, 1),
                             tensor<std::string>({"a", "c", "a", "b", "b", "d", "c", "d"}, {2, 4})));
}

TEST(Evaluate, AFailureOrCancellationLeavesTheGraphReadable) {
  bool broken = true;
  const HostOp copy = host_op("Flaky", [&](std::span<const HostArray> in, HostArray& out) {
    if (broken) throw Error("not yet");
    std::copy_n(in[0].data().begin(), 100, out.mutable_data().begin());
  });
  const Tensor y = copy({ones({100})}, {100}, DType::Float32) + 1;
  EXPECT_TRUE(test::throws([&] { y.data(); }, "not yet"));
  broken = false;
  {
    const std::atomic<bool> cancelled = true;
    const CancelScope scope(cancelled);
    EXPECT_TRUE(test::throws([&] { y.data(); }, "cancelled"));
  }
  EXPECT_EQ(y.data()[99], 2);
}

}  // namespace weft
