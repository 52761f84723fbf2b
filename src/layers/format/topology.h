// Layers to and from the JSON of a TF.js layers model. Options that TF.js lacks are further keys of a layer's config.
#pragma once

#include "layers/model_state.h"

namespace weft::layer_impl {

/// A saved model refers to a tensor as `[layer, node, output, arguments]`. This is the position of the last.
inline constexpr std::size_t kReferenceArguments = 3;

/// `description` has a "class_name" and a "config", and may be that of a model.
Layer read_layer(const Json& description);
Json write_layer(const Layer& layer);

/// Whether a description is that of a model.
bool describes_model(const Json& description);
/// The descriptions of a model's layers.
const Json::Array& described_layers(const Json& model);

}  // namespace weft::layer_impl
