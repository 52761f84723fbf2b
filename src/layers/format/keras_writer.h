// The way back to Keras 3.
#pragma once

#include "layers/model_state.h"

namespace weft::layer_impl {

/// The datasets of a `.weights.h5` file, by their paths.
NamedTensors keras_datasets(const Layer& model);

/// Those of the optimizer's state. The optimizer that the model's `config` is compiled with gets the present
/// learning rate. Empty if the model has been trained with another one since.
NamedTensors keras_optimizer_datasets(const LayersModel::State& model, Json& config);

/// The `config.json` of a model that came from Keras, with the layers frozen as they are now. Throws if Keras 3 could
/// not build the same model from it.
Json keras_config(const LayersModel::State& model);

/// Rewrites the description of a model, as Keras has written it. Throws if Keras 3 would compute something else.
void upgrade_for_archive(Json& description, Library origin);

/// An archive of uncompressed files, as Keras writes it.
std::string stored_zip(const std::vector<std::pair<std::string_view, std::string_view>>& files);

}  // namespace weft::layer_impl
