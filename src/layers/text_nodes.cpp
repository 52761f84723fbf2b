#include "layers/text_nodes.h"

#include <algorithm>

namespace weft::layer_impl {
namespace {

struct TextUse {
  bool reads = false;
  bool gives = false;
  bool has_weights = false;
};

TextUse text_use_of(const Layer& layer) {
  const Layer::State& state = state_of(layer);
  if (state.network) {
    const Network::Text& text = state.network->text;
    const bool reads = !text.nodes.empty();
    return {reads, text.needs_interpreting || (reads && state.network->outputs.size() > 1),
            std::find(text.follow_weights.begin(), text.follow_weights.end(), true) != text.follow_weights.end()};
  }
  const std::string& name = state.class_name;
  TextUse use{name == "TextVectorization" || name == "StringLookup" || name == "Hashing" || name == "HashedCrossing",
              name == "StringLookup" && state.config.get_bool("invert", false), !state.parameters.empty()};
  for (const Sublayer& inner : state.sublayers) {
    const TextUse within = text_use_of(inner.layer);
    use = {use.reads || within.reads, use.gives || within.gives, use.has_weights || within.has_weights};
  }
  return use;
}

bool holds_strings(const Tensor& x) { return x.defined() && x.dtype() == DType::String; }

}  // namespace

void note_text_node(Network& network, const LayerNode& node) {
  Network::Text& text = network.text;
  const TextUse use = text_use_of(node.layer);
  bool follows_weights = use.has_weights;
  for (const Port& port : node.inputs) follows_weights |= text.follow_weights[port.node];
  text.follow_weights.push_back(follows_weights);
  if (use.reads) text.nodes.push_back(network.nodes.size() - 1);
  // Weights that ran before the plan would not be trained.
  text.needs_interpreting |= use.gives || (use.reads && follows_weights);
}

TextResults run_text_nodes(const Network& network, std::span<Tensor> inputs, const std::vector<Port>& wanted,
                           bool training) {
  const std::vector<std::size_t>& nodes = network.text.nodes;
  if (nodes.empty()) return {{}, std::none_of(inputs.begin(), inputs.end(), holds_strings)};
  const TextResults none{Tensors(nodes.size()), false};
  if (network.text.needs_interpreting) return none;

  const Tensor unread = 0;
  TextResults results{Tensors(nodes.size(), unread)};
  const std::vector<bool> needed = needed_nodes(network, wanted, results.values);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (needed[network.inputs[i]] && holds_strings(inputs[i])) return none;
  }
  std::vector<Port> ports;
  for (const std::size_t node : nodes) {
    if (needed[node]) ports.push_back({node});
  }
  const ForwardPass pass =
      run_network(network, {.inputs = {inputs.begin(), inputs.end()}, .training = training}, ports);
  for (std::size_t k = 0, next = 0; k < nodes.size(); ++k) {
    if (!needed[nodes[k]]) continue;
    if (pass.masks[next].defined()) return none;
    results.values[k] = pass.outputs[next++];
  }
  std::replace_if(inputs.begin(), inputs.end(), holds_strings, unread);
  return results;
}

}  // namespace weft::layer_impl
