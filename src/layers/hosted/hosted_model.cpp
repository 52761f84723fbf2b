#include "layers/hosted/hosted_model.h"

#include <algorithm>

#include "core/dtype_traits.h"
#include "engine/variable_state.h"
#include "layers/format/imported_topology.h"
#include "layers/format/keras.h"
#include "layers/format/stored_format.h"
#include "layers/format/topology.h"
#include "layers/hosted/hosted_call.h"
#include "layers/portable/portable.h"
#include "layers/portable/tfjs_support.h"
#include "layers/registry.h"
#include "weft/ops/creation.h"
#include "weft/ops/math.h"

namespace weft::layer_impl {
namespace {

bool is_host_layer(const Layer& layer) { return layer.class_name().starts_with(kHostClassPrefix); }

bool makes_masks(const Layer& layer) {
  const Json& config = state_of(layer).config;
  return config["mask_zero"] == Json(true) || tfjs_gives_mask(layer.class_name(), config, false);
}

/// Whether the host would lose something in holding a value of this type.
bool is_wide(DType dtype) { return is_extended(dtype) && element_bytes(dtype) >= 4; }

Json port_json(const Port& port) { return Json::array({port.node, port.output}); }

Json ports_json(const std::vector<Port>& ports) {
  Json list = Json::array();
  for (const Port& port : ports) list.push_back(port_json(port));
  return list;
}

}  // namespace

/// How the layers are applied, in the model and in those within it.
struct HostedModel::Analysis {
  struct Use {
    /// The rank of the first input. -1 if it is not known.
    int rank = -1;
    /// All inputs go by position, and no argument but "training" is given.
    bool is_simple = true;
    std::size_t most_inputs = 0;
    bool takes_floats = true;
    /// A layer that the engine computes has this one within it.
    bool is_held = false;
    /// The model leaves a size open that its weights fix, and TF.js could not build the layer from that.
    bool needs_sizes = false;
  };

  explicit Analysis(const HostedModel& hosted) {
    for (const Layer& layer : hosted.layers_) ids.emplace(&state_of(layer), ids.size());
    for (const WeightSlot& slot : hosted.weights_) weight_ids.emplace(slot.parameter, weight_ids.size());
    uses.resize(ids.size());
    graphs.resize(ids.size());
    for (std::size_t id = 0; id < ids.size(); ++id) {
      const Layer& layer = hosted.layers_[id];
      has_masks |= makes_masks(layer);
      if (state_of(layer).network) graphs[id] = describe_graph(layer);
    }
    for (std::size_t id = 1; id < ids.size(); ++id) {
      if (!uses[id].is_simple) graphs[id] = Json();
      if (!graphs[id].is_null()) continue;
      for (const Layer& inner : layers_within(hosted.layers_[id])) use_of(inner).is_held |= inner != hosted.layers_[id];
    }
  }

  Use& use_of(const Layer& layer) { return uses[ids.at(&state_of(layer))]; }

  /// Null if a value between two layers has a type that the host lacks. The model is then one layer there.
  Json describe_graph(const Layer& model) {
    const Network& network = network_of(model);
    const std::vector<Layer> within = layers_within(model);
    const bool holds_host_layers = std::any_of(within.begin(), within.end(), is_host_layer);
    const std::vector<NodeShapes> shapes = holds_host_layers ? std::vector<NodeShapes>() : try_trace_shapes(network);
    Json nodes = Json::array();
    bool passes_wide_values = false;
    for (std::size_t i = 0; i < network.nodes.size(); ++i) {
      const LayerNode& node = network.nodes[i];
      Use& use = use_of(node.layer);
      use.is_simple &= node.arguments.size() == (node.arguments.contains("training") ? 1 : 0);
      use.most_inputs = std::max(use.most_inputs, node.inputs.size());
      use.needs_sizes |= shapes.empty() && !holds_host_layers;
      has_masks |= node.arguments.contains("mask");
      Json described = Json::object({{"layer", ids.at(&state_of(node.layer))},
                                     {"inputs", ports_json(node.inputs)},
                                     {"arguments", node.arguments.is_null() ? Json::object() : node.arguments}});
      for (std::size_t k = 0; !shapes.empty() && k < node.inputs.size(); ++k) {
        const Port& port = node.inputs[k];
        const TensorType& type = shapes[port.node].outputs[port.output];
        if (k == 0) use.rank = type.shape.rank();
        use.takes_floats &= type.dtype == DType::Float32;
        passes_wide_values |= is_wide(type.dtype) && !network.nodes[port.node].inputs.empty();
      }
      if (!shapes.empty()) described.set("outputs", types_json(shapes[i].outputs));
      nodes.push_back(std::move(described));
    }
    if (passes_wide_values) return {};
    Ints listed;
    for (const Layer& layer : network.layers) listed.push_back(static_cast<std::int64_t>(ids.at(&state_of(layer))));
    return Json::object({{"sequential", network.sequential},
                         {"layers", Json::ints(listed)},
                         {"steps", std::move(nodes)},
                         {"inputs", Json::array({network.inputs.begin(), network.inputs.end()})},
                         {"outputs", ports_json(network.outputs)}});
  }

