// A matrix that is not a constant, but that many products use in one run, is packed once for all of them. The steps of
// a recurrent layer in training are such products.
#pragma once

#include "backend/cpu/runtime/kernel.h"

namespace weft::cpu {

/// Inserts a Pack node between such a matrix and its products, after which only the CPU can run the graph. Values in
/// `reused` are packed even for a single product, because a loop repeats it.
void share_packing(Graph& graph, const PlanOptions& options, const std::vector<ValueId>& reused = {});

/// The kernel of a Pack node. Its result has the shape of the matrix, but the layout of `Panels`.
KernelPtr make_pack_kernel(const KernelSpec& spec);

}  // namespace weft::cpu
