#pragma once

#include <optional>

#include "backend/cuda/codegen/launch_list.h"

namespace weft::cuda {

/// Cuts a graph between its residual blocks, and lowers equal blocks only once, which makes a new length cheap. Nothing
/// is fused across a cut, and the result must run with `Addresses::Borrowed`. Gives nothing unless most of the graph
/// repeats.
std::optional<LaunchList> make_launch_list_by_blocks(const Graph& graph, const PlanOptions& options,
                                                     const Target& target, const std::shared_ptr<ShapeFamily>& family);

}  // namespace weft::cuda
