// The layers that a custom layer holds.
#include "core/node.h"
#include "layers/format/keras.h"
#include "layers/network.h"

namespace weft {
namespace layer_impl {
namespace {

thread_local Library sublayer_library = Library::Tfjs;

}  // namespace

SublayerLibraryScope::SublayerLibraryScope(const Json& config) : outer_(sublayer_library) {
  const Json& version = config["inner_layers_of_keras"];
  sublayer_library = version.is_null() ? Library::Tfjs : version == Json(2) ? Library::Keras2 : Library::Keras3;
}

SublayerLibraryScope::~SublayerLibraryScope() { sublayer_library = outer_; }

void SublayerLibraryScope::apply_to(std::string_view class_name, Json& config) {
  if (sublayer_library != Library::Tfjs) import_keras_options(std::string(class_name), config, sublayer_library);
}

}  // namespace layer_impl

Layer LayerSetup::hold(std::string_view attribute, Layer layer) {
  for (const layer_impl::Sublayer& other : layer_.sublayers)
    layer_impl::require(other.folder != attribute, "it holds two layers as {}", attribute);
  layer_.sublayers.push_back({.layer = layer, .folder = std::string(attribute), .is_held = true});
  return layer;
}

Tensors LayerCall::apply(const Layer& layer, const Tensors& values, const Json& given_arguments) {
  if (masked_tensors.empty()) {
    for (std::size_t i = 0; i < std::min(inputs.size(), masks.size()); ++i)
      masked_tensors.emplace_back(inputs[i], masks[i]);
  }
  LayerCall inner = layer_impl::inner_call(*this, values, Tensors(values.size()));
  const auto same = [](const Tensor& a, const Tensor& b) {
    return a.defined() && b.defined() && &Node::of(a) == &Node::of(b);
  };
  for (auto& [tensor, mask] : masked_tensors) {
    bool is_input = false;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (!same(tensor, values[i])) continue;
      inner.masks[i] = mask;
      is_input = true;
    }
    if (is_input && layer_impl::state_of(layer).consumes_masks) mask = {};
  }
  layer_impl::check_arguments(layer, given_arguments);
  Tensors outputs = layer_impl::invoke_with(layer, given_arguments, inner);
  for (std::size_t i = 0; i < outputs.size(); ++i) masked_tensors.emplace_back(outputs[i], inner.output_masks[i]);
  losses.insert(losses.end(), inner.losses.begin(), inner.losses.end());
  return outputs;
}

}  // namespace weft
