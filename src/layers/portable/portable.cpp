#include "layers/portable/portable.h"

#include <utility>

#include "engine/record.h"
#include "layers/kinds/standard/common.h"
#include "layers/portable/flat_model.h"
#include "layers/portable/tfjs_support.h"
#include "layers/shapes.h"

namespace weft::layer_impl {
namespace {

bool is_recurrent(const Layer::State& layer) {
  const std::string& kind = layer.class_name;
  return kind == "Bidirectional" || kind == "RNN" || kind == "SimpleRNN" || kind == "GRU" || kind == "LSTM" ||
         kind == "ConvLSTM2D";
}

/// How a masked input changes a layer's outputs in a way that TF.js cannot follow. Empty if it does not.
std::string mask_objection(const Layer::State& layer, const LayerCall& seen, bool tfjs_has_mask) {
  const std::string& kind = layer.class_name;
  const Json& config = kind == "Bidirectional" ? layer.config["layer"]["config"] : layer.config;
  const int mask_rank = seen.masks[0].defined() ? seen.masks[0].rank() : 0;
  const bool leaves_out =
      config.get_bool("union_of_masks", false) && (kind == "Multiply" || kind == "Maximum" || kind == "Minimum");
  const bool hides_scores =
      kind == "Softmax" && (config.get_bool("broadcasts_mask", false) || mask_rank == seen.inputs[0].rank());
  if (leaves_out || hides_scores || config.get_bool("skip_masked", false) ||
      (kind == "TimeDistributed" && mask_rank > 2) || (seen.training && config.get_bool("masked_statistics", false)))
    return "TF.js ignores its mask";
  if (!is_recurrent(layer) || !time_step_mask(seen).defined()) return {};
  if (!tfjs_has_mask) return "TF.js would not hand it its mask";
  // Only a layer from Keras has this option.
  if (!config.contains("zero_output_for_mask")) return {};
  const bool starts_from_zero = seen.inputs.size() == 1 && !config.get_bool("stateful", false);
  if (config.get_bool("zero_output_for_mask", false) || !starts_from_zero)
    return "TF.js gives other outputs at masked steps";
  return {};
}

/// Whether the layer's outputs in training are other than in inference.
bool differs_in_training(const Layer& outer) {
  const std::vector<Layer> layers = layers_within(outer);
  return std::any_of(layers.begin(), layers.end(), [](const Layer& layer) {
    const std::string& kind = layer.class_name();
    const Json& config = state_of(layer).config;
    if (kind == "BatchNormalization")
      return layer.trainable() || !config.get_bool("moving_statistics_when_frozen", false);
    if (kind == "Identity" || kind == "ActivityRegularization") return false;
    const Json& cell = config.contains("cell") ? config["cell"]["config"] : config;
    return kind.ends_with("Dropout") || kind == "GaussianNoise" || kind == "RandomCrop" ||
           only_acts_in_training(kind, config) || cell.contains("cells") || cell.get_number("dropout", 0) > 0 ||
           cell.get_number("recurrent_dropout", 0) > 0;
  });
}

bool has_masks(const Tensors& masks) {
  return std::any_of(masks.begin(), masks.end(), [](const Tensor& mask) { return mask.defined(); });
}

/// Where the mask that both weft and TF.js give the layer's first output comes from, if they do.
std::optional<Port> shared_mask_source(const Layer::State& layer, const LayerCall& seen, const FlatValues& inputs) {
  if (layer.class_name == "Embedding" || layer.class_name == "Masking") return inputs[0].port;
  std::optional<Port> source;
  for (std::size_t i = 0; i < (is_recurrent(layer) ? 1 : inputs.size()); ++i) {
    const std::optional<Port>& own = inputs[i].mask_source;
    if (!own && (inputs[i].tfjs_masked || seen.masks[i].defined())) return std::nullopt;
    const bool other = !own || (source && (own->node != source->node || own->output != source->output));
    if (other && layer.config.get_bool("union_of_masks", false)) return std::nullopt;
    if (!source) source = own;
  }
  return source;
}

class Flattener {
 public:
  Flattener(bool drop_constraints, bool trusts_registered)
      : flat_(trusts_registered), drop_constraints_(drop_constraints) {}

