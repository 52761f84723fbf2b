#include "plan/constants.h"

#include <gtest/gtest.h>

#include <atomic>

#include "backend/cpu/cpu_backend.h"

namespace weft::plan {
namespace {

/// A matrix whose row r holds r + 1 throughout.
struct CountingSource final : BufferSource {
  static constexpr int kSide = 128;

  BufferPtr make() const override {
    ++reads;
    BufferPtr buffer = Buffer::allocate(sizeof(float) * kSide * kSide);
    for (int row = 0; row < kSide; ++row) std::fill_n(buffer->data<float>() + row * kSide, kSide, row + 1.0F);
    return buffer;
  }

  mutable std::atomic<int> reads = 0;
};

class DeferredWeights : public testing::Test {
 protected:
  static constexpr int kSide = CountingSource::kSide;
  static constexpr float kColumnSum = kSide * (kSide + 1) / 2.0F;

  ValueId scaled(ValueId value) { return graph.add({Prim::Binary, matrix, BinaryOp::Mul}, {value, two}); }

  std::unique_ptr<Plan> plan_for(ValueId right, std::int64_t rows = 1) {
    Graph copy = graph;
    copy.outputs = {copy.add({Prim::MatMul, {{rows, kSide}}, MatMulAttrs{}}, {copy.add_input({{rows, kSide}}), right})};
    fold_constants(copy, cpu::backend(), {});
    reads_by_folding = source->reads;
    return cpu::backend().compile(copy, {});
  }

  float column_sum(ValueId right) {
    const std::vector<float> ones(kSide, 1);
    const BufferPtr input = Buffer::copy_of(ones.data(), sizeof(float) * kSide);
    BufferPtr output;
    plan_for(right)->run({&input, 1}, {&output, 1}, {});
    return output->data<float>()[kSide - 1];
  }

  static constexpr float kTwo = 2;
  std::shared_ptr<CountingSource> source = std::make_shared<CountingSource>();
  int reads_by_folding = 0;
  TensorType matrix{{kSide, kSide}};
  BufferPtr buffer = Buffer::deferred(source, matrix.bytes());
  Graph graph;
  ValueId weights = graph.add_constant(matrix, buffer);
  ValueId two = graph.add_constant({}, Buffer::copy_of(&kTwo, sizeof kTwo));
};

TEST_F(DeferredWeights, InMemoryAreReplacedByTheirTransposeAndCanStillBeRead) {
  const BufferPtr plain = source->make();
  plain->mark_constant();
  plain->publish();
  const ValueId swapped =
      graph.add({Prim::Transpose, matrix, TransposeAttrs{{1, 0}}}, {graph.add_constant(matrix, plain)});
  EXPECT_EQ(column_sum(swapped), kSide * kSide);
  EXPECT_FALSE(plain->on_host());
  EXPECT_EQ(plain->read_once().as<float>()[3 * kSide + 5], 4);
}

TEST_F(DeferredWeights, AreFoldedAndPackedInOneReadAndNotKept) {
  EXPECT_EQ(column_sum(scaled(scaled(weights))), 4 * kColumnSum);
  EXPECT_EQ(reads_by_folding, 0);
  EXPECT_EQ(source->reads, 1);
  EXPECT_FALSE(buffer->on_host());
}

TEST_F(DeferredWeights, AreNotReadAgainForAnotherShape) {
  const ValueId folded = scaled(weights);
  const std::unique_ptr<Plan> first = plan_for(folded, 1);
  const std::unique_ptr<Plan> second = plan_for(folded, 500);
  EXPECT_EQ(source->reads, 1);
}

TEST_F(DeferredWeights, AreKeptOnceTheyAreReadDirectly) {
  EXPECT_EQ(buffer->data<float>()[3 * kSide], 4);
  EXPECT_EQ(column_sum(scaled(weights)), 2 * kColumnSum);
  EXPECT_EQ(source->reads, 1);
}

TEST_F(DeferredWeights, AreNotReadAgainAndAgainByALongComputation) {
  ValueId sum = weights;
  for (int i = 0; i < 40; ++i) sum = graph.add({Prim::Binary, matrix, BinaryOp::Add}, {sum, sum});
  EXPECT_EQ(column_sum(sum), 0x1p40F * kColumnSum);
  EXPECT_EQ(source->reads, 1);
}

}  // namespace
}  // namespace weft::plan
