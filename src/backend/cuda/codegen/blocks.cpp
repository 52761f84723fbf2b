#include "backend/cuda/codegen/blocks.h"

#include <unordered_map>

namespace weft::cuda {
namespace {

// A value that this many nodes read, such as a mask that every layer takes, does not prevent a cut.
constexpr int kFewestUsesOfASideValue = 4;

// Kernels may depend on the contents of these constants. A block takes all others as inputs.
bool stays_constant(const GraphNode& node) {
  return node.is(Prim::Constant) && (node.type.elements() == 1 || node.dtype() == DType::Int32);
}

struct GraphBlock {
  ValueId begin, end;
  /// The outside values that the block reads, in the order of first use, and the block's values that are read outside.
  std::vector<ValueId> imports, exports;
  /// The index of the first block that computes the same function as this one.
  std::size_t form = 0;
};

// A block ends at a value that has several readers and is the only one live, as the input of a residual block is.
std::vector<GraphBlock> cut_into_blocks(const Graph& graph) {
  const std::vector<int> uses = graph.use_counts();
  std::vector<int> unread = uses;
  std::vector<bool> is_output(uses.size());
  for (const ValueId output : graph.outputs) is_output[output] = true;
  const auto counts_as_live = [&](ValueId id) {
    return !graph[id].is_leaf() && !is_output[id] &&
           (uses[id] < kFewestUsesOfASideValue || graph[id].is(PrimKind::View));
  };
  std::vector<GraphBlock> blocks = {{0, graph.size()}};
  int live = 0;
  for (ValueId id = 0; id + 1 < graph.size(); ++id) {
    for (const ValueId input : graph[id].inputs) live -= --unread[input] == 0 && counts_as_live(input);
    if (!counts_as_live(id) || uses[id] == 0 || ++live > 1 || uses[id] == 1 || graph[id].is(PrimKind::View)) continue;
    blocks.back().end = id + 1;
    blocks.push_back({id + 1, graph.size()});
  }
  return blocks;
}

// Sets each block's imports, exports and form. Returns how many nodes the distinct blocks have in all.
ValueId find_forms(const Graph& graph, std::vector<GraphBlock>& blocks) {
  std::vector<ValueId> last_reader(graph.nodes.size());
  for (ValueId id = 0; id < graph.size(); ++id) {
    for (const ValueId input : graph[id].inputs) last_reader[input] = id;
  }
  for (const ValueId output : graph.outputs) last_reader[output] = graph.size();
  std::unordered_map<Fingerprint, std::size_t, Fingerprint::Hash> forms;
  std::vector<std::int64_t> words, numbers(graph.nodes.size());
  ValueId distinct = 0;
  for (GraphBlock& block : blocks) {
    Fingerprint key = Fingerprint::start();
    words.clear();
    std::int64_t next = 0;
    for (ValueId id = block.begin; id < block.end; ++id) {
      if (graph[id].is_leaf()) continue;
      for (const ValueId input : graph[id].inputs) {
        const GraphNode& node = graph[input];
        if ((node.is_leaf() || input < block.begin) && std::ranges::find(block.imports, input) == block.imports.end()) {
          block.imports.push_back(input);
          numbers[input] = next++;
          append_key({stays_constant(node) ? Prim::Constant : Prim::Input, node.type}, words);
          if (stays_constant(node)) key.add(node.constant->fingerprint());
        }
        words.push_back(-1 - numbers[input]);
      }
      numbers[id] = next++;
      append_key(graph[id], words);
      words.push_back(last_reader[id] >= block.end);
      if (last_reader[id] >= block.end) block.exports.push_back(id);
    }
    const auto [entry, is_new] = forms.try_emplace(key.add(words), &block - blocks.data());
    block.form = entry->second;
    if (is_new) distinct += block.end - block.begin;
  }
  return distinct;
}

Graph graph_of_block(const Graph& graph, const GraphBlock& block, std::vector<ValueId>& renamed) {
  Graph part;
  part.nodes.reserve(block.imports.size() + block.end - block.begin);
  for (const ValueId id : block.imports)
    renamed[id] = stays_constant(graph[id]) ? part.add(graph[id]) : part.add_input(graph[id].type);
  for (ValueId id = block.begin; id < block.end; ++id) {
    if (graph[id].is_leaf()) continue;
    GraphNode node = graph[id];
    for (ValueId& input : node.inputs) input = renamed[input];
    renamed[id] = part.add(std::move(node));
  }
  for (const ValueId id : block.exports) part.outputs.push_back(renamed[id]);
  return part;
}

// Joins the blocks' launch lists into one, whose graph has only the nodes that the launches name.
class BlockJoiner {
 public:
  explicit BlockJoiner(const Graph& graph) : graph_(graph), places_(graph.nodes.size(), kNoValue) {
    whole_.graph.nodes.reserve(graph.nodes.size());
    for (const ValueId input : graph.inputs) whole_.graph.inputs.push_back(place_of(input));
  }

