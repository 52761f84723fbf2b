// KV caches, and other values that grow by concatenation. `concat(past, new)` writes the new rows into spare capacity
// behind the old ones. Its result is a view of that storage, and `past` stays a valid, shorter view.
#pragma once

#include "core/backend.h"

namespace weft {

/// The back end's own plan, if the graph has no such concatenation.
std::unique_ptr<Plan> make_appending_plan(Graph graph, const Backend& backend, const PlanOptions& options);

}  // namespace weft
