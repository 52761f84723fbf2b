#pragma once

#include "core/backend.h"

namespace weft {

/// Takes a graph through the passes that come before a back end, and compiles it.
std::unique_ptr<Plan> make_plan(Graph graph, const Backend& backend, const PlanOptions& options);

}  // namespace weft
