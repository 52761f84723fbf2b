#include <unordered_map>

#include "layers/format/topology.h"
#include "layers/network.h"

namespace weft::layer_impl {
namespace {

class TopologyWriter {
 public:
  explicit TopologyWriter(const Layer& root) { count_places(root); }

  Json write(const Layer& layer) {
    const Layer::State& state = state_of(layer);
    Json description = state.network ? write_model(state) : write_plain(state);
    if (const Places& places = places_.at(&state); places.count > 1) description.set("shared_object_id", places.id);
    return description;
  }

 private:
  /// The models and wrappers that hold a layer.
  struct Places {
    std::size_t id;
    int count = 0;
  };

  void count_places(const Layer& layer) {
    if (places_.try_emplace(&state_of(layer), Places{places_.size()}).first->second.count++ > 0) return;
    for (const Layer& child : children_of(layer)) count_places(child);
  }

  Json write_plain(const Layer::State& layer) {
    Json config = layer.config;
    if (layer.class_name != "InputLayer") config.set("trainable", layer.trainable);
    for (const Sublayer& inner : layer.sublayers) {
      if (!inner.config_key.empty()) config.set(inner.config_key, write(inner.layer));
    }
    return class_json(layer.class_name, std::move(config));
  }

  Json write_model(const Layer::State& model) {
    Json config = Json::object({{"name", model.name}});
    if (!model.trainable) config.set("trainable", false);
    model.network->sequential ? write_chain(*model.network, config) : write_graph(*model.network, config);
    return class_json(model.network->sequential ? "Sequential" : "Model", std::move(config));
  }

  void write_chain(const Network& network, Json& config) {
    Json layers = Json::array();
    if (!network.nodes.empty()) {
      const TensorInfo input = network.known_input(0);
      const bool implied = network.nodes.size() > 1 && input.name == network.nodes[1].layer.name() + "_input" &&
                           !state_of(network.nodes[1].layer).config["batch_input_shape"].is_null();
      if (input.shape && !implied) layers.push_back(class_json("InputLayer", input_config(input)));
    }
    for (std::size_t i = 1; i < network.nodes.size(); ++i) layers.push_back(write(network.nodes[i].layer));
    config.set("layers", std::move(layers));
  }

  void write_graph(const Network& network, Json& config) {
    std::unordered_map<const Layer::State*, Json> applications;
    std::vector<std::size_t> numbers;
    const auto reference = [&](const Port& port) {
      return Json::array({network.nodes[port.node].layer.name(), numbers[port.node], port.output});
    };
    for (const LayerNode& node : network.nodes) {
      Json& inbound = applications.try_emplace(&state_of(node.layer), Json::array()).first->second;
      numbers.push_back(inbound.size() + (state_of(node.layer).network ? 1 : 0));
      if (node.inputs.empty()) continue;
      Json sources = Json::array();
      for (const Port& port : node.inputs) {
        // TF.js takes the arguments from the last source, and weft from the first.
        const bool has_arguments =
            node.arguments.is_object() && (&port == &node.inputs.front() || &port == &node.inputs.back());
        Json source = reference(port);
        source.push_back(has_arguments ? node.arguments : Json::object());
        sources.push_back(std::move(source));
      }
      inbound.push_back(std::move(sources));
    }
    Json layers = Json::array(), inputs = Json::array(), outputs = Json::array();
    for (const Layer& layer : network.layers) {
      Json description = write(layer);
      description.set("name", layer.name()).set("inbound_nodes", std::move(applications.at(&state_of(layer))));
      layers.push_back(std::move(description));
    }
    for (const std::size_t node : network.inputs) inputs.push_back(reference({node}));
    for (const Port& port : network.outputs) outputs.push_back(reference(port));
    config.set("layers", std::move(layers))
        .set("input_layers", std::move(inputs))
        .set("output_layers", std::move(outputs));
    if (!network.input_keys.empty()) config.set("input_keys", Json::strings(network.input_keys));
    if (!network.output_keys.empty()) config.set("output_keys", Json::strings(network.output_keys));
  }

  std::unordered_map<const Layer::State*, Places> places_;
};

}  // namespace

Json write_layer(const Layer& layer) { return TopologyWriter(layer).write(layer); }

}  // namespace weft::layer_impl
