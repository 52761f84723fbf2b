// The functional way to build a model: symbolic tensors, and the network that they lead back through.
#include <unordered_map>

#include "layers/shapes.h"

namespace weft {

struct SymbolicTensor::Source {
  Layer layer;
  SymbolicTensors inputs;
  Json arguments;

  Source(Layer applied, SymbolicTensors from, Json options)
      : layer(std::move(applied)), inputs(std::move(from)), arguments(std::move(options)) {}
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;

  // A long chain must not be freed by recursion.
  ~Source() {
    while (!inputs.empty()) {
      const std::shared_ptr<Source> last = std::move(inputs.back().source_);
      inputs.pop_back();
      if (last.use_count() != 1) continue;
      inputs.insert(inputs.end(), last->inputs.begin(), last->inputs.end());
      last->inputs.clear();
    }
  }

  /// The first output of a layer that is applied to `inputs`.
  static SymbolicTensor call(Layer layer, SymbolicTensors inputs, Json arguments) {
    return {std::make_shared<Source>(std::move(layer), std::move(inputs), std::move(arguments)), 0};
  }

  /// Null `inputs` stands for all that are reached.
  static std::shared_ptr<layer_impl::Network> connect(const SymbolicTensors* inputs, const SymbolicTensors& outputs) {
    auto network = std::make_shared<layer_impl::Network>();
    std::unordered_map<const Source*, std::size_t> nodes;
    const auto add_input = [&](const Source& source) {
      network->inputs.push_back(nodes[&source] = network->add_node({source.layer}).node);
    };
    const auto port_of = [&](const SymbolicTensor& x) { return layer_impl::Port{nodes.at(x.source_.get()), x.index_}; };
    for (std::size_t i = 0; inputs != nullptr && i < inputs->size(); ++i) {
      const Source& source = *(*inputs)[i].source_;
      layer_impl::require(source.inputs.empty(), "a model's inputs come from weft::input, but one is from layer {}",
                          source.layer.name());
      layer_impl::require(!nodes.contains(&source), "input {} is listed twice", source.layer.name());
      add_input(source);
    }
    for (const SymbolicTensor& output : outputs) {
      std::vector<std::pair<const Source*, std::size_t>> path = {{output.source_.get(), 0}};
      while (!path.empty()) {
        const Source& source = *path.back().first;
        const std::size_t next = path.back().second++;
        if (nodes.contains(&source)) {
          path.pop_back();
        } else if (source.inputs.empty()) {
          layer_impl::require(inputs == nullptr, "the outputs depend on {}, which is not among the model's inputs",
                              source.layer.name());
          add_input(source);
        } else if (next < source.inputs.size()) {
          path.emplace_back(source.inputs[next].source_.get(), 0);
        } else {
          layer_impl::LayerNode node{source.layer, {}, source.arguments};
          for (const SymbolicTensor& input : source.inputs) node.inputs.push_back(port_of(input));
          nodes[&source] = network->add_node(std::move(node)).node;
        }
      }
      network->outputs.push_back(port_of(output));
    }
    return network;
  }
};

namespace {

SymbolicTensor symbol_of_node(const LayersModel::State& model, std::size_t index) {
  const std::lock_guard lock(model.mutex);
  const layer_impl::Network& network = layer_impl::network_of(model.layer);
  while (model.symbols.size() <= index) {
    const layer_impl::LayerNode& node = network.nodes[model.symbols.size()];
    SymbolicTensors inputs;
    for (const layer_impl::Port& port : node.inputs) inputs.push_back(model.symbols[port.node].output(port.output));
    model.symbols.push_back(SymbolicTensor::Source::call(node.layer, std::move(inputs), node.arguments));
  }
  return model.symbols[index];
}

}  // namespace

Shape SymbolicTensor::shape() const {
  const auto network = Source::connect(nullptr, {*this});
  return layer_impl::trace_shapes(*network)[network->outputs[0].node].outputs[index_].shape;
}

SymbolicTensor Layer::operator()(const SymbolicTensor& input, const Json& arguments) const {
  return SymbolicTensor::Source::call(*this, {input}, arguments);
}

SymbolicTensor Layer::operator()(std::initializer_list<SymbolicTensor> inputs, const Json& arguments) const {
  return (*this)(SymbolicTensors(inputs), arguments);
}

SymbolicTensor Layer::operator()(const SymbolicTensors& inputs, const Json& arguments) const {
  Check{name()}(!inputs.empty(), "a layer needs an input");
  return SymbolicTensor::Source::call(*this, inputs, arguments);
}

SymbolicTensor input(const InputOptions& options) {
  const Shape shape = Shape{options.batch_size}.append(options.shape);
  return SymbolicTensor::Source::call(layer_impl::make_input_layer({options.name, shape, options.dtype}), {}, {});
}

LayersModel::LayersModel(const SymbolicTensors& inputs, const SymbolicTensors& outputs, std::string name) {
  Check{"LayersModel"}(!inputs.empty() && !outputs.empty(), "a model needs inputs and outputs");
  auto network = SymbolicTensor::Source::connect(&inputs, outputs);
  layer_impl::try_trace_shapes(*network);
  state_ = std::make_shared<State>(layer_impl::make_model_layer(std::move(network), std::move(name)));
}

SymbolicTensors LayersModel::symbolic_inputs() const {
  SymbolicTensors symbols;
  for (const std::size_t node : layer_impl::network_of(state_->layer).inputs) {
    symbols.push_back(symbol_of_node(*state_, node));
  }
  return symbols;
}

SymbolicTensor LayersModel::symbolic_output(std::string_view layer_name) const {
  const auto port = layer_impl::network_of(state_->layer).find_output(layer_name);
  Check{name()}(port.has_value(), "there is no layer named {}", layer_name);
  return symbol_of_node(*state_, port->node);
}

}  // namespace weft
