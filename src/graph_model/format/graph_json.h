// Graphs and signatures in protobuf's JSON form, as `model.json` holds them.
#pragma once

#include "graph_model/format/graph_def.h"
#include "weft/json.h"

namespace weft::tf {

/// Fields may be in camelCase or snake_case, integers may be strings, and enums may be names or numbers.
GraphDef graph_from_json(const Json& topology);
Signature signature_from_json(const Json& signature);

Json shape_to_json(const PartialShape& shape);
/// The values of constants become weights.
io::ModelArtifacts graph_to_artifacts(const GraphDef& graph);

}  // namespace weft::tf
