// Layers that apply another.
#include <map>

#include "layers/format/topology.h"
#include "layers/kinds/standard/common.h"
#include "weft/autodiff.h"
#include "weft/ops/linalg.h"
#include "weft/ops/logic.h"
#include "weft/ops/nn.h"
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

// The time axis is folded into the batch axis, so that the layer runs once.
Tensors apply_to_all_steps(const Layer& layer, LayerCall& call, Library rules) {
  const auto join = [](const Tensor& x) {
    return reshape(x, Shape{x.dim(0) * x.dim(1)}.append(x.shape().drop_first(2)));
  };
  LayerCall all = inner_call(call, {});
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    all.inputs.push_back(join(call.inputs[i]));
    const bool handed_on = call.masks[i].defined() && call.masks[i].rank() > (rules == Library::Keras2 ? 1 : 2);
    all.masks.push_back(handed_on ? join(call.masks[i]) : Tensor());
  }
  const Shape leading = call.inputs[0].shape().slice(0, 2);
  Tensors outputs = invoke(layer, all, rules != Library::Keras3);
  if (rules == Library::Keras2 && state_of(layer).network && all.training && !all.shapes_only &&
      gathers_statistics(layer)) {
    // Keras 2 runs a model once more to learn its mask, and that moves the statistics again.
    LayerCall again = inner_call(all, all.inputs, all.masks);
    invoke(layer, again);
  }
  for (const Tensor& loss : all.losses) call.losses.push_back(rules == Library::Keras3 ? loss * leading[1] : loss);
  if (all.output_masks[0].defined()) call.output_masks = std::move(all.output_masks);
  for (Tensors* tensors : {&outputs, &call.output_masks}) {
    for (Tensor& x : *tensors) {
      if (x.defined() && x.rank() > 0) x = reshape(x, leading.append(x.shape().drop_first(1)));
    }
  }
  return outputs;
}

LayerFunction define_time_distributed(LayerSetup& setup, int) {
  // Each library has its own rules for this layer's masks, losses and statistics.
  const auto rules =
      choice_option<Library>(options_of(setup), "steps_of",
                             {{"tfjs", Library::Tfjs}, {"keras2", Library::Keras2}, {"keras3", Library::Keras3}});
  options_of(setup).ignore("layer");
  return [rules, layer = declare_sublayer(setup, "layer", false)](LayerCall& call) {
    for (const Tensor& x : call.inputs)
      require(x.rank() >= 3, "it takes a batch of sequences, but got the shape {}", x.shape());
    const bool in_turn = rules == Library::Keras3 && call.training && !call.shapes_only && gathers_statistics(layer);
    Tensors outputs = in_turn ? apply_to_each_step(layer, call) : apply_to_all_steps(layer, call, rules);
    const Tensor& mask = call.masks[0];
    if (rules == Library::Keras3) {
      call.output_masks = {mask};
    } else if (call.output_masks.empty() && mask.defined() && (mask.rank() == 2 || rules == Library::Keras2)) {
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
  enum MergeMode : std::uint8_t { kConcat, kSum, kMultiply, kAverage };
  const ConfigReader& config = options_of(setup);
  const bool merges = !config.is_none("merge_mode");
  const auto mode = choice_option<MergeMode>(
      config, "merge_mode", {{"concat", kConcat}, {"sum", kSum}, {"mul", kMultiply}, {"ave", kAverage}});
  const Layer forward = declare_direction(setup, "forward");
  const Layer backward = declare_direction(setup, "backward");
  const bool sequences = state_of(forward).config.get_bool("return_sequences", false);
  const int time_axis = state_of(forward).config.get_bool("time_major", false) ? 0 : 1;
  return [=](LayerCall& call) {
    require(call.inputs.size() % 2 == 1, "it takes as many initial states for one direction as for the other");
    const auto middle = call.inputs.begin() + 1 + static_cast<std::ptrdiff_t>(call.inputs.size() / 2);
    Tensors backward_inputs = {call.inputs[0]};
    backward_inputs.insert(backward_inputs.end(), middle, call.inputs.end());
    const Tensors ahead = invoke_within(call, forward, {call.inputs.begin(), middle}, {time_step_mask(call)});
    const Tensors behind = invoke_within(call, backward, std::move(backward_inputs), {time_step_mask(call)});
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

LayerFunction define_pipeline(LayerSetup& setup, int) {
  Layer::State& state = Layer::State::of(setup);
  std::vector<Layer> layers;
  std::map<std::string, int> counts;
  Json described = Json::array();
  for (const Json& description : options_of(setup).at("layers").items()) {
    layers.push_back(read_layer(description));
    std::string folder = "layers/" + snake_case(split_name(layers.back().class_name(), ">").back());
    if (const int number = counts[folder]++; number > 0) folder += fmt::format("_{}", number);
    state.sublayers.push_back({layers.back(), "", folder});
    described.push_back(write_layer(layers.back()));
  }
  // The weights are named after the layers, so a save must hold the names that they were given.
  state.config.set("layers", std::move(described));
  return [layers](LayerCall& call) {
    Tensors values = call.inputs, masks = call.masks;
    for (const Layer& layer : layers) {
      call.output_masks.clear();
      values = invoke_within(call, layer, std::move(values), std::move(masks));
      masks = call.output_masks;
    }
    return values;
  };
}

// In training, this divides the kernel of its layer by an estimate of its largest singular value.
LayerFunction define_spectral_normalization(LayerSetup& setup, int) {
  constexpr std::int64_t kMostIterations = 1000;
  const std::int64_t iterations = size_option(options_of(setup), "power_iterations", 1);
  require(iterations <= kMostIterations, "power_iterations must be at most {}, got {}", kMostIterations, iterations);
  const Layer layer = declare_sublayer(setup, "layer");
  const auto& weights = state_of(layer).parameters;
  require(!weights.empty() && (weights[0]->name == "kernel" || weights[0]->name == "embeddings"),
          "its {} has neither a kernel nor embeddings", layer.class_name());
  // As in Keras, the kernel is also the wrapper's first weight.
  Layer::State::of(setup).parameters.push_back(weights[0]);
  const Parameter kernel = Parameter::State::handle(weights[0]);
  const Parameter vector = setup.weight("vector_u", initializers::truncated_normal({.stddev = 0.02F}), false);
  return [=](LayerCall& call) -> Tensors {
    const auto variable = [&] { return Parameter::State::of(kernel)->variable(); };
    if (call.training && !call.shapes_only && variable().defined()) {
      const Tensor before = stop_gradient(variable()), matrix = reshape(before, {-1, before.dim(-1)});
      const Tensor start = vector({1, matrix.dim(1)}), is_zero = all(before == 0.0F);
      Tensor u = start, product;
      for (std::int64_t i = 0; i < iterations; ++i) {
        product = matmul(l2_normalize(matmul(u, matrix, false, true), -1, 1e-14F), matrix);
        u = l2_normalize(product, -1, 1e-14F);
      }
      vector.assign(where(is_zero, start, u));
      kernel.assign(where(is_zero, before, before / sum(product * u)));
    }
    const Tensor y = invoke_within(call, layer, call.inputs, call.masks)[0];
    vector({1, variable().shape().dim(-1)});
    return {cast(y, call.inputs[0].dtype())};
  };
}

}  // namespace

std::span<const LayerClass> wrapper_classes() {
  static constexpr LayerClass kClasses[] = {
      {"TimeDistributed", define_time_distributed},
      {"Bidirectional", define_bidirectional},
      {"Pipeline", define_pipeline},
      {"SpectralNormalization", define_spectral_normalization},
  };
  return kClasses;
}

}  // namespace weft::layer_impl
