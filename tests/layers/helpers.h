// Layers and models from short text.
#pragma once

#include <algorithm>
#include <cmath>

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

/// A functional model with the input "x", of three features.
inline std::string keras_graph(const std::string& version, const std::string& layers,
                               const std::string& output = "['y', 0, 0]") {
  return "{'keras_version': '" + version +
         "', 'model_config': {'class_name': 'Functional', 'config': {'input_layers': ['x', 0, 0], 'output_layers': " +
         output + ", 'layers': [{'name': 'x', 'class_name': 'InputLayer', 'config': {'batch_shape': [null, 3]}}, " +
         layers + "]}}}";
}

inline std::string keras_tensor(const std::string& layer, int node = 0) {
  return "{'class_name': '__keras_tensor__', 'config': {'keras_history': ['" + layer + "', " + std::to_string(node) +
         ", 0]}}";
}

/// Element i is `amplitude * sin(phase + i)`, which is easy to repeat in Python.
inline Tensor wave(const Shape& shape, int phase, float amplitude = 1) {
  std::vector<float> values(shape.elements());
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = amplitude * static_cast<float>(std::sin(phase + static_cast<double>(i)));
  return tensor(values, shape);
}

/// A chain from Keras 2 or 3 for inputs like `x`. `layers` is as in "Dense 'units': 2; Flatten". Weight k is a wave of
/// phase k + 1 and amplitude 0.5, around 1 if it is a variance or a deviation. `training` has the members of a training
/// config.
inline LayersModel keras_model(int major, std::string_view layers, const Tensor& x, const std::string& training = {}) {
  std::string list;
  for (std::size_t start = 0, end = 0; start < layers.size(); start = end + 2) {
    end = std::min(layers.find("; ", start), layers.size());
    const std::string entry(layers.substr(start, end - start));
    const std::size_t space = std::min(entry.find(' '), entry.size());
    list += (start > 0 ? ", " : "") +
            ("{'class_name': '" + entry.substr(0, space) + "', 'config': {" + entry.substr(space) + "}}");
  }
  const std::string shape =
      Json::ints(x.shape().with(0, -1)).dump() + ", 'dtype': '" + std::string(to_string(x.dtype())) + "'";
  std::string topology = keras_chain(major == 2 ? "2.19.0" : "3.15.1", shape, list);
  if (!training.empty()) topology.insert(1, "'training_config': {" + training + "}, ");
  const LayersModel model = model_of(topology);
  int phase = 0;
  for (const Variable& weight : model.weights()) {
    weight.assign(wave(weight.shape(), ++phase, 0.5F) +
                  (weight.name().ends_with("variance") || weight.name().ends_with("stddev") ? 1.0F : 0.0F));
  }
  return model;
}

}  // namespace weft::test
