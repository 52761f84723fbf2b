#pragma once

#include "core/graph.h"

namespace weft::plan {

/// Says whether a back end's kernels take an attention whose operands have these shapes.
using AttentionFilter = std::function<bool(const Shape& query, const Shape& value, float scale)>;

/// Replaces each softmax between two products, with its scale and masks, by an Attention. Where the graph has its
/// gradient as well, that becomes an AttentionGrad. A softmax whose scores or weights serve anything else stays.
/// Without `with_gradients`, an attention whose gradient is in the graph stays as it is.
void fuse_attention(Graph& graph, bool with_gradients, const AttentionFilter& accepts = {});

}  // namespace weft::plan
