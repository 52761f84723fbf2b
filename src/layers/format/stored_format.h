// The versions of the topology that weft saves. Version 1 has no number, and only "backend": "weft" marks it.
#pragma once

#include "layers/model_state.h"

namespace weft::layer_impl {

/// Makes a model's description a topology of the current version. Unless `same_in_tfjs`, TF.js refuses to load it.
Json to_stored_topology(Json description, Library numbers_of, bool same_in_tfjs);

/// The inverse, for any version, in place. Gives whose numbers the model has. One from TF.js stays as it is.
Library from_stored_topology(Json& topology);

}  // namespace weft::layer_impl
