#pragma once

#include "core/graph.h"

namespace weft::plan {

/// Replaces each loop with a copy of its body for each step.
void unroll_loops(Graph& graph);

}  // namespace weft::plan
