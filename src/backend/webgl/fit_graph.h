#pragma once

#include "core/backend.h"

namespace weft::webgl {

/// Gives a graph the forms that the fragment shaders take. A product's channels fill whole texels, by padding its
/// operands with zeros and cutting its result. A concatenation has no more parts than there are texture units.
Graph fit_graph(Graph graph, const PlanOptions& options);

}  // namespace weft::webgl
