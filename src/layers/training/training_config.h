// Compile options to and from the training config of a saved model.
#pragma once

#include "layers/model_state.h"

namespace weft::training {

/// An object may be keyed by the names of the outputs, or by those of the layers that give them.
struct OutputNames {
  std::vector<std::string> own;
  std::vector<std::string> of_layers;

  std::size_t size() const { return own.size(); }
};

/// Reads what TF.js, Keras 2, Keras 3 or `write_training` wrote.
train::CompileOptions read_training_config(const Json& json, const LayersModel::State& model);
train::CompileOptions read_training_config(const Json& json, Library origin, const OutputNames& outputs);

/// The weights that Keras trains, in the order in which its optimizer keeps their state.
NamedTensors keras_trainable_weights(const Layer& model);
/// Turns the variables of a Keras optimizer, if the model was loaded with those, into weft's optimizer weights.
void import_keras_state(LayersModel::State& model);

/// Adds the config and the optimizer's weights.
void write_training(const train::CompileOptions& options, io::ModelArtifacts& artifacts);

}  // namespace weft::training
