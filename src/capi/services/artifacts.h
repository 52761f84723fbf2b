#pragma once

#include <string>
#include <vector>

#include "capi/call.h"
#include "weft/io.h"

namespace weft::capi {

std::vector<std::string> strings_in(const Json& array);
Tensors values_of(const std::vector<io::Weight>& weights);

/// From "modelJson", "weightNames" and "weights", so that a model shares the tensors that the caller already has.
io::ModelArtifacts artifacts_with_weights(const Call& c);

}  // namespace weft::capi
