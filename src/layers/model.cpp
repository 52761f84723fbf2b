// A model's layers and weights.
#include "layers/shapes.h"

namespace weft {
namespace {

bool holds_layer(const Layer& outer, const Layer& layer) {
  if (outer == layer) return true;
  const std::vector<Layer> children = layer_impl::children_of(outer);
  return std::any_of(children.begin(), children.end(), [&](const Layer& child) { return holds_layer(child, layer); });
}

Layer empty_sequential(std::string name) {
  auto network = std::make_shared<layer_impl::Network>();
  network->sequential = true;
  return layer_impl::make_model_layer(std::move(network), std::move(name));
}

/// The results of the nodes that read text may follow the inputs.
ForwardPass run_whole(const layer_impl::Network& network, LayerCall call) {
  Tensors text_results;
  if (call.inputs.size() == network.inputs.size() + network.text.nodes.size()) {
    text_results.assign(call.inputs.begin() + std::ssize(network.inputs), call.inputs.end());
    call.inputs.resize(network.inputs.size());
  }
  return layer_impl::run_network(network, call, network.outputs, {}, text_results);
}

}  // namespace

ForwardPass LayersModel::State::forward(const Tensors& inputs, bool training) const {
  const layer_impl::Network& network = layer_impl::network_of(layer);
  return run_whole(network,
                   {.inputs = inputs, .training = training, .wants_losses = training || origin != Library::Tfjs});
}

void LayersModel::State::build(const Tensors& inputs) const {
  const layer_impl::Network& network = layer_impl::network_of(layer);
  LayerCall call{.shapes_only = true};
  for (const Tensor& input : inputs)
    call.inputs.push_back(input.defined() ? layer_impl::placeholder(input.shape(), input.dtype()) : input);
  run_whole(network, std::move(call));
  layer_impl::carried_states_of(layer, true);
}

std::vector<ModelWeight> LayersModel::State::weights() const {
  layer_impl::ensure_built(layer);
  std::vector<ModelWeight> weights;
  for (const Parameter::State* parameter : layer_impl::parameters_of(layer)) {
    const Variable variable = parameter->variable();
    if (!variable.defined()) continue;
    const bool penalized = variable.trainable() || origin != Library::Keras3;
    weights.push_back({variable,
                       layer_impl::parse_regularizer(penalized ? parameter->regularizer : Json()),
                       {parameter->constraint}});
  }
  return weights;
}

std::vector<Variable> LayersModel::State::recurrent_states() const { return layer_impl::carried_states_of(layer); }

std::vector<std::string> LayersModel::State::output_names() const {
  return layer_impl::network_of(layer).output_names();
}

std::vector<TensorInfo> LayersModel::inputs() const {
  const layer_impl::Network& network = layer_impl::network_of(state_->layer);
  std::vector<TensorInfo> infos;
  for (std::size_t i = 0; i < network.inputs.size(); ++i) infos.push_back(network.declared_input(i));
  return infos;
}

std::vector<TensorInfo> LayersModel::outputs() const {
  const std::lock_guard lock(state_->mutex);
  if (!state_->output_infos.empty()) return state_->output_infos;
  const layer_impl::Network& network = layer_impl::network_of(state_->layer);
  const std::vector<layer_impl::NodeShapes> shapes = layer_impl::try_trace_shapes(network);
  std::vector<TensorInfo> infos;
  const std::vector<std::string> names = network.output_names();
  for (const layer_impl::Port& port : network.outputs) {
    infos.push_back({.name = names[infos.size()]});
    if (shapes.empty()) continue;
    infos.back().shape = shapes[port.node].outputs[port.output].shape;
    infos.back().dtype = shapes[port.node].outputs[port.output].dtype;
  }
  if (!shapes.empty() && network.declared_input(0).shape) state_->output_infos = infos;
  return infos;
}

Tensor LayersModel::operator()(const Tensor& input, const CallOptions& options) const {
  const Tensors outputs = apply({input}, options);
  Check{name()}(outputs.size() == 1, "the model has {} outputs, which apply() gives", outputs.size());
  return outputs[0];
}

Tensors LayersModel::apply(const Tensors& inputs, const CallOptions& options) const {
  const layer_impl::Network& network = layer_impl::network_of(state_->layer);
  return layer_impl::run_network(network, {.inputs = inputs, .training = options.training}, network.outputs).outputs;
}

Layer LayersModel::as_layer() const { return state_->layer; }
const std::string& LayersModel::name() const { return state_->layer.name(); }
void LayersModel::set_trainable(bool trainable) const { state_->layer.set_trainable(trainable); }
void LayersModel::reset_states() const { state_->layer.reset_states(); }

std::vector<Layer> LayersModel::layers() const {
  const layer_impl::Network& network = layer_impl::network_of(state_->layer);
  const bool hides_input = network.sequential && !network.layers.empty();
  return {network.layers.begin() + (hides_input ? 1 : 0), network.layers.end()};
}

Layer LayersModel::layer(std::string_view layer_name) const {
  for (const Layer& layer : layer_impl::network_of(state_->layer).layers) {
    if (layer.name() == layer_name) return layer;
  }
  Check{name()}.fail("there is no layer named {}", layer_name);
}

std::vector<Variable> LayersModel::weights() const {
  layer_impl::ensure_built(state_->layer);
  return state_->layer.weights();
}

std::vector<Variable> LayersModel::trainable_weights() const {
  std::vector<Variable> variables = weights();
  std::erase_if(variables, [](const Variable& variable) { return !variable.trainable(); });
  return variables;
}

Sequential::Sequential(const std::vector<Layer>& layers, std::string name)
    : LayersModel(std::make_shared<State>(empty_sequential(std::move(name)))) {
  for (const Layer& layer : layers) add(layer);
  layer_impl::try_trace_shapes(layer_impl::network_of(state_->layer));
}

void Sequential::add(const Layer& layer) {
  Check{name()}(!holds_layer(layer, state_->layer), "a model cannot hold itself");
  layer_impl::network_of(state_->layer).append(layer);
  const std::lock_guard lock(state_->mutex);
  state_->plans.clear();
  state_->output_infos.clear();
}

}  // namespace weft
