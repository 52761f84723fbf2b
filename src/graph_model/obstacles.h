// What would stop a graph, found without running it.
#pragma once

#include "graph_model/run/library.h"
#include "graph_model/run/model_state.h"

namespace weft::tf {

/// The attributes and types that the nodes' built-in ops refuse. Each is listed once, with the first node that has it.
std::vector<std::string> refusals_among(const std::vector<const NodeDef*>& nodes);

/// Functions that are missing or malformed, and constants without values. With a `state`, also the variables and
/// tables that neither it nor the program fills.
std::vector<std::string> faults_in(const GraphProgram& program, const Library& library, const ModelState* state);

}  // namespace weft::tf
