// The passes of `lower` that are CUDA's own.
#pragma once

#include "backend/cuda/lowering/lower.h"
#include "backend/gpu/lowering/passes.h"

namespace weft::cuda {

/// Simplifies the graph, and puts filters in cuDNN's layout where it will run. `providers` gets an entry for each node.
Graph prepare_graph(Graph graph, const PlanOptions& options, const Target& target, std::vector<Provider>& providers);

void fuse_recurrences(Lowering& lowering, const Target& target);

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
