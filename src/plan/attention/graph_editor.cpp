#include "plan/attention/graph_editor.h"

#include <cmath>
#include <numeric>

#include "plan/constants.h"

namespace weft::plan {

GraphEditor::GraphEditor(Graph& graph) : graph_(graph), starts_(graph.use_counts()) {
  starts_.push_back(0);
  std::inclusive_scan(starts_.begin(), starts_.end(), starts_.begin());
  readers_.resize(starts_.back() + 1);
  for (const ValueId output : graph.outputs) readers_[--starts_[output]] = kNoValue;
  for (ValueId id = graph.size(); id-- > 0;) {
    for (const ValueId input : graph[id].inputs) readers_[--starts_[input]] = id;
  }
}

std::optional<float> GraphEditor::scalar(ValueId id) const { return scalar_of((*this)[id]); }

ValueId GraphEditor::add(GraphNode node) {
  added_.push_back(std::move(node));
  return graph_.size() + static_cast<ValueId>(added_.size()) - 1;
}

ValueId GraphEditor::emit(Operation op, std::vector<ValueId> inputs) {
  for (std::size_t i = first_of_edit_; i < added_.size(); ++i) {
    if (added_[i].inputs == inputs && static_cast<const Operation&>(added_[i]) == op)
      return graph_.size() + static_cast<ValueId>(i);
  }
  return add({std::move(op), std::move(inputs)});
}

ValueId GraphEditor::reshape(ValueId x, const Shape& target) {
  const DType dtype = (*this)[x].dtype();
  while ((*this)[x].is(Prim::Reshape) && (*this)[(*this)[x].inputs[0]].dtype() == dtype) x = (*this)[x].inputs[0];
  return shape(x) == target ? x : emit({Prim::Reshape, {target, dtype}}, {x});
}

ValueId GraphEditor::swapped(ValueId x) {
  const GraphNode& node = (*this)[x];
  const std::size_t rank = node.shape().size();
  const Shape result = node.shape().drop_last(2).append({node.shape().dim(-1), node.shape().dim(-2)});
  if (result.dim(-1) == 1 || result.dim(-2) == 1) return reshape(x, result);
  if (node.is(Prim::Reshape)) {
    const Shape& inner = shape(node.inputs[0]);
    if (inner.rank() >= 2 && inner.dim(-1) == result.dim(-2) && inner.dim(-2) == result.dim(-1) &&
        (*this)[node.inputs[0]].dtype() == node.dtype()) {
      return reshape(swapped(node.inputs[0]), result);
    }
  }
  Ints permutation = node.is(Prim::Transpose) ? node.as<TransposeAttrs>().permutation : Ints::sequence(rank);
  std::swap(permutation[rank - 2], permutation[rank - 1]);
  if (node.is(Prim::Transpose)) x = node.inputs[0];
  return permutation == Ints::sequence(rank)
             ? x
             : emit({Prim::Transpose, {result, node.dtype()}, TransposeAttrs{permutation}}, {x});
}

ValueId GraphEditor::scaled(ValueId x, double factor) {
  constexpr double kFloatRounding = 2.5e-7;
  if (std::abs(factor - 1) < kFloatRounding) return x;
  return emit({Prim::Binary, (*this)[x].type, BinaryOp::Mul},
              {x, constant(static_cast<float>(factor), DType::Float32)});
}

void GraphEditor::finish() {
  if (replacements_.empty()) return;
  const ValueId old_size = graph_.size();
  std::vector<ValueId> meant(old_size + added_.size());
  std::iota(meant.begin(), meant.end(), 0);
  for (const auto& [old, with] : replacements_) meant[old] = with;
  std::vector<GraphNode> old = std::exchange(graph_.nodes, {});
  const auto node_at = [&](ValueId id) -> GraphNode& { return id < old_size ? old[id] : added_[id - old_size]; };

  std::vector<bool> live(meant.size());
  std::vector<ValueId> open;
  const auto reach = [&](ValueId& id) {
    id = meant[id];
    if (!live[id]) open.push_back(id);
    live[id] = true;
  };
  for (ValueId& id : graph_.inputs) reach(id);
  for (ValueId& id : graph_.outputs) reach(id);
  while (!open.empty()) {
    GraphNode& node = node_at(open.back());
    open.pop_back();
    for (ValueId& input : node.inputs) reach(input);
  }

  // A new node goes where the first value that it stands for was, after whatever it needs.
  graph_.nodes.reserve(meant.size());
  std::vector<ValueId> renamed(meant.size(), kNoValue);
  for (ValueId next = 0; next < old_size; ++next) {
    if (live[meant[next]]) open.push_back(meant[next]);
    while (!open.empty()) {
      const ValueId id = open.back();
      GraphNode& node = node_at(id);
      const std::size_t waiting = open.size();
      for (std::size_t i = 0; renamed[id] == kNoValue && i < node.inputs.size(); ++i) {
        if (renamed[node.inputs[i]] == kNoValue) open.push_back(node.inputs[i]);
      }
      if (open.size() > waiting) continue;
      open.pop_back();
      if (renamed[id] != kNoValue) continue;
      for (ValueId& input : node.inputs) input = renamed[input];
      renamed[id] = graph_.add(std::move(node));
    }
  }
  for (ValueId& id : graph_.inputs) id = renamed[id];
  for (ValueId& id : graph_.outputs) id = renamed[id];
}

}  // namespace weft::plan
