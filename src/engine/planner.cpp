#include "engine/planner.h"

#include "engine/appending_plan.h"
#include "engine/backends.h"
#include "plan/loops.h"
#include "plan/optimize.h"

namespace weft {

std::unique_ptr<Plan> make_plan(Graph graph, const Backend& backend, const PlanOptions& options) {
  if (!options.backend.loops) plan::unroll_loops(graph);
  if (options.optimize) graph = plan::optimize(std::move(graph), options, host_backend());
  if (options.backend.in_place && options.allows("append_in_place")) {
    return make_appending_plan(std::move(graph), backend, options);
  }
  return backend.compile(std::move(graph), options);
}

}  // namespace weft
