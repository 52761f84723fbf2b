#pragma once

#include <optional>

#include "core/backend.h"

namespace weft::plan {

/// Drops the nodes that no output needs, except inputs.
void remove_dead_nodes(Graph& graph);

/// Whether the operation could be computed ahead, if its operands were constants.
inline bool is_foldable(const Operation& op) {
  return !op.is(Prim::Input) && !op.is(PrimKind::Loop) && !op.is(PrimKind::Internal);
}

enum class FoldSize : std::uint8_t { Small, Any };

/// Replaces what depends on no input with its value, which `host` computes or the weight store has. A value that is
/// much larger than what it is made from, such as a broadcast, stays a node: computing it costs less than loading it.
void fold_constants(Graph& graph, const Backend& host, const PlanOptions& options, FoldSize size = FoldSize::Any);

/// The value of a float32 constant of one element.
std::optional<float> scalar_of(const GraphNode& node);

}  // namespace weft::plan
