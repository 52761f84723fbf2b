// Host fallback: a plan for a graph with nodes that the device cannot run, such as those on the extended dtypes. The
// graph is cut into parts, which run on the host and the device in turn.
#pragma once

#include "core/backend.h"

namespace weft {

std::unique_ptr<Plan> make_host_fallback_plan(const Graph& graph, const Backend& device, const PlanOptions& options);

}  // namespace weft
