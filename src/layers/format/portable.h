// What official TF.js 4.22 loads, and computes the same numbers with.
#pragma once

#include "weft/layers/layer.h"

namespace weft::layer_impl {

/// The model itself if TF.js can run it, and else one of TF.js's layers that predicts the same. Throws if there is
/// none.
Layer portable_form(const Layer& model);
/// Whether TF.js knows the optimizer, the losses, the metrics and the options of a training config.
bool tfjs_compiles(const Json& training_config);

}  // namespace weft::layer_impl
