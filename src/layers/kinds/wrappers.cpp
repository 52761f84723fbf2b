// Layers that apply another.
#include "layers/format/topology.h"
#include "layers/kinds/common.h"

namespace weft::layer_impl {
namespace {

Tensors invoke_within(LayerCall& outer, const Layer& layer, Tensors inputs, Tensors masks = {}) {
  LayerCall call = inner_call(outer, std::move(inputs), std::move(masks));
  Tensors outputs = invoke(layer, call);
  outer.losses.insert(outer.losses.end(), call.losses.begin(), call.losses.end());
  if (call.output_masks[0].defined()) outer.output_masks = std::move(call.output_masks);
  return outputs;
}

// The steps join the batch, so that the layer runs once.
LayerFunction define_time_distributed(LayerSetup& setup, int) {
  return [layer = declare_sublayer(setup, "layer", false)](LayerCall& call) {
    const auto join = [](const Tensor& x) {
      return reshape(x, Shape{x.dim(0) * x.dim(1)}.append(x.shape().drop_first(2)));
    };
    Tensors inputs, masks;
    for (std::size_t i = 0; i < call.inputs.size(); ++i) {
      require(call.inputs[i].rank() >= 3, "it takes a batch of sequences, but got the shape {}",
              call.inputs[i].shape());
      inputs.push_back(join(call.inputs[i]));
      masks.push_back(call.masks[i].defined() && call.masks[i].rank() > 2 ? join(call.masks[i]) : Tensor());
    }
    const Shape leading = call.inputs[0].shape().slice(0, 2);
    const auto part = [&](Tensors& tensors) {
      for (Tensor& x : tensors) {
        if (x.defined() && x.rank() > 0) x = reshape(x, leading.append(x.shape().drop_first(1)));
      }
    };
    Tensors outputs = invoke_within(call, layer, std::move(inputs), std::move(masks));
    part(outputs);
    part(call.output_masks);
    if (call.output_masks.empty() && call.masks[0].defined() && call.masks[0].rank() == 2)
      call.output_masks = {call.masks[0]};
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
  const bool mirrored = backward && setup.config()["backward_layer"].is_null();
  const char* key = backward && !mirrored ? "backward_layer" : "layer";
  Json description = setup.config().at(key);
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
  const Json& config = setup.config();
  const bool merges = !config.contains("merge_mode") || !config["merge_mode"].is_null();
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
