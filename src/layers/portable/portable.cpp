#include "layers/portable/portable.h"

#include "engine/record.h"
#include "layers/portable/flat_model.h"
#include "layers/portable/tfjs_support.h"
#include "layers/shapes.h"

namespace weft::layer_impl {
namespace {

/// How a masked input changes a layer's outputs in a way that TF.js cannot follow. Empty if it does not.
std::string mask_objection(const Layer::State& layer, std::size_t input_count, bool tfjs_has_mask, bool by_name) {
  const Json& config = layer.class_name == "Bidirectional" ? layer.config["layer"]["config"] : layer.config;
  const bool leaves_out =
      config.get_bool("union_of_masks", false) &&
      (layer.class_name == "Multiply" || layer.class_name == "Maximum" || layer.class_name == "Minimum");
  if (leaves_out || config.get_bool("skip_masked", false) || (by_name && layer.class_name == "Softmax"))
    return "TF.js ignores its mask";
  // Only a layer from Keras has this option.
  if (!config.contains("zero_output_for_mask") && !(by_name && config.contains("return_sequences"))) return {};
  if (!tfjs_has_mask) return "TF.js would not hand it its mask";
  const bool starts_from_zero = input_count == 1 && !config.get_bool("stateful", false);
  if (config.get_bool("zero_output_for_mask", false) || !starts_from_zero)
    return "TF.js gives other outputs at masked steps";
  return {};
}

class Flattener {
 public:
  explicit Flattener(bool drop_constraints) : drop_constraints_(drop_constraints) {}

  FlatModel& model() { return flat_; }
  bool is_rewritten() const { return rewritten_ || flat_.is_rewritten(); }

  /// `masks` are those that weft gives the inputs.
  FlatValues walk(const Network& network, const FlatValues& inputs, const Tensors& masks) {
    std::vector<FlatValues> results(network.steps.size());
    LayerCall call{.masks = masks, .shapes_only = true};
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      results[network.inputs[i]] = {inputs[i]};
      call.inputs.push_back(inputs[i].stand_in);
    }
    run_network(network, call, network.outputs, [&](std::size_t index, const LayerCall& seen, const Tensors&) {
      if (!results[index].empty()) return;
      FlatValues sources;
      for (const Port& port : network.steps[index].inputs) sources.push_back(results[port.step].at(port.output));
      results[index] = translate(network.steps[index], std::move(sources), seen);
    });
    FlatValues outputs;
    for (const Port& port : network.outputs) outputs.push_back(results[port.step].at(port.output));
    return outputs;
  }

 private:
  FlatValues translate(const Step& step, FlatValues sources, const LayerCall& seen) {
    const Layer::State& layer = state_of(step.layer);
    const FlatValues inputs(sources.begin(), sources.begin() + static_cast<std::ptrdiff_t>(seen.inputs.size()));
    rewritten_ |= step.arguments.size() > 0;
    if (layer.network) return walk(*layer.network, inputs, seen.masks);

    LayerSpec spec{layer.class_name, layer.name, step.layer.config()};
    rewritten_ |= drop_foreign_options(spec.config, drop_constraints_);
    for (const Variable& weight : step.layer.weights()) spec.weights.push_back(weight.value());
    flat_.begin_layer(step.layer);
    const FlatValues outputs = flat_.apply(std::move(spec), inputs, step.arguments);

    if (std::any_of(seen.masks.begin(), seen.masks.end(), [](const Tensor& mask) { return mask.defined(); })) {
      const Json& named = step.arguments["mask"]["input"];
      const std::optional<Port>& source = inputs[0].mask_source;
      const bool tfjs_has_mask = source && (named.is_null() || flat_.is_mask_of(sources.at(named.as_int()), *source));
      const std::string objection = mask_objection(layer, inputs.size(), tfjs_has_mask, !named.is_null());
      if (!objection.empty()) flat_.object(outputs[0], objection);
    }
    return outputs;
  }

  FlatModel flat_;
  bool drop_constraints_;
  bool rewritten_ = false;
};

// TF.js needs the weights' names to differ, also where a layer is in two models.
std::string repeated_weight_name(const Layer& model) {
  std::unordered_set<std::string> names;
  for (const WeightSlot& slot : weight_slots(model)) {
    if (!names.insert(slot.name).second) return slot.name;
  }
  return {};
}

}  // namespace

Layer portable_form(const Layer& model, bool always_rebuild) {
  const PauseListeners pause;
  const Network& network = network_of(model);
  const Tensors stand_ins = stand_in_inputs(network);
  Flattener flattener(always_rebuild);
  FlatValues inputs;
  for (std::size_t i = 0; i < stand_ins.size(); ++i)
    inputs.push_back(flattener.model().add_input(network.known_input(i), stand_ins[i]));
  const FlatValues outputs = flattener.walk(network, inputs, {});
  const Layer flat = make_model_layer(flattener.model().finish(outputs), model.name());
  const std::string repeated = repeated_weight_name(flat);
  require(repeated.empty(), "the model has no TF.js form: two weights within its wrappers are named {}", repeated);
  return always_rebuild || flattener.is_rewritten() || !repeated_weight_name(model).empty() ? flat : model;
}

}  // namespace weft::layer_impl
