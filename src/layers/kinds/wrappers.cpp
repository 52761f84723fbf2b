// Layers that apply another.
#include "layers/format/topology.h"
#include "layers/kinds/common.h"
#include "weft/ops/reduce.h"

namespace weft::layer_impl {
namespace {

Tensors invoke_within(LayerCall& outer, const Layer& layer, Tensors inputs, Tensors masks = {}) {
  LayerCall call = inner_call(outer, std::move(inputs), std::move(masks));
  Tensors outputs = invoke(layer, call);
  outer.losses.insert(outer.losses.end(), call.losses.begin(), call.losses.end());
  if (call.output_masks[0].defined()) outer.output_masks = std::move(call.output_masks);
  return outputs;
}

/// What a TimeDistributed layer does with masks, losses and statistics is each library's own.
enum StepRules : std::uint8_t { kStepsOfTfjs, kStepsOfKeras2, kStepsOfKeras3 };

bool gathers_statistics(const Layer& layer) {
  const std::vector<Layer> layers = layers_within(layer);
  return std::any_of(layers.begin(), layers.end(), [](const Layer& inner) {
    return inner.class_name() == "BatchNormalization" && inner.trainable();
  });
}

// Keras 3 calls the layer for each step in turn, so that each has statistics of its own.
Tensors apply_to_each_step(const Layer& layer, LayerCall& call) {
  const Tensors steps = unstack(call.input(), 1);
  const Tensors masks = call.masks[0].defined() ? unstack(call.masks[0], 1) : Tensors(steps.size());
  Tensors outputs;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    LayerCall step = inner_call(call, {steps[i]}, {masks.at(i)});
    outputs.push_back(invoke(layer, step, false)[0]);
    call.losses.insert(call.losses.end(), step.losses.begin(), step.losses.end());
  }
  return {stack(outputs, 1)};
}

// The steps join the batch, so that the layer runs once.
Tensors apply_to_all_steps(const Layer& layer, LayerCall& call, int rules) {
  const auto join = [](const Tensor& x) {
    return reshape(x, Shape{x.dim(0) * x.dim(1)}.append(x.shape().drop_first(2)));
  };
  LayerCall all = inner_call(call, {});
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    all.inputs.push_back(join(call.inputs[i]));
    const bool handed_on = call.masks[i].defined() && call.masks[i].rank() > (rules == kStepsOfKeras2 ? 1 : 2);
    all.masks.push_back(handed_on ? join(call.masks[i]) : Tensor());
  }
  const Shape leading = call.inputs[0].shape().slice(0, 2);
  Tensors outputs = invoke(layer, all, rules != kStepsOfKeras3);
  if (rules == kStepsOfKeras2 && state_of(layer).network && all.training && !all.shapes_only &&
      gathers_statistics(layer)) {
    // Keras 2 runs a model once more to learn its mask, and that moves the statistics again.
    LayerCall again = inner_call(all, all.inputs, all.masks);
    invoke(layer, again);
  }
  for (const Tensor& loss : all.losses) call.losses.push_back(rules == kStepsOfKeras3 ? loss * leading[1] : loss);
  if (all.output_masks[0].defined()) call.output_masks = std::move(all.output_masks);
  for (Tensors* tensors : {&outputs, &call.output_masks}) {
    for (Tensor& x : *tensors) {
      if (x.defined() && x.rank() > 0) x = reshape(x, leading.append(x.shape().drop_first(1)));
    }
  }
  return outputs;
}

LayerFunction define_time_distributed(LayerSetup& setup, int) {
  const int rules = choice_option(options_of(setup), "steps_of", {"tfjs", "keras2", "keras3"});
  options_of(setup).ignore("layer");
  return [rules, layer = declare_sublayer(setup, "layer", false)](LayerCall& call) {
    for (const Tensor& x : call.inputs)
      require(x.rank() >= 3, "it takes a batch of sequences, but got the shape {}", x.shape());
    const bool in_turn = rules == kStepsOfKeras3 && call.training && !call.shapes_only && gathers_statistics(layer);
    Tensors outputs = in_turn ? apply_to_each_step(layer, call) : apply_to_all_steps(layer, call, rules);
    const Tensor& mask = call.masks[0];
    if (rules == kStepsOfKeras3) {
      call.output_masks = {mask};
    } else if (call.output_masks.empty() && mask.defined() && (mask.rank() == 2 || rules == kStepsOfKeras2)) {
      call.output_masks = {mask.rank() == 2 ? mask : any(reshape(mask, {mask.dim(0), mask.dim(1), -1}), -1)};
    }
    return outputs;
  };
}

