#pragma once

#include <string>
#include <vector>

#include "capi/call.h"
#include "weft/io.h"

namespace weft::capi {

std::vector<std::string> strings_in(const Json& array);

/// From "weightNames" and "weights".
std::vector<io::Weight> weights_with_names(const Call& c);
/// In the types that TF.js has.
Tensors narrowed_values_of(const std::vector<io::Weight>& weights);

/// From "modelJson", "weightNames" and "weights", so that a model shares the tensors that the caller already has.
io::ModelArtifacts artifacts_with_weights(const Call& c);
/// A model.json, and then the weights of its manifest.
Tensors model_as_tensors(const io::ModelArtifacts& artifacts);

}  // namespace weft::capi
