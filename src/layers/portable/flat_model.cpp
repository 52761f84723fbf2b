#include "layers/portable/flat_model.h"

#include <cctype>

#include "core/dtype_traits.h"
#include "layers/format/topology.h"
#include "layers/portable/tfjs_support.h"
#include "layers/registry.h"

namespace weft::layer_impl {
namespace {

// TF.js takes only these characters in the name of a weight.
std::string tfjs_name(std::string name) {
  for (char& c : name) {
    if (std::isalnum(static_cast<unsigned char>(c)) == 0 && c != '-' && c != '.' && c != '/') c = '_';
  }
  return name.empty() || std::isalnum(static_cast<unsigned char>(name[0])) == 0 ? "layer" + name : name;
}

}  // namespace

FlatValue FlatModel::add_input(const TensorInfo& info, const Tensor& stand_in) {
  ++name_uses_[info.name];
  inputs_.push_back(steps_.size());
  TensorInfo held = info;
  if (is_extended(info.dtype)) held.dtype = is_integer(info.dtype) ? DType::Int32 : DType::Float32;
  replaced_ |= held.dtype != info.dtype;
  steps_.push_back({make_input_layer(held)});
  objections_.emplace_back();
  return {{inputs_.back()}, stand_in};
}

Layer FlatModel::layer_for(LayerSpec spec) {
  spec.config.set("name", spec.name);
  const std::string key =
      fmt::format("{} {} {}", reinterpret_cast<std::uintptr_t>(original_), spec.class_name, spec.config.dump());
  if (const auto found = made_.find(key); found != made_.end()) return found->second;
  const std::string wanted = tfjs_name(spec.name);
  std::string name = wanted;
  while (name_uses_.contains(name)) name = fmt::format("{}_{}", wanted, name_uses_[wanted]++);
  name_uses_[name] = 1;
  renamed_ |= name != spec.name;
  const Layer layer = read_layer(class_json(spec.class_name, std::move(spec.config.set("name", name))));
  layer.set_weights(spec.weights);
  made_.emplace(key, layer);
  return layer;
}

FlatValues FlatModel::add_step(const Layer& layer, const FlatValues& inputs, const Json& arguments) {
  Step step{layer};
  LayerCall call{.arguments = arguments, .shapes_only = true};
  for (const FlatValue& input : inputs) {
    step.inputs.push_back(input.port);
    call.inputs.push_back(input.stand_in);
  }
  const Tensors outputs = invoke(layer, call);
  FlatValues values;
  for (std::size_t i = 0; i < outputs.size(); ++i) values.push_back({{steps_.size(), i}, outputs[i]});
  const bool given_mask = std::any_of(inputs.begin(), inputs.end(), [](const FlatValue& x) { return x.tfjs_masked; });
  values[0].tfjs_masked = tfjs_gives_mask(layer.class_name(), state_of(layer).config, given_mask);
  steps_.push_back(std::move(step));
  objections_.emplace_back();
  return values;
}

FlatValues FlatModel::apply(LayerSpec spec, const FlatValues& inputs, const Json& arguments) {
  std::string objection = tfjs_objection(spec.class_name, spec.config, inputs[0].stand_in.rank());
  if (!tfjs_runs(spec.class_name)) objection = "TF.js fails where a model calls it";
  const bool needs_doubles = spec.class_name == "Rescaling" || spec.class_name == "Normalization";
  if (needs_doubles && float_type_of(spec.config) == DType::Float64) {
    const FlatValues outputs = add_step(layer_for(std::move(spec)), inputs, arguments);
    object(outputs[0], "TF.js lacks float64");
    return outputs;
  }
  if (trusts_registered_ && is_registered(spec.class_name)) objection.clear();
  if (!objection.empty() && !is_registered(spec.class_name)) {
    if (FlatValues outputs = apply_equivalent(*this, spec, inputs, arguments); !outputs.empty()) {
      replaced_ = true;
      return outputs;
    }
  }
  const FlatValues outputs = add_step(layer_for(std::move(spec)), inputs, arguments);
  if (!objection.empty()) object(outputs[0], std::move(objection));
  return outputs;
}

void FlatModel::object(const FlatValue& value, std::string objection) {
  if (objections_[value.port.step].empty()) {
    objections_[value.port.step] = fmt::format("layer {} ({}): {}", original_->name, original_->class_name, objection);
  }
}

bool FlatModel::is_mask_of(const FlatValue& mask, const Port& source) const {
  const auto function = [](const Step& step) { return state_of(step.layer).config.get_string("function", ""); };
  const Step* step = &steps_[mask.port.step];
  if (function(*step) == "any") step = &steps_[step->inputs[0].step];
  return function(*step) == "not_equal" && step->inputs[0].step == source.step &&
         step->inputs[0].output == source.output;
}

std::shared_ptr<Network> FlatModel::finish(const FlatValues& outputs) const {
  std::vector<bool> needed(steps_.size());
  for (const std::size_t step : inputs_) needed[step] = true;
  for (const FlatValue& output : outputs) needed[output.port.step] = true;
  for (std::size_t i = steps_.size(); i-- > 0;) {
    for (const Port& port : steps_[i].inputs) needed[port.step] = needed[port.step] || needed[i];
  }
  const auto network = std::make_shared<Network>();
  std::vector<std::size_t> positions(steps_.size());
  std::vector<std::string> objections;
  for (std::size_t i = 0; i < steps_.size(); ++i) {
    if (!needed[i]) continue;
    if (!objections_[i].empty()) objections.push_back(objections_[i]);
    Step step = steps_[i];
    for (Port& port : step.inputs) port.step = positions[port.step];
    positions[i] = network->add_step(std::move(step)).step;
  }
  require(objections.empty(), "the model has no form in TF.js's layers:\n  {}", join_names(objections, "\n  "));
  for (const std::size_t step : inputs_) network->inputs.push_back(positions[step]);
  for (const FlatValue& output : outputs) network->outputs.push_back({positions[output.port.step], output.port.output});
  return network;
}

}  // namespace weft::layer_impl
