// Rewrites the JSON of Keras 2 and Keras 3 as that of TF.js. Where their numbers differ, a layer gets an explicit
// option.
#pragma once

#include "layers/model_state.h"

namespace weft::layer_impl {

/// Rewrites the description of a model or a layer, with all within it.
void import_keras_layer(Json& description, Library origin);

/// Replaces the wrappers of Python values (tuples, arrays, functions, slices) with plain JSON.
void unwrap_python_values(Json& value);
/// The name of weft's type for one of Keras's: all integers are int32, and all floats float32.
std::string nearest_dtype(const Json& keras_dtype);

/// Rewrites the options of a layer that is neither a model nor an op.
void import_keras_options(const std::string& class_name, Json& config, Library origin);
/// Adds the options that make a layer of this class give that library's numbers.
void set_keras_behaviours(const std::string& class_name, Json& config, Library origin);
/// Rewrites the "inbound_nodes", "input_layers" and "output_layers" of a functional model whose layers are rewritten.
void import_keras_graph(Json& config, Library origin);

}  // namespace weft::layer_impl
