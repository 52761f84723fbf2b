#include "plan/optimize.h"

namespace weft::plan {

Graph optimize(Graph graph, const PlanOptions&, const Backend&) { return graph; }

}  // namespace weft::plan