  /// Whether TF.js's class gives the same in prediction, and whether also in training.
  std::pair<bool, bool> tfjs_agrees(const Layer& layer) {
    const Use& use = use_of(layer);
    const Layer::State& state = state_of(layer);
    const bool is_recurrent = state.config.contains("return_sequences") || state.class_name == "Bidirectional";
    const bool predicts = !has_masks && !use.is_held && !use.needs_sizes && use.is_simple && !state.network &&
                          (use.takes_floats || state.class_name == "Embedding") &&
                          (!is_recurrent || use.most_inputs == 1) && tfjs_runs(state.class_name) &&
                          tfjs_objection(state.class_name, layer.config(), use.rank).empty();
    return {predicts, predicts && tfjs_trains_the_same(state.class_name, state.config)};
  }

  Json describe_layer(const Layer& layer) {
    const std::size_t id = ids.at(&state_of(layer));
    Json described = Json::object({{"name", layer.name()}, {"trainable", layer.trainable()}});
    if (!graphs[id].is_null()) return std::move(described.set("graph", graphs[id]));
    Json written = write_layer(layer), weights = Json::array();
    for (const Parameter::State* parameter : parameters_of(layer)) weights.push_back(weight_ids.at(parameter));
    const std::vector<Layer> within = layers_within(layer);
    const auto [predicts, trains] = tfjs_agrees(layer);
    Json plain = written["config"];
    drop_foreign_options(plain, true);
    plain.erase("unroll");  // TF.js only warns of it.
    described.set("className", written["class_name"])
        .set("config", written["config"])
        .set("weights", std::move(weights))
        .set("stateful", std::any_of(within.begin(), within.end(),
                                     [](const Layer& each) { return bool(state_of(each).carried_states); }))
        .set("holdsHosts", std::any_of(within.begin(), within.end(), is_host_layer));
    if (predicts) described.set("inTfjs", Json::object({{"config", std::move(plain)}, {"trainsTheSame", trains}}));
    return described;
  }