bool holds_bidirectional(const Json& value) {
  if (value.is_array()) return std::any_of(value.items().begin(), value.items().end(), holds_bidirectional);
  if (!value.is_object()) return false;
  return value["class_name"] == Json("Bidirectional") ||
         std::any_of(value.members().begin(), value.members().end(),
                     [](const Json::Member& member) { return holds_bidirectional(member.second); });
}

Layer declare_direction(LayerSetup& setup, const std::string& direction) {
  const bool backward = direction == "backward";
  const bool mirrored = backward && options_of(setup)["backward_layer"].is_null();
  const char* key = backward && !mirrored ? "backward_layer" : "layer";
  Json description = options_of(setup).at(key);
  // Each such level would double the layers, so that a short file made more than any memory holds.
  require(!holds_bidirectional(description), "it cannot wrap another Bidirectional layer");
  Json config = description.at("config");
  if (config["name"].is_null()) {  // The weights are named after it, so a save must hold it.
    config.set("name", snake_case(description.get_string("class_name")));
    Layer::State::of(setup).config.set(key, description.set("config", config));
  }
  config.set("name", direction + "_" + config.get_string("name"));
  if (mirrored) config.set("go_backwards", !config.get_bool("go_backwards", false));
  const Layer layer = read_layer(description.set("config", std::move(config)));
  Layer::State::of(setup).sublayers.push_back({layer, "", direction + "_layer"});
  return layer;
}

LayerFunction define_bidirectional(LayerSetup& setup, int) {
  enum { kConcat, kSum, kMultiply, kAverage };
  const ConfigReader& config = options_of(setup);
  const bool merges = !config.is_none("merge_mode");
  const int mode = choice_option(config, "merge_mode", {"concat", "sum", "mul", "ave"});
  const Layer forward = declare_direction(setup, "forward");
  const Layer backward = declare_direction(setup, "backward");
  const bool sequences = state_of(forward).config.get_bool("return_sequences", false);
  const int time_axis = state_of(forward).config.get_bool("time_major", false) ? 0 : 1;
  return [=](LayerCall& call) {
    require(call.inputs.size() % 2 == 1, "it takes as many initial states for one direction as for the other");
    const auto middle = call.inputs.begin() + 1 + static_cast<std::ptrdiff_t>(call.inputs.size() / 2);
    Tensors backward_inputs = {call.inputs[0]};
    backward_inputs.insert(backward_inputs.end(), middle, call.inputs.end());
    const Tensors ahead = invoke_within(call, forward, {call.inputs.begin(), middle}, {step_mask(call)});
    const Tensors behind = invoke_within(call, backward, std::move(backward_inputs), {step_mask(call)});
    const Tensor& a = ahead[0];
    const Tensor b = sequences ? reverse(behind[0], time_axis) : behind[0];
    Tensors outputs = {a, b};
    if (merges) outputs = {mode == kConcat ? concat(outputs, -1) : mode == kMultiply ? a * b : a + b};
    if (mode == kAverage) outputs[0] *= 0.5F;
    call.output_masks.assign(outputs.size(), sequences ? call.masks[0] : Tensor());
    outputs.insert(outputs.end(), ahead.begin() + 1, ahead.end());
    outputs.insert(outputs.end(), behind.begin() + 1, behind.end());
    return outputs;
  };
}

}  // namespace

std::span<const LayerClass> wrapper_classes() {
  static constexpr LayerClass kClasses[] = {
      {"TimeDistributed", define_time_distributed},
      {"Bidirectional", define_bidirectional},
  };
  return kClasses;
}

}  // namespace weft::layer_impl