  /// Throws if some layers have no TF.js form.
  Layer flatten(const Layer& model) {
    const PauseListeners pause;
    const Network& network = network_of(model);
    const Tensors placeholders = placeholder_inputs(network);
    for (const Layer& layer : layers_within(model))
      makes_masks_ |= tfjs_gives_mask(layer.class_name(), state_of(layer).config, false);
    FlatValues inputs;
    for (std::size_t i = 0; i < placeholders.size(); ++i)
      inputs.push_back(flat_.add_input(network.known_input(i), placeholders[i]));
    FlatValues outputs = flatten_network(network, inputs, {});
    // TF.js knows an output only by the name of its layer.
    const std::vector<std::string> names = network.output_layer_names();
    for (std::size_t i = 0; i < network.output_keys.size(); ++i) {
      if (network.output_keys[i] == names[i]) continue;
      outputs[i] =
          flat_.apply({"Activation", network.output_keys[i], Json::object({{"activation", "linear"}})}, outputs[i]);
    }
    const std::shared_ptr<Network> flat = flat_.finish(outputs);
    flat->input_keys = network.input_keys;
    flat->output_keys = network.output_keys;
    return make_model_layer(flat, model.name());
  }

  /// Whether TF.js would predict other numbers with the model as it was.
  bool has_corrected() const { return corrected_ || flat_.has_replaced(); }
  bool has_changed() const { return has_corrected() || tidied_ || flat_.has_renamed(); }

 private:
  /// `outer` has the masks that weft gives the inputs, and the mode.
  FlatValues flatten_network(const Network& network, const FlatValues& inputs, const LayerCall& outer) {
    std::vector<FlatValues> results(network.nodes.size());
    LayerCall call{.masks = outer.masks, .training = outer.training, .shapes_only = true};
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      results[network.inputs[i]] = {inputs[i]};
      call.inputs.push_back(inputs[i].placeholder);
    }
    run_network(network, call, network.outputs, [&](std::size_t index, const LayerCall& seen, const Tensors&) {
      if (!results[index].empty()) return;
      FlatValues sources;
      for (const Port& port : network.nodes[index].inputs) sources.push_back(results[port.node].at(port.output));
      results[index] = translate(network.nodes[index], std::move(sources), seen);
    });
    FlatValues outputs;
    for (const Port& port : network.outputs) outputs.push_back(results[port.node].at(port.output));
    return outputs;
  }

  FlatValues translate(const LayerNode& node, FlatValues sources, const LayerCall& seen) {
    const Layer::State& layer = state_of(node.layer);
    FlatValues inputs(sources.begin(), sources.begin() + static_cast<std::ptrdiff_t>(seen.inputs.size()));
    tidied_ |= node.arguments.size() > 0;
    corrected_ |= inputs.size() < sources.size();
    if (layer.network) {
      // TF.js hands masks into a model, and out of it, only by chance.
      corrected_ |= has_masks(seen.masks) || has_masks(seen.output_masks);
      return flatten_network(*layer.network, inputs, seen);
    }

    LayerSpec spec{layer.class_name, layer.name, node.layer.config()};
    tidied_ |= drop_foreign_options(spec.config, drop_constraints_);
    for (const Variable& weight : node.layer.weights()) spec.weights.push_back(weight.value());
    flat_.begin_layer(node.layer);
    prepare_inputs(layer, inputs);
    const bool forced = seen.training && differs_in_training(node.layer);
    const bool can_force = layer.class_name == "BatchNormalization";
    corrected_ |= forced;
    FlatValues outputs = forced && can_force ? FlatValues{apply_batch_statistics(flat_, spec, inputs[0])}
                                             : flat_.apply(std::move(spec), inputs, node.arguments);
    std::string objection = leak_objection(node.layer, seen);
    if (objection.empty() && has_masks(seen.masks)) {
      const Json& named = node.arguments["mask"]["input"];
      const std::optional<Port>& source = inputs[0].mask_source;
      objection = mask_objection(layer, seen,
                                 source && (named.is_null() || flat_.is_mask_of(sources.at(named.as_int()), *source)));
    }
    if (forced && !can_force) objection = "TF.js cannot call it with training = true";
    if (!seen.keywords.empty()) objection = "TF.js cannot pass it " + seen.keywords[0].name;
    for (const FlatValue& output : outputs) {
      if (!objection.empty()) flat_.object(output, objection);
    }
    const bool both_mask = outputs[0].tfjs_masked && seen.output_masks[0].defined();
    outputs[0].mask_source = both_mask ? shared_mask_source(layer, seen, inputs) : std::nullopt;
    return outputs;
  }

