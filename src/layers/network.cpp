#include "layers/network.h"

#include <charconv>

#include "layers/text_nodes.h"
#include "weft/limits.h"
#include "weft/ops/math.h"
#include "weft/ops/shape.h"

namespace weft::layer_impl {
namespace {

std::int64_t expanded_size_of(const Layer& layer) {
  const Layer::State& state = state_of(layer);
  std::int64_t size = 1 + (state.network ? state.network->expanded_size : 0);
  for (const Sublayer& inner : state.sublayers) size += expanded_size_of(inner.layer);
  return size;
}

std::int64_t depth_of(const Layer& layer) {
  const Layer::State& state = state_of(layer);
  std::int64_t within = state.network ? state.network->depth : 0;
  for (const Sublayer& inner : state.sublayers) within = std::max(within, depth_of(inner.layer));
  return within + 1;
}

// What an input layer, or the first layer of a sequential model, says of its input.
TensorInfo input_of_config(const Json& config, std::string name) {
  TensorInfo info{.name = std::move(name)};
  if (!config["batch_input_shape"].is_null()) {
    info.shape = config.get_ints("batch_input_shape");
  } else if (!config["input_shape"].is_null()) {
    info.shape = Shape{config.get_int("batch_size", -1)}.append(config.get_ints("input_shape"));
  }
  if (info.shape) info.dtype = parse_dtype(config.get_string("dtype", "float32"));
  return info;
}

struct NodeOutputs {
  Tensors values;
  Tensors masks;
};

// Moves the inputs that the node passes by name out of the positional ones.
void bind_keywords(LayerCall& call) {
  std::size_t positional = call.inputs.size();
  for (const auto& [name, value] : call.arguments.members()) {
    if (!value.contains("input")) continue;
    const auto index = static_cast<std::size_t>(value.get_int("input"));
    require(index < call.inputs.size(), "argument {} names input {} of {}", name, index, call.inputs.size());
    positional = std::min(positional, index);
    const std::size_t masked = masked_input(name).value_or(call.masks.size());
    if (masked < call.masks.size()) {
      call.masks[masked] = cast(call.inputs[index], DType::Bool);
    } else {
      call.keywords.push_back({name, call.inputs[index]});
    }
  }
  call.inputs.resize(positional);
}

/// As in Keras, a list of texts stands for a column of them, and the reverse.
Tensor with_declared_rank(const TensorInfo& expected, const Tensor& input) {
  if (!expected.shape || input.dtype() != DType::String) return input;
  if (input.rank() == 1 && expected.shape->rank() == 2 && (*expected.shape)[1] == 1) return expand_dims(input, 1);
  return input.rank() == 2 && expected.shape->rank() == 1 && input.dim(1) == 1 ? squeeze(input, 1) : input;
}

}  // namespace

std::vector<bool> needed_nodes(const Network& network, const std::vector<Port>& wanted, const Tensors& text_results) {
  std::vector<bool> needed(network.nodes.size()), has_run(network.nodes.size());
  for (const Port& port : wanted) needed[port.node] = true;
  for (std::size_t k = 0; k < text_results.size(); ++k) has_run[network.text.nodes[k]] = text_results[k].defined();
  for (std::size_t i = needed.size(); i-- > 0;) {
    if (!needed[i] || has_run[i]) continue;
    for (const Port& port : network.nodes[i].inputs) needed[port.node] = true;
  }
  return needed;
}

std::optional<std::size_t> masked_input(std::string_view argument) {
  if (argument == "mask") return 0;
  std::size_t input = 0;
  if (argument.starts_with("mask_")) std::from_chars(argument.data() + 5, argument.data() + argument.size(), input);
  return input > 0 ? std::optional(input) : std::nullopt;
}

void Network::list(const Layer& layer) {
  const std::int64_t layer_depth = depth_of(layer);
  require(layer_depth <= limits().nesting, "models nest deeper than {} (limits().nesting)", limits().nesting);
  if (names.insert(layer.name()).second) {
    depth = std::max(depth, layer_depth);
    layers.push_back(layer);
    return;
  }
  // The views in `names` point into the layers, so the address tells whose name it is.
  require(names.find(layer.name())->data() == layer.name().data(), "two layers of one model are named {}",
          layer.name());
}

Port Network::add_node(LayerNode node) {
  const std::int64_t size = expanded_size + expanded_size_of(node.layer);
  require(size <= limits().model_nodes, "the model applies more than {} layers, which exceeds limits().model_nodes",
          limits().model_nodes);
  check_arguments(node.layer, node.arguments);
  list(node.layer);
  expanded_size = size;
  nodes.push_back(std::move(node));
  note_text_node(*this, nodes.back());
  return {nodes.size() - 1};
}

void Network::append(const Layer& layer) {
  const bool is_input = layer.class_name() == "InputLayer";
  require(!is_input || nodes.empty(), "input layer {} must be the first of its sequential model", layer.name());
  if (nodes.empty()) {
    const Layer::State& first = state_of(layer);
    TensorInfo info = first.network && !first.network->inputs.empty() ? first.network->declared_input(0)
                                                                      : input_of_config(first.config, "");
    info.name = first.name + "_input";
    outputs = {add_node({is_input ? layer : make_input_layer(info)})};
    inputs = {0};
  }
  if (!is_input) outputs = {add_node({layer, outputs})};
}

TensorInfo Network::declared_input(std::size_t index) const {
  const Layer::State& layer = state_of(nodes[inputs[index]].layer);
  return input_of_config(layer.config, layer.name);
}

TensorInfo Network::known_input(std::size_t index) const {
  TensorInfo info = declared_input(index);
  const std::lock_guard lock(mutex_);
  if (!info.shape && has_seen_strings_) info.dtype = DType::String;
  if (!info.shape) info.shape = seen_input_;
  return info;
}

void Network::note_input(const Tensor& input) const {
  const Shape& shape = input.shape();
  if (shape.empty()) return;
  const std::lock_guard lock(mutex_);
  has_seen_strings_ = input.dtype() == DType::String;
  if (!seen_input_ || seen_input_->size() != shape.size()) seen_input_ = shape.with(0, -1);
  for (std::size_t i = 1; i < shape.size(); ++i) {
    if ((*seen_input_)[i] != shape[i]) (*seen_input_)[i] = -1;
  }
}

std::vector<std::string> Network::output_layer_names() const {
  std::vector<std::string> found;
  for (const Port& port : outputs) found.push_back(nodes[port.node].layer.name());
  return found;
}

std::optional<Port> Network::find_output(std::string_view layer_name) const {
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (nodes[i].layer.name() == layer_name) return Port{i};
  }
  return std::nullopt;
}

