// A matrix that is not a constant, but that many products use in one run, is packed once for all of them. The steps of
// a recurrent layer in training are such products.
#pragma once

#include "core/backend.h"

namespace weft::cpu {

/// Puts a node that packs such a matrix between it and its products. The graph then suits this back end alone.
Graph share_packing(Graph graph, const PlanOptions& options);

/// Whether `share_packing` added the node. It has the shape of the matrix, and holds its `Panels`.
bool is_shared_packing(const GraphNode& node);

}  // namespace weft::cpu
