// Models that official TF.js 4.22 loads, and predicts the same numbers with.
#pragma once

#include "weft/layers/layer.h"

namespace weft::layer_impl {

/// The model itself if TF.js can run it and `always_rebuild` is not set, and else one flat model of TF.js's layers.
/// Throws if some layers have no such form, and lists them.
Layer portable_form(const Layer& model, bool always_rebuild);
/// Whether TF.js, if it loads the model as it is, also predicts what weft does.
bool tfjs_predicts_the_same(const Layer& model);

/// The kernel of a layer with the option "lora_rank", with the product of its two adapters added.
Tensor with_low_rank_update(const Json& config, const Tensor& kernel, const Tensor& a, const Tensor& b);

/// Whether TF.js knows the optimizer, the losses, the metrics and the options of a training config.
bool tfjs_compiles(const Json& training_config);

}  // namespace weft::layer_impl
