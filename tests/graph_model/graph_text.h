// Graphs written as text, and turned into what TF.js's converter writes.
#pragma once

#include <string_view>

#include "support/harness.h"
#include "support/literal.h"
#include "weft/graph_model.h"

namespace weft::test {

/// One node on each line:
///
///     x = Placeholder() {"dtype": "DT_FLOAT", "shape": "<-1,3>"}
///     w = [1.0, 2, 3]
///     y = Mul(x, w)
///
/// A literal makes a Const with a weight. Attributes are plain JSON, in which "DT_..." is a type, "@name" a function
/// and "<...>" a shape. The lines from `def name(arguments)` to `return outputs` make a function.
io::ModelArtifacts graph_artifacts(std::string_view text);
inline GraphModel graph_of(std::string_view text) { return GraphModel(graph_artifacts(text)); }

}  // namespace weft::test
