// Changes to a graph that depend on what reads a value, which a rule cannot see.
#pragma once

#include <deque>
#include <optional>
#include <span>

#include "core/graph.h"

namespace weft::plan {

class GraphEditor {
 public:
  explicit GraphEditor(Graph& graph);

  /// References stay valid until `finish`.
  const GraphNode& operator[](ValueId id) const { return id < graph_.size() ? graph_[id] : added_[id - graph_.size()]; }
  const Shape& shape(ValueId id) const { return (*this)[id].shape(); }
  /// In the graph as it was given, once for each operand. kNoValue stands for an output.
  std::span<const ValueId> readers(ValueId id) const { return {&readers_[starts_[id]], &readers_[starts_[id + 1]]}; }
  /// The value of a float32 Constant with one element.
  std::optional<float> scalar(ValueId id) const;

  /// Equal nodes that are added after one call of this are one value.
  void begin_edit() { first_of_edit_ = added_.size(); }
  ValueId emit(Operation op, std::vector<ValueId> inputs);
  template <class T>
  ValueId constant(T value, DType dtype) {
    return add({{Prim::Constant, {{}, dtype}}, {}, Buffer::copy_of(&value, sizeof value)});
  }
  ValueId reshape(ValueId x, const Shape& shape);
  /// Swaps the last two axes. It undoes an earlier transpose where it can.
  ValueId swapped(ValueId x);
  ValueId scaled(ValueId x, double factor);

  void replace(ValueId old, ValueId with) { replacements_.emplace_back(old, with); }
  /// Carries the replacements out.
  void finish();

 private:
  ValueId add(GraphNode node);

  Graph& graph_;
  std::vector<int> starts_;
  std::vector<ValueId> readers_;
  std::deque<GraphNode> added_;
  std::size_t first_of_edit_ = 0;
  std::vector<std::pair<ValueId, ValueId>> replacements_;
};

}  // namespace weft::plan
