// A recurrent layer is a run of small products with one matrix, and elementwise work between them, in which each row
// of the batch depends on itself alone. It is found by that form, so any cell and its gradient will do.
#include <map>

#include "backend/cuda/lowering/passes.h"
#include "backend/gpu/lowering/grouper.h"

namespace weft::cuda {
namespace {

// These match recurrence.cuh.
constexpr std::int64_t kChainThreads = 256;
constexpr std::int64_t kRowsInRegisters = 44;
constexpr std::int64_t kLongestChainRow = 4096;
constexpr std::int64_t kChainTableBytes = 2048;

constexpr std::size_t kFewestChainProducts = 4;
// Past this many waves of blocks, a tiled product for each step is faster.
constexpr std::int64_t kMostChainWaves = 4;

bool is_chain_product(const Lowering& lowering, const Task& task, const Target& target) {
  if (task.provider != Provider::Generated || !lowering.is_anchored(task, Prim::MatMul)) return false;
  const GraphNode& node = lowering.graph[task.anchor];
  if (node.dtype() != DType::Float32 || node.shape().rank() != 2 || node.as<MatMulAttrs>().transpose_a) return false;
  const std::int64_t depth = lowering.graph[node.inputs[0]].shape()[1];
  const std::int64_t width = node.shape()[1];
  return (depth == 1 || task.operands[0].strides[1] == 1) && width <= 4 * kChainThreads &&
         depth <= kLongestChainRow / 2 && node.shape()[0] <= kMostChainWaves * target.processors &&
         chain_shared_bytes(chain_rows_per_thread(depth, width)) + kChainTableBytes <= target.shared_bytes;
}

class ChainBuilder {
 public:
  ChainBuilder(const Lowering& lowering, const Target& target, std::int64_t rows)
      : lowering_(lowering), target_(target), rows_(rows) {}

  bool take(const Task& task) {
    if (task.count % rows_ != 0 || task.count / rows_ > kLongestChainRow) return false;
    if (task.anchor != kNoValue && !takes_product(task)) return false;
    for (const Read& read : task.reads) {
      if (!can_read(read)) return false;
    }
    for (const Write& write : task.writes) {
      bool keeps_rows = true;
      for (std::size_t i = 0; i < write.maps.size(); ++i) {
        const bool is_last = i + 1 == write.maps.size();
        keeps_rows &= write.maps[i].keeps_rows(
            rows_, is_last ? lowering_.elements(write.value) : write.maps[i + 1].shape.elements());
      }
      written_by_rows_.try_emplace(write.value, true).first->second &= keeps_rows;
    }
    if (task.anchor != kNoValue) most_uses_ = std::max(most_uses_, ++uses_[task.operands[1].value]);
    return true;
  }

  bool repeats_a_product() const { return most_uses_ >= kFewestChainProducts; }

 private:
  bool can_read(const Read& read) const {
    const auto written = written_by_rows_.find(read.value);
    return written == written_by_rows_.end() || (written->second && read.dtype == lowering_.graph[read.value].dtype() &&
                                                 read.map.keeps_rows(rows_, lowering_.elements(read.value)));
  }

  bool takes_product(const Task& task) const {
    if (!is_chain_product(lowering_, task, target_) || written_by_rows_.contains(task.operands[1].value)) return false;
    const Shape& shape = lowering_.graph[lowering_.graph[task.anchor].inputs[0]].shape();
    const plan::Load& row = task.operands[0];
    return shape[0] == rows_ && can_read({row.value, row.dtype, {shape, row.strides, row.offset}});
  }

  const Lowering& lowering_;
  const Target& target_;
  const std::int64_t rows_;
  /// For each value that the chain writes, whether every row of it comes from that row's block.
  std::map<ValueId, bool> written_by_rows_;
  std::map<ValueId, std::size_t> uses_;
  std::size_t most_uses_ = 0;
};

}  // namespace

std::int64_t chain_rows_per_thread(std::int64_t depth, std::int64_t width) {
  const std::int64_t layers = kChainThreads / ((width + 3) / 4);
  return (depth + 4 * layers - 1) / (4 * layers) * 4;
}

std::int64_t chain_shared_bytes(std::int64_t rows_per_thread) {
  return 4 * kLongestChainRow +
         16 * kChainThreads * (1 + std::max<std::int64_t>(rows_per_thread - kRowsInRegisters, 0));
}

void fuse_recurrences(Lowering& lowering, const Target& target) {
  std::vector<std::size_t> uses(lowering.graph.nodes.size());
  const auto repeats_a_matrix = [&](const Unit& unit) {
    const Task& task = unit.tasks[0];
    return lowering.is_anchored(task, Prim::MatMul) && ++uses[task.operands[1].value] == kFewestChainProducts;
  };
  if (std::none_of(lowering.units.begin(), lowering.units.end(), repeats_a_matrix)) return;
  Grouper grouper(lowering);
  for (int seed = 0; seed < grouper.size(); ++seed) {
    const Task* task = grouper.free_task(seed);
    if (task == nullptr || !is_chain_product(lowering, *task, target) ||
        grouper.links().readers[task->operands[1].value].size() < kFewestChainProducts) {
      continue;
    }
    const std::int64_t rows = lowering.graph[task->anchor].shape()[0];
    ChainBuilder chain(lowering, target, rows);
    const std::vector<int> members = grouper.grow(seed, [&](const Task& next) { return chain.take(next); });
    if (chain.repeats_a_product()) grouper.merge(members, {.kind = Unit::Chain, .rows = rows});
  }
  if (grouper.has_merged()) grouper.finish();
}

}  // namespace weft::cuda
