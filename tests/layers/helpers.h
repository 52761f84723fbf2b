// Layers and models from short text.
#pragma once

#include <algorithm>

#include "support/literal.h"
#include "support/model_sample.h"
#include "weft/layers.h"
#include "weft/ops.h"

namespace weft::test {

/// JSON with single quotes, which need no escapes.
inline Json json(std::string text) {
  std::replace(text.begin(), text.end(), '\'', '"');
  return Json::parse(text);
}

/// `options` are the members of the config, without the braces.
inline Layer layer_of(std::string_view class_name, const std::string& options = {}) {
  return Layer(class_name, json("{" + options + "}"));
}

/// Gives every weight a value in [0.1, 0.6), so that biases count and variances are positive.
inline void randomize(const std::vector<Variable>& weights) {
  int seed = 100;
  for (const Variable& weight : weights) weight.assign(random_tensor(weight.shape(), ++seed, 0.1F, 0.6F));
}

inline LayersModel model_of(const std::string& topology,
                            const std::vector<std::pair<std::string, std::string>>& weights = {}) {
  io::ModelArtifacts artifacts{.topology = json(topology)};
  for (const auto& [name, value] : weights) artifacts.weights.push_back({name, literal(value)});
  keep_model_sample(artifacts);
  return load_layers_model(std::move(artifacts));
}

inline void keep_layer_sample(const Layer& layer, const Tensors& examples) {
  if (!keeps_samples()) return;
  SymbolicTensors inputs;
  for (const Tensor& x : examples) inputs.push_back(input({.shape = x.shape().drop_first(1), .dtype = x.dtype()}));
  keep_model_sample(LayersModel(inputs, {layer(inputs)}).to_artifacts());
}

/// A "modelTopology" as this version of Keras exports it.
inline std::string keras_chain(const std::string& version, const std::string& input_shape, const std::string& layers) {
  return "{'keras_version': '" + version +
         "', 'model_config': {'class_name': 'Sequential', 'config': {'name': 'sequential', 'layers': [" +
         "{'class_name': 'InputLayer', 'config': {'name': 'x', 'batch_shape': " + input_shape + "}}, " + layers +
         "]}}}";
}

}  // namespace weft::test
