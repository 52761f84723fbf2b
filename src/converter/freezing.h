// For a TensorFlow graph that cannot be traced, as its control flow or its shapes depend on the data.
#pragma once

#include "weft/graph_model.h"

namespace weft::converter {

/// The graph's own ops, with its variables as constants, its functions inlined, and its loops and conditions as Switch
/// and Merge. Throws if TF.js lacks an op, or is known to get one wrong.
io::ModelArtifacts frozen_graph(const GraphModel& model);

}  // namespace weft::converter
