// Grows a decoder's KV cache in place. `concat(past, new)` writes the new rows into spare capacity behind the old ones.
// Its result is a view of that storage, and `past` stays a valid, shorter view.
#pragma once

#include "backend/cuda/codegen/launch_list.h"

namespace weft::cuda {

/// Gives null, and leaves `graph` as it was, if the graph has no such concatenation.
std::unique_ptr<Plan> try_appending_plan(Graph& graph, const PlanOptions& options, const Target& target, Sizes sizes);

}  // namespace weft::cuda
