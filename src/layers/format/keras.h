// Rewrites the JSON of Keras 2 and Keras 3 as that of TF.js. Where their numbers differ, a layer gets an explicit
// option.
#pragma once

#include "layers/model_state.h"

namespace weft::layer_impl {

/// Rewrites the description of a model or a layer, with all within it.
void import_keras_layer(Json& description, Library origin);

/// Replaces the wrappers of Python values (tuples, arrays, functions, slices) with plain JSON.
void unwrap_python_values(Json& value);
/// The name of weft's type for one of Keras's: the same, but float32 for the 16-bit floats and mixed policies.
std::string nearest_dtype(const Json& keras_dtype);

/// Rewrites the options of a layer that is neither a model nor an op.
void import_keras_options(const std::string& class_name, Json& config, Library origin);
/// Adds the options that make a layer of this class give that library's numbers.
void set_keras_behaviours(const std::string& class_name, Json& config, Library origin);
/// Whether a config has any of those.
bool has_keras_behaviour(const std::string& class_name, const Json& config);
/// Whether this is `[layer, application, output]`, perhaps with the arguments of the call after that.
bool is_keras_reference(const Json& value);
/// Rewrites the "inbound_nodes", "input_layers" and "output_layers" of a functional model whose layers are rewritten.
void import_keras_graph(Json& config, Library origin);

}  // namespace weft::layer_impl
