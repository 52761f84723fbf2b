#include "plan/constants.h"

#include <algorithm>
#include <unordered_map>

#include "core/coarse.h"
#include "core/weight_store.h"

namespace weft::plan {
namespace {

constexpr std::size_t kAlwaysFoldedBytes = std::size_t{1} << 20;

std::vector<bool> find_foldable(const Graph& graph, FoldSize size) {
  std::vector<bool> foldable(graph.nodes.size());
  for (ValueId id = 0; id < graph.size(); ++id) {
    const GraphNode& node = graph[id];
    foldable[id] = node.is(Prim::Constant);
    if (node.is_leaf() || !is_foldable(node) ||
        !std::all_of(node.inputs.begin(), node.inputs.end(), [&](ValueId input) { return foldable[input]; })) {
      continue;
    }
    std::size_t operand_bytes = 0;
    for (const ValueId input : node.inputs) operand_bytes += graph[input].type.bytes();
    foldable[id] = node.type.bytes() <= (size == FoldSize::Small ? Buffer::kLargeBytes - 1
                                                                 : std::max(kAlwaysFoldedBytes, 16 * operand_bytes));
  }
  return foldable;
}

/// A copy of the nodes that compute some values from constants alone. The constants become its inputs, so that the plan
/// which runs it does not pack them.
struct ConstantSubgraph {
  /// Gives up, and returns false, past `most_nodes`.
  bool collect(const Graph& graph, const std::vector<ValueId>& values, std::size_t most_nodes) {
    std::vector<ValueId> found = values;
    std::unordered_map<ValueId, ValueId> renamed;
    for (const ValueId id : values) renamed[id];
    for (std::size_t i = 0; i < found.size(); ++i) {
      if (found.size() > most_nodes) return false;
      for (const ValueId input : graph[found[i]].inputs) {
        if (renamed.try_emplace(input).second) found.push_back(input);
      }
    }
    std::sort(found.begin(), found.end());
    for (const ValueId id : found) {
      if (graph[id].is_leaf()) operands.push_back(graph[id].constant);
      renamed[id] = graph[id].is_leaf() ? work.add_input(graph[id].type) : work.add(graph[id]);
      for (ValueId& input : work.nodes.back().inputs) input = renamed[input];
    }
    for (const ValueId id : values) work.outputs.push_back(renamed[id]);
    return true;
  }

  std::vector<BufferPtr> run(const Backend& host, int threads) const {
    // An operand that is not in memory is read through a temporary copy, so that it does not stay in memory afterwards.
    std::vector<BufferPtr> inputs;
    for (const BufferPtr& operand : operands) {
      inputs.push_back(operand->on_host() ? operand : operand->transient_copy());
    }
    std::vector<BufferPtr> values(work.outputs.size());
    host.compile(work, {.optimize = false, .threads = threads})->run(inputs, values, {});
    return values;
  }

  Graph work;
  std::vector<BufferPtr> operands;
};

/// A large folded weight is mostly wanted only to be packed, so it is made when it is read and not kept.
class FoldedWeight final : public BufferSource {
 public:
  FoldedWeight(ConstantSubgraph subgraph, const Backend& host) : subgraph_(std::move(subgraph)), host_(host) {}
  BufferPtr make() const override { return subgraph_.run(host_, 1)[0]; }

 private:
  ConstantSubgraph subgraph_;
  const Backend& host_;
};

/// Whether the subgraph is just a transpose of a weight and any reshapes, as for a filter that is stored with its
/// output channels first.
bool only_transposes_weight(const ConstantSubgraph& subgraph) {
  const std::vector<GraphNode>& nodes = subgraph.work.nodes;
  return nodes.size() >= 2 && nodes[1].is(Prim::Transpose) && nodes[1].dtype() == DType::Float32 &&
         subgraph.operands[0]->is_constant() &&
         std::all_of(nodes.begin() + 2, nodes.end(), [](const GraphNode& node) { return node.is(Prim::Reshape); });
}

/// Transposes a weight and frees the original's bytes, so that it is held only once. If anything reads the original
/// again, it is transposed back.
BufferPtr move_weight(const ConstantSubgraph& subgraph, const Fingerprint& recipe, const Backend& host) {
  ConstantSubgraph forward = subgraph;
  forward.work.nodes.resize(2);
  forward.work.outputs = {1};
  BufferPtr moved = forward.run(host, 1)[0];
  moved->set_recipe(recipe);
  moved->publish();
  const Ints& permutation = forward.work[1].as<TransposeAttrs>().permutation;
  Ints inverse = permutation;
  for (std::size_t axis = 0; axis < permutation.size(); ++axis) inverse[permutation[axis]] = static_cast<int>(axis);
  ConstantSubgraph back{.operands = {moved}};
  const ValueId input = back.work.add_input(forward.work[1].type);
  back.work.outputs = {back.work.add({Prim::Transpose, forward.work[0].type, TransposeAttrs{inverse}}, {input})};
  subgraph.operands[0]->release(std::make_shared<FoldedWeight>(std::move(back), host));
  return moved;
}

class ConstantFolder {
 public:
  ConstantFolder(Graph& graph, const Backend& host, const PlanOptions& options)
      : graph_(graph), host_(host), options_(options) {}