Json input_config(const TensorInfo& info) {
  Json dims;
  if (info.shape) {
    dims = Json::array();
    for (const std::int64_t dim : *info.shape) dims.push_back(dim < 0 ? Json() : Json(dim));
  }
  return Json::object({{"batch_input_shape", std::move(dims)},
                       {"dtype", to_string(info.dtype)},
                       {"sparse", false},
                       {"name", info.name}});
}

Layer make_input_layer(const TensorInfo& info) { return make_layer("InputLayer", input_config(info)); }

Layer make_model_layer(std::shared_ptr<Network> network, std::string name) {
  const auto state = std::make_shared<Layer::State>();
  state->class_name = network->sequential ? "Sequential" : "Functional";
  reserve_name(state->class_name, name);
  state->name = name.empty() ? unique_name(state->class_name) : std::move(name);
  state->network = std::move(network);
  state->function = [&graph = *state->network](LayerCall& call) {
    ForwardPass pass = run_network(graph, call, graph.outputs);
    call.output_masks = std::move(pass.masks);
    call.losses = std::move(pass.losses);
    return pass.outputs;
  };
  return Layer::State::handle(state);
}

void check_input(const TensorInfo& expected, const Tensor& input) {
  const Shape& shape = input.shape();
  if (!expected.shape) return;
  bool fits = shape.size() == expected.shape->size();
  // As in TF.js, a declared batch size does not bind.
  for (std::size_t i = 1; fits && i < shape.size(); ++i) {
    fits = (*expected.shape)[i] < 0 || (*expected.shape)[i] == shape[i];
  }
  require(fits, "input {} takes the shape {}, where -1 is any size, but got {}", expected.name, *expected.shape, shape);
  require((input.dtype() == DType::String) == (expected.dtype == DType::String), "input {} takes {}, but got {}",
          expected.name, expected.dtype, input.dtype());
}

Tensors invoke_with(const Layer& layer, const Json& arguments, LayerCall& call) {
  call.arguments = arguments;
  call.training = arguments.get_bool("training", call.training);
  call.masks.resize(call.inputs.size());
  bind_keywords(call);
  return invoke(layer, call);
}

ForwardPass run_network(const Network& network, const LayerCall& call, const std::vector<Port>& wanted,
                        const NodeObserver& observer, const Tensors& text_results) {
  require(!network.nodes.empty(), "the model has no layers");
  require(call.inputs.size() == network.inputs.size(), "the model takes {} inputs, but was given {}",
          network.inputs.size(), call.inputs.size());
  const std::vector<bool> needed = needed_nodes(network, wanted, text_results);
  std::vector<NodeOutputs> results(network.nodes.size());
  for (std::size_t k = 0; k < text_results.size(); ++k) {
    if (text_results[k].defined()) results[network.text.nodes[k]] = {{text_results[k]}, Tensors(1)};
  }
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    const std::size_t node = network.inputs[i];
    if (!needed[node]) continue;
    const TensorInfo expected = network.declared_input(i);
    require(call.inputs[i].defined(), "no value was given for input {}", expected.name);
    const Tensor input = with_declared_rank(expected, call.inputs[i]);
    check_input(expected, input);
    if (!expected.shape) network.note_input(input);
    results[node] = {{expected.shape ? cast(input, expected.dtype) : input},
                     {i < call.masks.size() ? call.masks[i] : Tensor()}};
    if (observer) observer(node, {}, results[node].values);
  }
  const auto read = [&](const Port& port, Tensors& values, Tensors& masks) {
    const NodeOutputs& result = results[port.node];
    require(port.output < result.values.size(), "layer {} has {} outputs, so none with the index {}",
            network.nodes[port.node].layer.name(), result.values.size(), port.output);
    values.push_back(result.values[port.output]);
    masks.push_back(result.masks[port.output]);
  };

  ForwardPass pass;
  for (std::size_t i = 0; i < network.nodes.size(); ++i) {
    if (!needed[i] || !results[i].values.empty()) continue;
    const LayerNode& node = network.nodes[i];
    LayerCall inner = inner_call(call, {});
    for (const Port& port : node.inputs) read(port, inner.inputs, inner.masks);
    results[i].values = invoke_with(node.layer, node.arguments, inner);
    if (observer) observer(i, inner, results[i].values);
    results[i].masks = std::move(inner.output_masks);
    if (state_of(node.layer).consumes_masks) {
      for (std::size_t k = 0; k < inner.inputs.size(); ++k)
        results[node.inputs[k].node].masks[node.inputs[k].output] = {};
    }
    pass.losses.insert(pass.losses.end(), inner.losses.begin(), inner.losses.end());
  }
  for (const Port& port : wanted) read(port, pass.outputs, pass.masks);
  return pass;
}

}  // namespace weft::layer_impl
