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

FlatValue FlatModel::add_input(const TensorInfo& info, const Tensor& placeholder) {
  ++name_uses_[info.name];
  inputs_.push_back(nodes_.size());
  TensorInfo held = info;
  if (is_extended(info.dtype)) held.dtype = is_integer(info.dtype) ? DType::Int32 : DType::Float32;
  replaced_ |= held.dtype != info.dtype;
  nodes_.push_back({make_input_layer(held)});
  objections_.emplace_back();
  return {{inputs_.back()}, placeholder};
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

FlatValues FlatModel::add_node(const Layer& layer, const FlatValues& inputs, const Json& arguments) {
  LayerNode node{layer};
  LayerCall call{.arguments = arguments, .shapes_only = true};
  for (const FlatValue& input : inputs) {
    node.inputs.push_back(input.port);
    call.inputs.push_back(input.placeholder);
  }
  const Tensors outputs = invoke(layer, call);
  FlatValues values;
  for (std::size_t i = 0; i < outputs.size(); ++i) values.push_back({{nodes_.size(), i}, outputs[i]});
  const bool given_mask = std::any_of(inputs.begin(), inputs.end(), [](const FlatValue& x) { return x.tfjs_masked; });
  values[0].tfjs_masked = tfjs_gives_mask(layer.class_name(), state_of(layer).config, given_mask);
  nodes_.push_back(std::move(node));
  objections_.emplace_back();
  return values;
}

FlatValues FlatModel::apply(LayerSpec spec, const FlatValues& inputs, const Json& arguments) {
  std::string objection = tfjs_objection(spec.class_name, spec.config, inputs[0].placeholder.rank());
  if (!tfjs_runs(spec.class_name)) objection = "TF.js fails where a model calls it";
  const bool needs_doubles = spec.class_name == "Rescaling" || spec.class_name == "Normalization";
  if (needs_doubles && float_type_of(spec.config) == DType::Float64) {
    const FlatValues outputs = add_node(layer_for(std::move(spec)), inputs, arguments);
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
  const FlatValues outputs = add_node(layer_for(std::move(spec)), inputs, arguments);
  if (!objection.empty()) object(outputs[0], std::move(objection));
  return outputs;
}

void FlatModel::object(const FlatValue& value, std::string objection) {
  if (objections_[value.port.node].empty()) {
    objections_[value.port.node] = fmt::format("layer {} ({}): {}", original_->name, original_->class_name, objection);
  }
}

bool FlatModel::is_mask_of(const FlatValue& mask, const Port& source) const {
  const auto function = [](const LayerNode& node) { return state_of(node.layer).config.get_string("function", ""); };
  const LayerNode* node = &nodes_[mask.port.node];
  if (function(*node) == "any") node = &nodes_[node->inputs[0].node];
  return function(*node) == "not_equal" && node->inputs[0].node == source.node &&
         node->inputs[0].output == source.output;
}

std::shared_ptr<Network> FlatModel::finish(const FlatValues& outputs) const {
  std::vector<bool> needed(nodes_.size());
  for (const std::size_t node : inputs_) needed[node] = true;
  for (const FlatValue& output : outputs) needed[output.port.node] = true;
  for (std::size_t i = nodes_.size(); i-- > 0;) {
    for (const Port& port : nodes_[i].inputs) needed[port.node] = needed[port.node] || needed[i];
  }
  const auto network = std::make_shared<Network>();
  std::vector<std::size_t> positions(nodes_.size());
  std::vector<std::string> objections;
  for (std::size_t i = 0; i < nodes_.size(); ++i) {
    if (!needed[i]) continue;
    if (!objections_[i].empty()) objections.push_back(objections_[i]);
    LayerNode node = nodes_[i];
    for (Port& port : node.inputs) port.node = positions[port.node];
    positions[i] = network->add_node(std::move(node)).node;
  }
  require(objections.empty(), "the model has no form in TF.js's layers:\n  {}", join_names(objections, "\n  "));
  for (const std::size_t node : inputs_) network->inputs.push_back(positions[node]);
  for (const FlatValue& output : outputs) network->outputs.push_back({positions[output.port.node], output.port.output});
  return network;
}

}  // namespace weft::layer_impl
