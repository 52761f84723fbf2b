// Compile options to and from the training config of a saved model.
#pragma once

#include "layers/model_state.h"

namespace weft::training {

/// Reads what TF.js, Keras 2, Keras 3 or `write_training` wrote.
train::CompileOptions read_training_config(const Json& json, const LayersModel::State& model);

/// Adds the config and the optimizer's weights.
void write_training(const train::CompileOptions& options, io::ModelArtifacts& artifacts);

}  // namespace weft::training
