#pragma once

#include "converter/samples.h"
#include "weft/graph_model.h"

namespace weft::converter {

/// Runs both on made-up inputs of these types, and says how their outputs differ. Empty if they do not, or if the
/// function does not take such inputs. Of a function that draws random numbers, only the shapes count.
std::string difference(const CompiledFunction::Body& function, const GraphModel& converted, const Sample& sample,
                       bool is_random);

}  // namespace weft::converter
