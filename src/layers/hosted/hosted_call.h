// One layer of a hosted model, applied to the host's tensors.
#pragma once

#include "core/tensor_type.h"
#include "layers/model_state.h"

namespace weft::layer_impl {

struct HostedResults {
  /// Says what each tensor is. See js/src/keras/description.ts.
  Json layout;
  Tensors tensors;
};

/// `weights` stand for the layer's own.
HostedResults call_hosted(const Layer& layer, const Json& arguments, LayerCall call, const Tensors& weights);

/// The types of a layer's outputs, where -1 is any size. This also makes the weights that are missing.
std::vector<TensorType> hosted_output_types(const Layer& layer, const Json& arguments, std::vector<TensorType> inputs);

Json types_json(const std::vector<TensorType>& types);
/// "tfjs", "keras2" or "keras3".
std::string_view library_name(Library library);

}  // namespace weft::layer_impl
