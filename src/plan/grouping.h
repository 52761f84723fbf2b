// Decides which nodes share a launch.
#pragma once

#include <optional>
#include <vector>

#include "plan/access.h"

namespace weft::plan {

/// The nodes of one step, in ascending order. At most one is an anchor.
using Group = std::vector<ValueId>;

/// Puts each needed node in one group, such that no groups depend on each other in a cycle.
std::vector<Group> group_nodes(const Graph& graph, const AccessMap& access, const FusionPolicy& policy);

/// The launch for a group, or nothing if its nodes cannot share one loop.
std::optional<Step> make_step(const Graph& graph, const AccessMap& access, const Group& group);

}  // namespace weft::plan
