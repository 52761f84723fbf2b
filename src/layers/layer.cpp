#include <map>
#include <unordered_set>

#include "layers/format/topology.h"
#include "layers/layer_state.h"
#include "layers/network.h"
#include "layers/registry.h"
#include "weft/ops/creation.h"
#include "weft/ops/math.h"

namespace weft {
namespace layer_impl {
namespace {

[[noreturn]] void blame_layer(const Layer::State& layer, const Error& error) {
  const std::string subject = fmt::format("layer {} ({}): ", layer.name, layer.class_name);
  // A check of indices names its layer itself, as it may only fail once the plan runs.
  const std::string message = (std::string_view(error.what()).starts_with(subject) ? "" : subject) + error.what();
  if (dynamic_cast<const Unsupported*>(&error) != nullptr) throw Unsupported(message);
  if (dynamic_cast<const TraceError*>(&error) != nullptr) throw TraceError(message);
  throw Error(message);
}

// Names the weights of a held layer as a `.keras` file names their folders.
void collect_held_slots(const Layer& layer, const WeightSlot& place, std::vector<WeightSlot>& slots) {
  const Layer::State& state = state_of(layer);
  const auto enter = [&](const Layer& inner, const std::string& folder) {
    collect_held_slots(inner, {nullptr, place.name + "/" + folder, place.scopes, place.own_scopes}, slots);
  };
  for (const auto& parameter : state.parameters)
    slots.push_back({parameter.get(), place.name + "/" + parameter->name, place.scopes, place.own_scopes});
  for (const Sublayer& inner : state.sublayers) enter(inner.layer, inner.folder);
  if (!state.network) return;
  std::map<std::string, int> counts;
  for (const Layer& inner : state.network->layers) {
    const int earlier = counts[inner.class_name()]++;
    enter(inner, "layers/" + snake_case(inner.class_name()) + (earlier > 0 ? fmt::format("_{}", earlier) : ""));
  }
}

// `place` has the scopes around `layer`, and the name that its weights' names start with.
void collect_slots(const Layer& layer, WeightSlot place, bool enter_models, std::vector<WeightSlot>& slots) {
  const Layer::State& state = state_of(layer);
  place.scopes.push_back(state.name);
  if (state.network) {
    if (!enter_models) return;
    place.own_scopes = place.scopes.size();
    for (const Layer& inner : state.network->layers) {
      if (state_of(inner).parameters.empty() && state_of(inner).sublayers.empty() && !state_of(inner).network) continue;
      place.name = inner.name();
      collect_slots(inner, place, enter_models, slots);
    }
    return;
  }
  for (const auto& parameter : state.parameters) {
    slots.push_back({parameter.get(), place.name + "/" + parameter->name, place.scopes, place.own_scopes});
  }
  for (const Sublayer& inner : state.sublayers) {
    WeightSlot within = place;
    if (inner.named) within.name += "/" + (inner.is_held ? inner.folder : inner.layer.name());
    inner.is_held ? collect_held_slots(inner.layer, within, slots)
                  : collect_slots(inner.layer, std::move(within), enter_models, slots);
  }
}

void run_definition(const LayerDefinition& definition, Layer::State& layer, const ConfigReader& config) {
  LayerSetup setup = layer.setup();
  const Json& dtype = layer.config["dtype"];
  if (dtype.is_string() && dtype.as_string().find("_from_") != std::string::npos) refuse_option("dtype", dtype);
  const SublayerLibraryScope scope(layer.config);
  layer.reader = &config;
  layer.function = definition(setup);
  layer.reader = nullptr;
  require(layer.function != nullptr, "its definition returned no function");
  layer.keeps_mask = config.get_bool("keeps_mask", layer.keeps_mask);
  layer.consumes_masks = config.get_bool("consumes_masks", false);
  ignore_common_options(config);
}

}  // namespace

void ignore_common_options(const ConfigReader& config) {
  // The model reads these.
  config.ignore("name trainable dtype activity_regularizer batch_input_shape input_shape batch_size");
  // These only describe the input, or say how Keras calls the layer.
  config.ignore("input_dim input_length input_dtype autocast dynamic");
  // Those of the weights that the layer has are read. The others belong to weights that an option has left out.
  config.ignore("bias_regularizer bias_constraint beta_regularizer beta_constraint gamma_regularizer gamma_constraint");
  for (const std::string& key : config.unread()) {
    if (key.ends_with("_initializer")) config.ignore(key);
  }
}

std::vector<std::string> unread_options(std::string_view class_name, const Json& config) {
  Layer::State layer{.class_name = std::string(class_name), .config = config};
  const ConfigReader reader(layer.config);
  run_definition(find_definition(class_name), layer, reader);
  return reader.unread();
}

void check_arguments(const Layer& layer, const Json& arguments) {
  const Layer::State& state = state_of(layer);
  if ((arguments.size() == 0 && !state.read_arguments) || is_registered(state.class_name)) return;
  try {
    const ConfigReader reader(arguments);
    reader.ignore("training ignore_mask");
    for (const auto& [name, value] : arguments.members()) {
      if (masked_input(name) && value.contains("input")) reader.ignore(name);
    }
    if (state.read_arguments) state.read_arguments(reader);
    reader.finish();
  } catch (const Error& error) {
    blame_layer(state, error);
  }
}

DType float_type_of(const Json& config) { return config["dtype"] == Json("float64") ? DType::Float64 : DType::Float32; }

Json class_json(std::string_view class_name, Json config) {
  return std::move(Json::object().set("class_name", class_name).set("config", std::move(config)));
}

Layer make_layer(std::string_view class_name, Json config, std::vector<Sublayer> sublayers) {
  const LayerDefinition definition = find_definition(class_name);
  require(definition != nullptr, "there is no class of layer named {}; register_layer adds one", class_name);
  const auto state = std::make_shared<Layer::State>();
  const Layer layer = Layer::State::handle(state);
  state->class_name = class_name;
  state->name = config.get_string("name", "");
  if (state->name.empty()) {
    state->name = unique_name(class_name);
    config.set("name", state->name);
  } else {
    reserve_name(class_name, state->name);
  }
  SublayerLibraryScope::apply_to(class_name, config);
  state->config = std::move(config);
  state->sublayers = std::move(sublayers);
  try {
    const ConfigReader reader(state->config);
    run_definition(definition, *state, reader);
    // A registered class reads the JSON itself.
    if (!is_registered(class_name)) reader.finish();
    if (!state->config.get_bool("trainable", true)) layer.set_trainable(false);
  } catch (const Error& error) {
    blame_layer(*state, error);
  }
  std::vector<WeightSlot> slots;
  collect_slots(layer, {.name = state->name}, false, slots);
  for (WeightSlot& slot : slots) slot.parameter->full_name = std::move(slot.name);
  return layer;
}

Parameter declare_weight(LayerSetup& setup, const ConfigReader& config, std::string_view key,
                         WeightDeclaration declaration) {
  const auto option = [&](const char* suffix) -> const Json& { return config[std::string(key) + suffix]; };
  if (const Json& chosen = option("_initializer"); !chosen.is_null()) declaration.initializer = chosen;
  declaration.regularizer = option("_regularizer");
  declaration.constraint = option("_constraint");
  auto& parameters = Layer::State::of(setup).parameters;
  parameters.push_back(std::make_shared<Parameter::State>(std::move(declaration)));
  return Parameter::State::handle(parameters.back());
}

Layer declare_sublayer(LayerSetup& setup, const std::string& key, bool named) {
  std::vector<Sublayer>& sublayers = Layer::State::of(setup).sublayers;
  for (const Sublayer& given : sublayers) {
    if (given.config_key == key) return given.layer;
  }
  sublayers.push_back({read_layer(options_of(setup).at(key)), key, key, named});
  return sublayers.back().layer;
}

void penalize_activity(const Regularizer& regularizer, const Tensor& output, LayerCall& call) {
  if (!call.wants_losses || !regularizer.defined()) return;
  call.losses.push_back(regularizer(output) / static_cast<float>(output.rank() == 0 ? 1 : output.dim(0)));
}

Tensors invoke(const Layer& layer, LayerCall& call, bool with_activity_penalty) {
  const Layer::State& state = state_of(layer);
  try {
    require(!call.inputs.empty(), "it was given no inputs");
    call.masks.resize(call.inputs.size());
    call.trainable = state.trainable;
    // As in Keras, a layer first brings floats to its own type.
    for (Tensor& input : call.inputs) {
      const bool keeps_doubles =
          !input.defined() || input.dtype() != DType::Float64 || state.network || state.class_name == "Op";
      if (!keeps_doubles) input = cast(input, float_type_of(state.config));
    }
    Tensors outputs = state.function(call);
    require(!outputs.empty(), "it gave no outputs");
    if (state.keeps_mask && call.output_masks.empty() && !call.masks.empty()) call.output_masks = {call.masks[0]};
    call.output_masks.resize(outputs.size());
    if (call.wants_losses && with_activity_penalty) {
      const Regularizer activity = parse_regularizer(state.config["activity_regularizer"]);
      for (const Tensor& output : outputs) penalize_activity(activity, output, call);
    }
    return outputs;
  } catch (const Error& error) {
    blame_layer(state, error);
  }
}

LayerCall inner_call(const LayerCall& outer, Tensors inputs, Tensors masks) {
  return {.inputs = std::move(inputs),
          .masks = std::move(masks),
          .training = outer.training,
          .shapes_only = outer.shapes_only,
          .wants_losses = outer.wants_losses};
}

std::vector<Layer> children_of(const Layer& layer) {
  const Layer::State& state = state_of(layer);
  if (state.network) return state.network->layers;
  std::vector<Layer> children;
  for (const Sublayer& inner : state.sublayers) children.push_back(inner.layer);
  return children;
}

std::vector<WeightSlot> weight_slots(const Layer& layer) {
  std::vector<WeightSlot> slots;
  collect_slots(layer, {.name = layer.name()}, true, slots);
  return slots;
}

std::vector<Layer> layers_within(const Layer& layer) {
  std::unordered_set<const void*> seen = {&state_of(layer)};
  std::vector<Layer> layers = {layer};
  for (std::size_t i = 0; i < layers.size(); ++i) {
    for (const Layer& child : children_of(layers[i])) {
      if (seen.insert(&state_of(child)).second) layers.push_back(child);
    }
  }
  return layers;
}

std::vector<Variable> draw_counts_of(const Layer& layer) {
  std::vector<Variable> counts;
  for (const Layer& inner : layers_within(layer)) {
    counts.insert(counts.end(), state_of(inner).draw_counts.begin(), state_of(inner).draw_counts.end());
  }
  return counts;
}

std::vector<Variable> carried_states_of(const Layer& layer, bool make) {
  std::vector<Variable> states;
  for (const Layer& inner : layers_within(layer)) {
    if (!state_of(inner).carried_states) continue;
    for (const Variable& variable : state_of(inner).carried_states(make)) states.push_back(variable);
  }
  return states;
}

std::vector<Parameter::State*> parameters_of(const Layer& layer) {
  std::vector<Parameter::State*> parameters;
  std::unordered_set<const void*> seen;
  for (const WeightSlot& slot : weight_slots(layer)) {
    if (seen.insert(slot.parameter).second) parameters.push_back(slot.parameter);
  }
  return parameters;
}

}  // namespace layer_impl

Layer::Layer(std::string_view class_name, Json config)
    : Layer(layer_impl::read_layer(layer_impl::class_json(class_name, std::move(config)))) {}

const std::string& Layer::name() const { return state_->name; }
const std::string& Layer::class_name() const { return state_->class_name; }
Json Layer::config() const { return layer_impl::write_layer(*this)["config"]; }
bool Layer::trainable() const { return state_->trainable; }

Tensor Layer::operator()(const Tensor& input, const CallOptions& options) const { return apply({input}, options)[0]; }

Tensors Layer::apply(const Tensors& inputs, const CallOptions& options) const {
  LayerCall call{.inputs = inputs, .training = options.training};
  return layer_impl::invoke(*this, call);
}

void Layer::set_trainable(bool trainable) const {
  state_->trainable = trainable;
  for (const auto& parameter : state_->parameters) parameter->set_frozen(!trainable);
  for (const Layer& child : layer_impl::children_of(*this)) child.set_trainable(trainable);
}

std::vector<Variable> Layer::weights() const {
  std::vector<Variable> variables;
  for (const Parameter::State* parameter : layer_impl::parameters_of(*this)) {
    if (Variable variable = parameter->variable(); variable.defined()) variables.push_back(std::move(variable));
  }
  return variables;
}

void Layer::set_weights(const Tensors& values) const {
  const Check check{state_->name};
  const std::vector<Parameter::State*> parameters = layer_impl::parameters_of(*this);
  check(values.size() == parameters.size(), "the layer has {} weights, but was given {}", parameters.size(),
        values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Variable variable = parameters[i]->variable();
    if (!variable.defined()) continue;
    check(variable.shape() == values[i].shape(), "weight {} has shape {}, but was given a value of shape {}",
          variable.name(), variable.shape(), values[i].shape());
  }
  for (std::size_t i = 0; i < values.size(); ++i) parameters[i]->store(cast(values[i], parameters[i]->dtype));
}

void Layer::reset_states() const {
  for (const Variable& state : layer_impl::carried_states_of(*this)) state.assign(zeros(state.shape()));
}

const Tensor& LayerCall::input() const {
  layer_impl::require(inputs.size() == 1, "it takes one input, but was given {}", inputs.size());
  return inputs[0];
}

const Json& LayerSetup::config() const { return layer_.config; }
void LayerSetup::keep_mask() { layer_.keeps_mask = true; }

Parameter LayerSetup::weight(std::string_view name, const Initializer& initializer, bool trainable) {
  return layer_impl::declare_weight(
      *this, *layer_.reader, name,
      {.name = std::string(name), .initializer = initializer.config, .trainable = trainable});
}

}  // namespace weft
