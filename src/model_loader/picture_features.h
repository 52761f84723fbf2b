#pragma once

#include <string>

#include "weft/model.h"

namespace weft {

/// The features that `without_top` gives, for a model of any format and a batch of pictures. This records ops, so it
/// belongs in `compile`. `output` names a node to take the features from instead.
Tensor picture_features(const Model& model, const Tensor& pictures, const std::string& output = {});

}  // namespace weft
