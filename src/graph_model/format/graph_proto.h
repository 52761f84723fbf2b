#pragma once

#include <string_view>

#include "graph_model/format/graph_def.h"

namespace weft::tf {

/// Reads a binary GraphDef. The result does not refer to `bytes`.
GraphDef graph_from_proto(std::string_view bytes);

}  // namespace weft::tf
