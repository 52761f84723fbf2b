// A plan for a device that lacks the extended dtypes. The nodes that touch them run on the host, between its own parts.
#pragma once

#include "core/backend.h"

namespace weft {

std::unique_ptr<Plan> make_host_fallback_plan(const Graph& graph, const Backend& device, const PlanOptions& options);

}  // namespace weft
