// Which weight of a file is which weight of a model.
#pragma once

#include "layers/layer_state.h"
#include "weft/io.h"

namespace weft::layer_impl {

struct WeightMatch {
  Parameter::State* parameter;
  const io::Weight* weight;
};

/// A match for each weight of the model, except perhaps adapters. Throws if the file lacks one, or has one too many,
/// if `strict` is set.
std::vector<WeightMatch> match_weights(const Layer& model, const std::vector<io::Weight>& weights, bool strict = true);
/// The same, for weights that are named by their place in a `.weights.h5` file: "layers/dense_1/vars/0".
std::vector<WeightMatch> match_weights_by_folder(const Layer& model, const std::vector<io::Weight>& weights);

/// Each weight once, under the name that TF.js gives it. Where that is taken, the names of the models around it come
/// first.
std::vector<WeightSlot> named_slots(const Layer& model);
/// The same, with their values.
std::vector<io::Weight> named_weights(const Layer& model);

}  // namespace weft::layer_impl
