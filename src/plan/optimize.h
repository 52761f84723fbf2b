#pragma once

#include "core/backend.h"

namespace weft::plan {

/// Rewrites a graph into one with the same inputs and outputs that does less work. `host` computes the constants.
Graph optimize(Graph graph, const PlanOptions& options, const Backend& host);

}  // namespace weft::plan
