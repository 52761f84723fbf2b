#pragma once

#include <string_view>
#include <vector>

#include "core/backend.h"

namespace weft::plan {

/// Rewrites a graph into one with the same inputs and outputs that does less work. `host` computes the constants.
Graph optimize(Graph graph, const PlanOptions& options, const Backend& host);

/// The names that `PlanOptions::disabled_rules` can hold to switch a rewrite off.
std::vector<std::string_view> rule_names();

}  // namespace weft::plan
