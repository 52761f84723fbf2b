// The passes of `lower`, in their order.
#pragma once

#include "backend/cuda/lowering/task.h"

namespace weft::cuda {

/// Leaves only what the kernels take: no empty operands, row primitives in pieces, pointwise convolutions as products,
/// and filters in cuDNN's layout where it will run. `makers` gets an entry for each node.
Graph prepare_graph(const Graph& graph, const PlanOptions& options, const Target& target, std::vector<Maker>& makers);

/// Removes copies: a product reads through them, and the writer of a value writes its copies too.
void elide_copies(Lowering& lowering);

void fuse_recurrences(Lowering& lowering, const Target& target);
void fuse_rows(Lowering& lowering);
void fuse_reduction_inputs(Lowering& lowering);
/// Makes one kernel of the parts of a concatenation, and one of the elementwise tasks that nothing reads: an optimizer.
void batch_elementwise(Lowering& lowering);

/// How a chain's block shares out a matrix of `depth` by `width`: the rows of it that each thread multiplies.
std::int64_t chain_rows_per_thread(std::int64_t depth, std::int64_t width);
/// The shared memory of a chain whose threads hold that many rows.
std::int64_t chain_shared_bytes(std::int64_t rows_per_thread);

/// What cuBLASLt can do after a product.
struct BlasEpilogue {
  const Read* bias = nullptr;
  const Read* addend = nullptr;
  bool relu = false;
};
std::optional<BlasEpilogue> match_blas_epilogue(const Graph& graph, const Task& task);

}  // namespace weft::cuda
