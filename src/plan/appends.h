// Finds KV caches: inputs that a graph returns with a few rows concatenated to them.
#pragma once

#include <bit>
#include <optional>

#include "core/graph.h"
#include "core/rounding.h"
#include "weft/limits.h"

namespace weft::plan {

/// A cache as `planes` runs of rows, each with room for `capacity`.
struct CacheLayout {
  std::int64_t planes;
  std::int64_t capacity;
  std::size_t row_bytes;

  std::size_t bytes(std::int64_t rows) const { return planes * rows * row_bytes; }
  bool operator==(const CacheLayout&) const = default;
};

struct Append {
  /// Positions among the graph's inputs and outputs.
  std::size_t input;
  std::size_t output;
  CacheLayout layout;
  std::int64_t old_rows;
  std::int64_t rows;
};

/// The rows that a cache of `rows` rows has room for. It depends on the length alone, so that a plan can compute it. It
/// doubles while the cache is small, and then grows by a third or a half at a time.
inline std::int64_t capacity_for(std::int64_t rows) {
  constexpr std::int64_t kMostDoubledRows = 512;
  const auto power = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(rows)));
  return round_up(rows, rows <= kMostDoubledRows ? power : power / 2);
}

/// Matches an output that is a large input, which nothing else reads, with a few rows added at its end.
inline std::optional<Append> as_append(const Graph& graph, const std::vector<int>& uses, std::size_t output) {
  constexpr std::int64_t kLeastOldRowsForEachNew = 4;
  const GraphNode& node = graph[graph.outputs[output]];
  if (!node.is(Prim::Concat) || node.inputs.size() != 2 || !is_native(node.dtype())) return std::nullopt;
  const GraphNode& past = graph[node.inputs[0]];
  const int axis = node.as<AxisAttrs>().axis;
  const std::int64_t old_rows = past.shape()[axis];
  const std::int64_t rows = node.shape()[axis];
  if (!past.is(Prim::Input) || uses[node.inputs[0]] != 1 || past.type.bytes() < Buffer::kLargeBytes ||
      rows == old_rows || old_rows < kLeastOldRowsForEachNew * (rows - old_rows) || rows > INT32_MAX ||
      node.type.bytes() > limits().tensor_bytes / 2 ||
      std::count(graph.outputs.begin(), graph.outputs.end(), graph.outputs[output]) > 1) {
    return std::nullopt;
  }
  const CacheLayout layout{node.shape().slice(0, axis).elements(), capacity_for(rows),
                           node.shape().drop_first(axis + 1).elements() * element_bytes(node.dtype())};
  // Such short rows are more likely features that are joined once than the positions of a growing cache.
  if (layout.planes > 1 && layout.row_bytes < 64) return std::nullopt;
  const auto input = std::find(graph.inputs.begin(), graph.inputs.end(), node.inputs[0]) - graph.inputs.begin();
  return Append{static_cast<std::size_t>(input), output, layout, old_rows, rows};
}

inline std::vector<Append> find_appends(const Graph& graph) {
  const auto is_concat = [&](ValueId id) { return graph[id].is(Prim::Concat); };
  std::vector<Append> appends;
  if (std::any_of(graph.outputs.begin(), graph.outputs.end(), is_concat)) {
    const std::vector<int> uses = graph.use_counts();
    for (std::size_t i = 0; i < graph.outputs.size(); ++i) {
      if (const std::optional<Append> append = as_append(graph, uses, i)) appends.push_back(*append);
    }
  }
  return appends;
}

}  // namespace weft::plan
