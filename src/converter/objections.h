#pragma once

#include "graph_model/format/graph_def.h"
#include "weft/convert.h"

namespace weft::converter {

/// Of these nodes, which stand outside any function.
TfjsObjections objections_to(const std::vector<const tf::NodeDef*>& nodes);

}  // namespace weft::converter
