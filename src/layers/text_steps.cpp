#include "layers/text_steps.h"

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
    const bool reads = !text.steps.empty();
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

void note_text_step(Network& network, const Step& step) {
  Network::Text& text = network.text;
  const TextUse use = text_use_of(step.layer);
  bool follows_weights = use.has_weights;
  for (const Port& port : step.inputs) follows_weights |= text.follow_weights[port.step];
  text.follow_weights.push_back(follows_weights);
  if (use.reads) text.steps.push_back(network.steps.size() - 1);
  // Weights that ran before the plan would not be trained.
  text.needs_interpreting |= use.gives || (use.reads && follows_weights);
}

TextResults run_text_steps(const Network& network, std::span<Tensor> inputs, const std::vector<Port>& wanted,
                           bool training) {
  const std::vector<std::size_t>& steps = network.text.steps;
  if (steps.empty()) return {{}, std::none_of(inputs.begin(), inputs.end(), holds_strings)};
  const TextResults none{Tensors(steps.size()), false};
  if (network.text.needs_interpreting) return none;

  const Tensor unread = 0;
  TextResults results{Tensors(steps.size(), unread)};
  const std::vector<bool> needed = needed_steps(network, wanted, results.values);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (needed[network.inputs[i]] && holds_strings(inputs[i])) return none;
  }
  std::vector<Port> ports;
  for (const std::size_t step : steps) {
    if (needed[step]) ports.push_back({step});
  }
  const ForwardPass pass =
      run_network(network, {.inputs = {inputs.begin(), inputs.end()}, .training = training}, ports);
  for (std::size_t k = 0, next = 0; k < steps.size(); ++k) {
    if (!needed[steps[k]]) continue;
    if (pass.masks[next].defined()) return none;
    results.values[k] = pass.outputs[next++];
  }
  std::replace_if(inputs.begin(), inputs.end(), holds_strings, unread);
  return results;
}

}  // namespace weft::layer_impl
