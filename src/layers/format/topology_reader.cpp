#include <unordered_map>

#include "layers/format/topology.h"
#include "layers/network.h"
#include "weft/limits.h"

namespace weft::layer_impl {
namespace {

/// The layers of a functional model, and their applications, which a file lists in any order.
class GraphReader {
 public:
  void add(const Layer& layer, const Json& description) {
    const Json& nodes = description["inbound_nodes"];
    const bool is_input = layer.class_name() == "InputLayer";
    const std::size_t count = is_input ? 1 : nodes.size();
    const std::string name = description.get_string("name", layer.name());
    require(entries_.emplace(name, Entry{applications_.size(), count, state_of(layer).network ? 1 : 0}).second,
            "two layers of one model are named {}", name);
    if (count > 0) network_->list(layer);
    for (std::size_t i = 0; i < count; ++i) applications_.push_back({layer, is_input ? nullptr : &nodes.at(i)});
  }

  std::shared_ptr<Network> connect(const Json& inputs, const Json& outputs) {
    require(inputs.size() > 0 && outputs.size() > 0, "a functional model needs input_layers and output_layers");
    for (const Application& application : applications_) {
      if (application.sources != nullptr) note_references(*application.sources);
    }
    note_references(outputs);
    for (const Json& reference : inputs.items()) {
      Application& application = applications_[find(reference)];
      require(application.sources == nullptr, "input {} is not an InputLayer", application.layer.name());
      require(!application.node, "input {} is listed twice", application.layer.name());
      network_->inputs.push_back(*(application.node = network_->add_node({application.layer}).node));
    }
    for (std::size_t i = 0; i < applications_.size(); ++i) place(i);
    for (const Json& reference : outputs.items()) network_->outputs.push_back(port_of(reference));
    return network_;
  }

 private:
  struct Entry {
    std::size_t first;
    std::size_t count;
    /// The number of the first application. Some writers keep 0 for a nested model's own graph.
    std::int64_t base;
  };
  struct Application {
    Layer layer;
    /// References, each `[layer, application, output, arguments]`. Null for an input.
    const Json* sources;
    std::size_t sources_seen = 0;
    bool open = false;
    std::optional<std::size_t> node;
  };

  Entry& entry_of(const Json& reference) {
    const auto found = entries_.find(reference.at(0).as_string());
    require(found != entries_.end(), "the model refers to a layer {}, which it does not have", reference.at(0).brief());
    return found->second;
  }

  void note_references(const Json& references) {
    for (const Json& reference : references.items()) {
      if (reference.at(1).as_int() == 0) entry_of(reference).base = 0;
    }
  }

  std::size_t find(const Json& reference) {
    const Entry& entry = entry_of(reference);
    const std::int64_t number = reference.at(1).as_int();
    require(number >= entry.base && static_cast<std::size_t>(number - entry.base) < entry.count,
            "the model refers to application {} of layer {}, which has {}", number, reference.at(0).as_string(),
            entry.count);
    return entry.first + (number - entry.base);
  }

  Port port_of(const Json& reference) {
    const std::int64_t output = reference.at(2).as_int();
    require(output >= 0, "the reference {} has a negative index", reference.brief());
    return {*applications_[find(reference)].node, static_cast<std::size_t>(output)};
  }

  // Adds the node of an application after all that it depends on.
  void place(std::size_t start) {
    std::vector<std::size_t> path = {start};
    while (!path.empty()) {
      Application& application = applications_[path.back()];
      if (application.node) {
        path.pop_back();
        continue;
      }
      require(application.sources != nullptr, "input layer {} is not among the model's inputs",
              application.layer.name());
      application.open = true;
      if (application.sources_seen < application.sources->size()) {
        path.push_back(find(application.sources->at(application.sources_seen++)));
        const Application& source = applications_[path.back()];
        require(source.node || !source.open, "the model has a cycle: layer {} depends on itself", source.layer.name());
        continue;
      }
      LayerNode node{application.layer, {}, (*application.sources)[std::size_t{0}][kReferenceArguments]};
      for (const Json& reference : application.sources->items()) node.inputs.push_back(port_of(reference));
      application.node = network_->add_node(std::move(node)).node;
    }
  }