  /// Returns whether anything changed.
  bool fold(FoldSize size) {
    bool changed = false;
    for (GraphNode& node : graph_.nodes) {
      if (node.is(Prim::Reshape) && graph_[node.inputs[0]].is(Prim::Constant)) {
        node = {{Prim::Constant, node.type}, {}, graph_[node.inputs[0]].constant};
        changed = true;
      }
    }
    foldable_ = find_foldable(graph_, size);
    const std::vector<ValueId> wanted = find_wanted();
    if (wanted.empty()) return changed;
    find_recipes();
    std::vector<BufferPtr> values;
    std::vector<ValueId> missing;
    for (const ValueId id : wanted) {
      values.push_back(find_or_defer(id));
      if (values.back() == nullptr) missing.push_back(id);
    }
    const std::vector<BufferPtr> computed = compute(missing);
    auto next = computed.begin();
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      graph_[wanted[i]] = {{Prim::Constant, graph_[wanted[i]].type}, {}, values[i] != nullptr ? values[i] : *next++};
    }
    return true;
  }

 private:
  std::vector<ValueId> find_wanted() const {
    std::vector<bool> is_wanted(graph_.nodes.size());
    for (const ValueId output : graph_.outputs) is_wanted[output] = true;
    for (ValueId id = 0; id < graph_.size(); ++id) {
      if (foldable_[id]) continue;
      for (const ValueId input : graph_[id].inputs) is_wanted[input] = true;
    }
    std::vector<ValueId> wanted;
    for (ValueId id = 0; id < graph_.size(); ++id) {
      if (is_wanted[id] && foldable_[id] && !graph_[id].is_leaf()) wanted.push_back(id);
    }
    return wanted;
  }

  void find_recipes() {
    recipes_.resize(graph_.nodes.size());
    std::vector<std::int64_t> key;
    for (ValueId id = 0; id < graph_.size(); ++id) {
      const GraphNode& node = graph_[id];
      if (!foldable_[id] || node.is_leaf()) continue;
      key.assign({kFoldedRecipeTag});
      append_key(node, key);
      for (const ValueId input : node.inputs) {
        if (graph_[input].is_leaf()) append_key(graph_[input], key);
      }
      recipes_[id] = Fingerprint::start().add(key);
      for (const ValueId input : node.inputs) {
        recipes_[id].add(graph_[input].is_leaf() ? graph_[input].constant->fingerprint() : recipes_[input]);
      }
    }
  }

  BufferPtr find_or_defer(ValueId id) const {
    // A value that takes many nodes is not deferred: it may share them with other values, and each would compute them
    // again.
    constexpr std::size_t kMostDeferredNodes = 24;
    if (BufferPtr known = find_prepared(recipes_[id])) return known;
    const std::size_t bytes = graph_[id].type.bytes();
    ConstantSubgraph subgraph;
    if (bytes < Buffer::kLargeBytes || !subgraph.collect(graph_, {id}, kMostDeferredNodes)) return nullptr;
    return prepare(recipes_[id], [&] {
      const BufferPtr original = only_transposes_weight(subgraph) ? subgraph.operands[0] : nullptr;
      if (original != nullptr && original->on_host()) return move_weight(subgraph, recipes_[id], host_);
      BufferPtr value = Buffer::deferred(std::make_shared<FoldedWeight>(std::move(subgraph), host_), bytes);
      value->set_recipe(recipes_[id]);
      // A transpose is coarse if its original is. Asking the result instead would compute all of it.
      if (original != nullptr) value->known_coarse() = is_coarse(*original) ? Buffer::Answer::Yes : Buffer::Answer::No;
      return value;
    });
  }

  std::vector<BufferPtr> compute(const std::vector<ValueId>& missing) const {
    if (missing.empty()) return {};
    ConstantSubgraph subgraph;
    subgraph.collect(graph_, missing, SIZE_MAX);
    std::vector<BufferPtr> values = subgraph.run(host_, options_.threads);
    for (std::size_t i = 0; i < values.size(); ++i) {
      // A result may share its buffer with an operand or another result, and then must not get a recipe of its own.
      if (values[i].use_count() == 1 && values[i]->bytes() > Buffer::kTinyBytes) {
        values[i]->set_recipe(recipes_[missing[i]]);
      }
      values[i] = prepare(recipes_[missing[i]], [&] { return values[i]; });
    }
    return values;
  }

  Graph& graph_;
  const Backend& host_;
  const PlanOptions& options_;
  std::vector<bool> foldable_;
  std::vector<Fingerprint> recipes_;
};

}  // namespace

std::optional<float> scalar_of(const GraphNode& node) {
  if (!node.is(Prim::Constant) || node.dtype() != DType::Float32 || node.type.elements() != 1) return std::nullopt;
  return *node.constant->data<float>();
}

void remove_dead_nodes(Graph& graph) {
  std::vector<char> live(graph.nodes.size());
  for (const ValueId input : graph.inputs) live[input] = true;
  for (const ValueId output : graph.outputs) live[output] = true;
  for (ValueId id = graph.size(); id-- > 0;) {
    if (!live[id]) continue;
    for (const ValueId input : graph[id].inputs) live[input] = true;
  }
  if (std::find(live.begin(), live.end(), 0) == live.end()) return;
  std::vector<ValueId> renamed(graph.nodes.size());
  ValueId kept = 0;
  for (ValueId id = 0; id < graph.size(); ++id) {
    if (!live[id]) continue;
    for (ValueId& input : graph[id].inputs) input = renamed[input];
    if (kept != id) graph[kept] = std::move(graph[id]);
    renamed[id] = kept++;
  }
  graph.nodes.erase(graph.nodes.begin() + kept, graph.nodes.end());
  for (ValueId& input : graph.inputs) input = renamed[input];
  for (ValueId& output : graph.outputs) output = renamed[output];
}

void fold_constants(Graph& graph, const Backend& host, const PlanOptions& options, FoldSize size) {
  if (ConstantFolder(graph, host, options).fold(size)) remove_dead_nodes(graph);
}

}  // namespace weft::plan
