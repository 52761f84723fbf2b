// A matrix that is not a constant, but that many products use in one run, is packed once for all of them. The steps of
// a recurrent layer in training are such products.
#pragma once

#include "backend/cpu/runtime/kernel.h"

namespace weft::cpu {

/// Puts a node that packs such a matrix between it and its products. The graph then suits this back end alone.
/// `reused` are values that are worth it for one product, as a loop runs that again and again.
void share_packing(Graph& graph, const PlanOptions& options, const std::vector<ValueId>& reused = {});

/// Its result has the shape of the matrix, and holds its `Panels`.
KernelPtr make_pack_kernel(const KernelSpec& spec);

}  // namespace weft::cpu