  void prepare_inputs(const Layer::State& layer, FlatValues& inputs) {
    // TF.js's CategoryEncoding overwrites the shape of its input, and its Concatenate casts to the first type.
    const bool shields = layer.class_name == "CategoryEncoding" && inputs[0].placeholder.rank() == 2 &&
                         layer.config["output_mode"] != Json("one_hot");
    const auto is_float = [](const FlatValue& x) { return x.placeholder.dtype() == DType::Float32; };
    const bool casts = layer.class_name == "Concatenate" && !is_float(inputs[0]) &&
                       std::any_of(inputs.begin(), inputs.end(), is_float);
    if (shields)
      inputs[0] = flat_.apply({"Reshape", layer.name + "_source", Json::object({{"target_shape", Json::array({-1})}})},
                              inputs[0]);
    if (casts) inputs[0] = flat_.apply({"Rescaling", layer.name + "_cast", Json::object({{"scale", 1}})}, inputs[0]);
    corrected_ |= casts;
    tidied_ |= shields;
  }

  /// Once TF.js has met a mask, it hands that and any initial state to all later recurrent layers that have none.
  std::string leak_objection(const Layer& layer, const LayerCall& seen) {
    const std::vector<Layer> within = layers_within(layer);
    if (!makes_masks_ ||
        std::none_of(within.begin(), within.end(), [](const Layer& each) { return is_recurrent(state_of(each)); }))
      return {};
    if (std::exchange(passed_state_, passed_state_ || seen.inputs.size() > 1))
      return "TF.js would hand it the initial state of another layer";
    return is_recurrent(state_of(layer)) && time_step_mask(seen).defined()
               ? ""
               : "TF.js would hand it the mask of another layer";
  }

  FlatModel flat_;
  bool makes_masks_ = false;
  bool passed_state_ = false;
  bool drop_constraints_;
  bool corrected_ = false;
  /// Something was left out that changes no prediction.
  bool tidied_ = false;
};

// TF.js needs the weights' names to differ, also where a layer is in two models.
std::string repeated_weight_name(const Layer& model) {
  std::unordered_set<std::string> names;
  for (const WeightSlot& slot : weight_slots(model)) {
    if (!names.insert(slot.name).second) return slot.name;
  }
  return {};
}

void refuse_flattening_free_sizes(const Network& flat) {
  const std::vector<NodeShapes> shapes = try_trace_shapes(flat);
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    const Layer& layer = flat.nodes[i].layer;
    require(layer.class_name() != "Flatten" || shapes[i].outputs[0].shape.back() >= 0,
            "the model has no form in TF.js's layers: layer {} flattens sizes that are free", layer.name());
  }
}

}  // namespace

Layer portable_form(const Layer& model, bool always_rebuild) {
  Flattener flattener(always_rebuild, false);
  const Layer flat = flattener.flatten(model);
  refuse_flattening_free_sizes(network_of(flat));
  const std::string repeated = repeated_weight_name(flat);
  require(repeated.empty(), "the model has no form in TF.js's layers: two weights within its wrappers are named {}",
          repeated);
  return always_rebuild || flattener.has_changed() || !repeated_weight_name(model).empty() ? flat : model;
}

bool tfjs_predicts_the_same(const Layer& model) {
  Flattener flattener(false, true);
  try {
    flattener.flatten(model);
  } catch (const Error&) {
    return false;  // It has objections, or its layers could not be followed on inputs of some size.
  }
  return !flattener.has_corrected();
}

}  // namespace weft::layer_impl
