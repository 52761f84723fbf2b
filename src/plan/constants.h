#pragma once

#include "core/backend.h"

namespace weft::plan {

/// Drops the nodes that no output needs, except inputs.
void remove_dead_nodes(Graph& graph);

/// Replaces what depends on no input with its value, which `host` computes. A value that is much larger than what it
/// is made from, such as a broadcast, stays a node: computing it costs less than loading it.
void fold_constants(Graph& graph, const Backend& host, const PlanOptions& options);

}  // namespace weft::plan
