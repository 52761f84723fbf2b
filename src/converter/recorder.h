#pragma once

#include "core/graph.h"
#include "weft/compile.h"

namespace weft::converter {

/// All that `function` records for inputs of these types, with the values of variables as constants. Unlike `compile`,
/// it keeps the ops that were computed at once, as other sizes would give them other results.
/// Throws `TraceError` if the function reads a value that depends on the inputs, or keeps state between calls.
Graph record_function(const CompiledFunction::Body& function, const std::vector<TensorType>& inputs);

}  // namespace weft::converter