  void add(const GraphBlock& block, const LaunchList& part) {
    std::vector<ValueId> renamed(part.graph.nodes.size(), kNoValue);
    auto input = part.graph.inputs.begin();
    for (const ValueId id : block.imports) {
      if (!stays_constant(graph_[id])) renamed[*input++] = place_of(id);
    }
    const auto rename = [&](ValueId& id) {
      if (id == kNoValue) return;
      if (renamed[id] == kNoValue) renamed[id] = add_node(part.graph[id]);
      id = renamed[id];
    };
    for (Launch launch : part.launches) {
      for (Argument& argument : launch.arguments) rename(argument.value);
      // A library or the host is also given its node, and the shapes of that node's operands.
      if (launch.anchor != kNoValue) {
        GraphNode anchor = part.graph[launch.anchor];
        for (ValueId& operand : anchor.inputs) operand = add_node(part.graph[operand]);
        launch.anchor = whole_.graph.add(std::move(anchor));
      }
      whole_.launches.push_back(std::move(launch));
    }
    for (std::size_t i = 0; i < block.exports.size(); ++i)
      rename(places_[block.exports[i]] = part.storage[part.graph.outputs[i]]);
  }

  LaunchList finish() && {
    for (const ValueId output : graph_.outputs) whole_.graph.outputs.push_back(place_of(output));
    for (ValueId id = 0; id < whole_.graph.size(); ++id) whole_.storage.push_back(id);
    return std::move(whole_);
  }

 private:
  ValueId add_node(const GraphNode& node) {
    whole_.graph.nodes.push_back(
        {{node.is(Prim::Constant) ? Prim::Constant : Prim::Input, node.type}, {}, node.constant});
    return whole_.graph.size() - 1;
  }

  ValueId place_of(ValueId id) {
    if (places_[id] == kNoValue) places_[id] = add_node(graph_[id]);
    return places_[id];
  }

  const Graph& graph_;
  LaunchList whole_;
  std::vector<ValueId> places_;
};

}  // namespace

std::optional<LaunchList> make_launch_list_by_blocks(const Graph& graph, const PlanOptions& options,
                                                     const Target& target, const std::shared_ptr<ShapeFamily>& family) {
  std::vector<GraphBlock> blocks = cut_into_blocks(graph);
  if (blocks.size() < 3 || 2 * find_forms(graph, blocks) > graph.size()) return std::nullopt;
  std::vector<LaunchList> parts(blocks.size());
  std::vector<ValueId> renamed(graph.nodes.size());
  BlockJoiner joined(graph);
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    if (blocks[i].form == i) {
      // Each form has a family of its own, so that only what differs between calls counts as varying.
      const Fingerprint variant =
          Fingerprint::start().add(reinterpret_cast<std::intptr_t>(family.get())).add(static_cast<std::int64_t>(i));
      parts[i] = make_launch_list(graph_of_block(graph, blocks[i], renamed), options, target, Sizes::AsSeen,
                                  static_cast<std::int64_t>(variant.low));
    }
    joined.add(blocks[i], parts[blocks[i].form]);
  }
  LaunchList list = std::move(joined).finish();
  list.is_general = true;
  list.family = family;
  return list;
}

}  // namespace weft::cuda
