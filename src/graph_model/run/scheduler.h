// Makes programs of TensorFlow's graphs and functions.
#pragma once

#include "graph_model/format/graph_def.h"
#include "graph_model/run/runner_names.h"

namespace weft::tf {

/// Inputs and outputs are named as a node's inputs are. `effects` are nodes that must run although nothing reads them.
/// Throws if the outputs depend on a cycle, or on a name that the graph lacks.
GraphProgram schedule(const NodeList& nodes, const std::vector<std::string>& inputs,
                      const std::vector<std::string>& outputs, const std::vector<std::string>& effects = {});
GraphProgram schedule(const FunctionDef& function);

}  // namespace weft::tf