  std::shared_ptr<Network> network_ = std::make_shared<Network>();
  std::unordered_map<std::string, Entry> entries_;
  std::vector<Application> applications_;
};

class TopologyReader {
 public:
  Layer read(const Json& description) {
    const std::string name = description["config"].get_string("name", "");
    const Json& id = description["shared_object_id"];
    // Keras may leave the first description of a shared layer without the id.
    if (const auto found = seen_.find(name); found != seen_.end() && !id.is_null()) {
      const Json& earlier = *found->second.description;
      if (earlier["shared_object_id"] == id ||
          (!earlier.contains("shared_object_id") && earlier["config"] == description["config"])) {
        return found->second.layer;
      }
    }
    require(++count_ <= limits().model_nodes, "the model has more than {} layers, which exceeds limits().model_nodes",
            limits().model_nodes);
    const Layer layer = describes_model(description) ? read_model(description, name) : read_plain(description);
    if (!name.empty()) seen_.insert_or_assign(name, Seen{layer, &description});
    return layer;
  }

 private:
  struct Seen {
    Layer layer;
    const Json* description;
  };

  Layer read_plain(const Json& description) {
    const std::string& class_name = description.get_string("class_name");
    Json config = description["config"].is_null() ? Json::object() : description["config"];
    require(config.is_object(), "the config of a {} layer must be an object, got {}", class_name, config.brief());
    if (!config.contains("name") && description["name"].is_string()) config.set("name", description["name"]);
    if (class_name != "TimeDistributed") return make_layer(class_name, std::move(config));
    config.erase("layer");
    return make_layer(class_name, std::move(config),
                      {{read(description["config"].at("layer")), "layer", "layer", false}});
  }

  static std::vector<std::string> read_keys(const ConfigReader& config, std::string_view option, std::size_t count) {
    std::vector<std::string> keys;
    for (const Json& key : config[option].items()) keys.push_back(key.as_string());
    require(keys.empty() || keys.size() == count, "{} needs {} entries, got {}", option, count, keys.size());
    return keys;
  }

  Layer read_model(const Json& description, std::string name) {
    // Early versions of Keras wrote a sequential model as a bare list.
    const Json none;
    const ConfigReader config(description["config"].is_array() ? none : description["config"], "model " + name);
    config.ignore("name layers dtype build_input_shape");
    std::shared_ptr<Network> network;
    if (description.get_string("class_name") == "Sequential") {
      network = std::make_shared<Network>();
      network->sequential = true;
      for (const Json& layer : described_layers(description)) network->append(read(layer));
    } else {
      GraphReader graph;
      for (const Json& layer : described_layers(description)) graph.add(read(layer), layer);
      network = graph.connect(config["input_layers"], config["output_layers"]);
      network->input_keys = read_keys(config, "input_keys", network->inputs.size());
      network->output_keys = read_keys(config, "output_keys", network->outputs.size());
    }
    const Layer model = make_model_layer(std::move(network), std::move(name));
    // Each layer within says for itself whether it is frozen.
    state_of(model).trainable = config.get_bool("trainable", true);
    config.finish();
    return model;
  }

  std::unordered_map<std::string, Seen> seen_;
  std::int64_t count_ = 0;
};

}  // namespace

bool describes_model(const Json& description) {
  const std::string class_name = description.get_string("class_name", "");
  return class_name == "Sequential" || class_name == "Model" || class_name == "Functional";
}

const Json::Array& described_layers(const Json& model) {
  const Json& config = model["config"];
  return (config.is_array() ? config : config["layers"]).items();
}

Layer read_layer(const Json& description) { return TopologyReader().read(description); }

}  // namespace weft::layer_impl
