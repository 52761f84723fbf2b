#pragma once

#include "core/graph.h"

namespace weft::plan {

/// Replaces each softmax between two products, with its scale and masks, by an Attention. Where the graph has its
/// gradient as well, that becomes an AttentionGrad. A softmax whose scores or weights serve anything else stays.
void fuse_attention(Graph& graph);

}  // namespace weft::plan
