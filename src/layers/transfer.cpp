// Joins and cuts the graphs of layers models.
#include "weft/transfer.h"

#include "layers/shapes.h"
#include "weft/layers/builtin.h"

namespace weft {
namespace layer_impl {
namespace {

/// Applies the layers of `network` to `inputs`. Gives the first output of each node.
SymbolicTensors apply_nodes(const Network& network, const SymbolicTensors& inputs) {
  SymbolicTensors symbols;
  for (const LayerNode& node : network.nodes) {
    SymbolicTensors operands;
    for (const Port& port : node.inputs) {
      // What stands for an input may itself be a later output of its layer.
      operands.push_back(port.output == 0 ? symbols[port.node] : symbols[port.node].output(port.output));
    }
    const auto input = std::find(network.inputs.begin(), network.inputs.end(), symbols.size());
    symbols.push_back(input != network.inputs.end() ? inputs[input - network.inputs.begin()]
                                                    : node.layer(operands, node.arguments));
  }
  return symbols;
}

SymbolicTensors apply_network(const Network& network, const SymbolicTensors& inputs) {
  const SymbolicTensors symbols = apply_nodes(network, inputs);
  SymbolicTensors outputs;
  for (const Port& port : network.outputs) {
    outputs.push_back(port.output == 0 ? symbols[port.node] : symbols[port.node].output(port.output));
  }
  return outputs;
}

LayersModel model_with_origin(const SymbolicTensors& inputs, const SymbolicTensors& outputs, std::string name,
                              Library origin) {
  const auto state = std::make_shared<LayersModel::State>(LayersModel(inputs, outputs, std::move(name)).as_layer());
  state->origin = origin;
  return LayersModel::State::handle(state);
}

/// Whether a sample has more than one axis that is longer than 1.
bool is_feature_map(const Shape& shape) {
  return !shape.empty() && std::count_if(shape.begin() + 1, shape.end(), [](std::int64_t n) { return n != 1; }) > 1;
}

/// What follows the last feature map on the way to the first output, or else that output.
SymbolicTensor after_last_map(const Network& network, const SymbolicTensors& inputs) {
  const SymbolicTensors symbols = apply_nodes(network, inputs);
  if (is_feature_map(symbols[network.outputs[0].node].shape())) return symbols[network.outputs[0].node];
  for (std::size_t at = network.outputs[0].node; !network.nodes[at].inputs.empty();) {
    const LayerNode& node = network.nodes[at];
    SymbolicTensors operands;
    for (const Port& port : node.inputs) operands.push_back(symbols[port.node]);
    if (!is_feature_map(operands[0].shape())) {
      at = node.inputs[0].node;
    } else if (!state_of(node.layer).network) {
      return symbols[at];
    } else {
      // The layers of a nested model keep their own names, so they stay nested.
      const Network& inner = network_of(node.layer);
      SymbolicTensors own;
      for (const SymbolicTensor& x : operands) {
        own.push_back(input({.shape = x.shape().drop_first(1), .dtype = inner.declared_input(own.size()).dtype}));
      }
      return LayersModel(own, {after_last_map(inner, own)}, node.layer.name()).as_layer()(operands, node.arguments);
    }
  }
  fail("the model has no feature map, so it takes no pictures");
}

}  // namespace
}  // namespace layer_impl

LayersModel chain(const LayersModel& first, const LayersModel& second) {
  using namespace layer_impl;
  const Network& front = network_of(first.as_layer());
  const Network& back = network_of(second.as_layer());
  Check{"chain"}(front.outputs.size() == back.inputs.size(), "{} has {} outputs, but {} has {} inputs", first.name(),
                 front.outputs.size(), second.name(), back.inputs.size());
  const SymbolicTensors inputs = first.symbolic_inputs();
  const Library origin = LayersModel::State::of(second).origin;
  LayersModel whole = model_with_origin(inputs, apply_network(back, apply_network(front, inputs)), second.name(),
                                        origin != Library::Tfjs ? origin : LayersModel::State::of(first).origin);
  network_of(whole.as_layer()).input_keys = front.input_keys;
  network_of(whole.as_layer()).output_keys = back.output_keys;
  return whole;
}

LayersModel without_top(const LayersModel& model, std::string_view last_layer) {
  using namespace layer_impl;
  const Network& network = network_of(model.as_layer());
  Check{model.name()}(!network.nodes.empty() && network.declared_input(0).shape.has_value(),
                      "it does not know the shape of its input");
  const SymbolicTensors inputs = model.symbolic_inputs();
  SymbolicTensor features = last_layer.empty() ? after_last_map(network, inputs) : model.symbolic_output(last_layer);
  const Shape shape = features.shape();
  if (is_feature_map(shape)) {
    const Shape picture = *network.declared_input(0).shape;
    const bool channels_first = picture.rank() == 4 && shape.rank() == 4 && (picture[3] > 4 || picture[3] < 0);
    features = Layer(fmt::format("GlobalAveragePooling{}D", shape.rank() - 2),
                     Json::object({{"data_format", channels_first ? "channels_first" : "channels_last"}}))(features);
  } else if (shape.rank() != 2) {
    features = layers::flatten()(features);
  }
  return model_with_origin(inputs, {features}, model.name(), LayersModel::State::of(model).origin);
}

}  // namespace weft
