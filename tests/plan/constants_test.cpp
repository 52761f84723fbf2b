#include "plan/constants.h"

#include <gtest/gtest.h>

#include <atomic>

#include "backend/cpu/cpu_backend.h"
#include "core/deferred_buffer.h"

namespace weft::plan {
namespace {

class DeferredWeights : public testing::Test {
 protected:
  ValueId scaled(ValueId value) { return graph.add({Prim::Binary, matrix, BinaryOp::Mul}, {value, two}); }

  std::vector<float> fold_and_multiply(ValueId right) {
    graph.outputs = {graph.add({Prim::MatMul, {{1, 2}}, MatMulAttrs{}}, {graph.add_input({{1, 2}}), right})};
    fold_constants(graph, cpu::backend(), {});
    reads_by_folding = reads;
    const float row[] = {1, 10};
    const BufferPtr input = Buffer::copy_of(row, sizeof row);
    BufferPtr output;
    cpu::backend().compile(graph, {})->run({&input, 1}, {&output, 1}, {});
    return {output->data<float>(), output->data<float>() + 2};
  }

  static constexpr float kElements[] = {1, 2, 3, 4};
  std::atomic<int> reads = 0;
  int reads_by_folding = 0;
  TensorType matrix{{2, 2}};
  BufferPtr buffer = defer_buffer(sizeof kElements, [this] {
    ++reads;
    return Buffer::copy_of(kElements, sizeof kElements);
  });
  Graph graph;
  ValueId weights = graph.add_constant(matrix, buffer);
  ValueId two = graph.add_constant({}, Buffer::copy_of(kElements + 1, sizeof(float)));
};

TEST_F(DeferredWeights, AreFoldedAndPackedInOneReadAndNotKept) {
  EXPECT_EQ(fold_and_multiply(scaled(scaled(weights))), (std::vector<float>{124, 168}));
  EXPECT_EQ(reads_by_folding, 0);
  EXPECT_EQ(reads, 1);
  EXPECT_FALSE(buffer->on_host());
}

TEST_F(DeferredWeights, AreKeptOnceTheyAreReadDirectly) {
  EXPECT_EQ(buffer->data<float>()[3], 4);
  EXPECT_EQ(fold_and_multiply(scaled(weights)), (std::vector<float>{62, 84}));
  EXPECT_EQ(reads, 1);
}

TEST_F(DeferredWeights, AreNotReadAgainAndAgainByALongComputation) {
  ValueId sum = weights;
  for (int i = 0; i < 20; ++i) sum = graph.add({Prim::Binary, matrix, BinaryOp::Add}, {sum, sum});
  EXPECT_EQ(fold_and_multiply(sum), (std::vector<float>{31 << 20, 42 << 20}));
  EXPECT_EQ(reads, 1);
}

}  // namespace
}  // namespace weft::plan