  std::unordered_map<const Layer::State*, std::size_t> ids;
  std::unordered_map<const Parameter::State*, std::size_t> weight_ids;
  std::vector<Use> uses;
  std::vector<Json> graphs;
  bool has_masks = false;
};

HostedModel::HostedModel(Json topology, const Json& specs) {
  const ImportedTopology imported(std::move(topology), {});
  origin_ = imported.origin;
  training_config_ = imported.training_config;
  keras_source_ = imported.keras_source;
  layers_ = layers_within(imported.read());
  weights_ = named_slots(layers_[0]);
  std::vector<io::Weight> coming;
  for (const Json& spec : specs.items()) coming.push_back({spec.get_string("name"), zeros(spec.get_ints("shape"))});
  for (const auto& [parameter, weight] : match_weights(layers_[0], coming, false)) {
    parameter->store(cast(weight->value, parameter->dtype));
  }
}

bool HostedModel::has_host_layers() const { return std::any_of(layers_.begin(), layers_.end(), is_host_layer); }

bool HostedModel::same_in_tfjs() const {
  if (!has_host_layers()) return tfjs_predicts_the_same(layers_[0]);
  // Shapes cannot be followed through the host's layers, so each of the others is judged alone.
  const bool has_masks = std::any_of(layers_.begin(), layers_.end(), makes_masks);
  return std::all_of(layers_.begin(), layers_.end(), [&](const Layer& layer) {
    const Layer::State& state = state_of(layer);
    if (state.network || is_host_layer(layer) || (!state.sublayers.empty() && is_host_layer(state.sublayers[0].layer)))
      return true;
    return tfjs_objection(state.class_name, layer.config(), -1).empty() &&
           !(has_masks && has_keras_behaviour(state.class_name, state.config));
  });
}

Json HostedModel::describe() const {
  const auto follows_keras = [](const Layer& layer) {
    return has_keras_behaviour(layer.class_name(), state_of(layer).config);
  };
  if (origin_ == Library::Tfjs && training_config_.is_null() &&
      std::none_of(layers_.begin(), layers_.end(), follows_keras) && same_in_tfjs()) {
    return {};
  }
  Analysis analysis(*this);
  Json layers = Json::array(), weights = Json::array(), inputs = Json::array();
  for (const Layer& layer : layers_) layers.push_back(analysis.describe_layer(layer));
  std::unordered_set<const Layer::State*> placed;
  std::vector<std::string> shared;
  for (const Layer& layer : layers_) {
    for (const Layer& child : children_of(layer)) {
      if (!placed.insert(&state_of(child)).second) shared.push_back(child.name());
    }
  }
  for (const WeightSlot& slot : weights_) {
    const Parameter::State& weight = *slot.parameter;
    require(weight.dtype == DType::Float32, "weight {} is {}, which TF.js cannot hold", slot.name, weight.dtype);
    weights.push_back(Json::object({{"name", slot.name},
                                    {"trainable", weight.trainable},
                                    {"frozen", !weight.is_trained()},
                                    {"adapter", weight.is_adapter},
                                    {"regularized", !weight.regularizer.is_null()},
                                    {"constrained", !weight.constraint.is_null()}}));
  }
  for (const std::size_t node : network().inputs)
    inputs.push_back(analysis.ids.at(&state_of(network().nodes[node].layer)));
  return Json::object({{"library", library_name(origin_)},
                       {"layers", std::move(layers)},
                       {"weights", std::move(weights)},
                       {"inputs", std::move(inputs)},
                       {"sharedLayers", Json::strings(shared)},
                       {"outputNames", Json::strings(network().output_names())},
                       {"outputKeys", Json::strings(network().output_keys)},
                       {"kerasSource", keras_source_},
                       {"trainingConfig", training_config_}});
}

Json HostedModel::stored_topology(Json description, bool meets_constraints) const {
  return to_stored_topology(std::move(description), origin_, meets_constraints && same_in_tfjs());
}

const Layer& HostedModel::layer(std::size_t id) const {
  require(id < layers_.size(), "the model has no layer {}", id);
  const auto replaced = replacements_.find(id);
  return replaced != replacements_.end() ? replaced->second : layers_[id];
}

void HostedModel::reconfigure(std::size_t id, Json config) {
  const Layer next(layer(id).class_name(), std::move(config));
  const std::vector<Parameter::State*> before = parameters_of(layer(id)), after = parameters_of(next);
  require(before.size() == after.size(), "layer {}: that would change its weights", next.name());
  for (std::size_t i = 0; i < after.size(); ++i) after[i]->store(zeros(before[i]->variable().shape()));
  replacements_.insert_or_assign(id, next);
}

const Parameter::State& HostedModel::weight(std::size_t id) const {
  require(id < weights_.size(), "the model has no weight {}", id);
  return *weights_[id].parameter;
}

Tensor HostedModel::take_weight(std::size_t id) const {
  const Variable variable = weight(id).variable();
  require(variable.defined(), "the shape of weight {} is not known", weights_[id].name);
  Tensor value = variable.value();
  VariableState::of(variable).store(placeholder(value.shape(), value.dtype()));
  return value;
}

Ints HostedModel::match(const std::vector<io::Weight>& weights, bool strict) const {
  std::unordered_map<const Parameter::State*, const io::Weight*> sources;
  for (const auto& [parameter, weight] : match_weights(layers_[0], weights, strict)) sources[parameter] = weight;
  Ints positions;
  for (const WeightSlot& slot : weights_) {
    const auto found = sources.find(slot.parameter);
    positions.push_back(found == sources.end() ? -1 : found->second - weights.data());
    if (found != sources.end()) require_same_shape({slot.parameter, found->second});
  }
  return positions;
}

}  // namespace weft::layer_impl
