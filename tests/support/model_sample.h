#pragma once

#include "support/samples.h"
#include "weft/io.h"

namespace weft::test {

/// One JSON text with the weights' values in it, so that a fuzzer can change them and their shapes together.
inline void keep_model_sample(const io::ModelArtifacts& model) {
  if (!keeps_samples()) return;
  Json weights = Json::array();
  for (const io::Weight& weight : model.weights) {
    if (weight.value.dtype() == DType::Complex64 || weight.value.dtype() == DType::UInt64) return;
    weights.push_back(Json::object({{"name", weight.name},
                                    {"dtype", std::string(to_string(weight.value.dtype()))},
                                    {"values", io::tensor_to_json(weight.value)}}));
  }
  keep_sample(
      "model",
      Json::object({{"modelTopology", model.topology}, {"signature", model.signature}, {"weights", weights}}).dump());
  const io::EncodedWeights encoded = io::encode_weights(model.weights, io::Quantization::Uint8);
  keep_sample("weights", encoded.specs.dump().append(kSampleDivider).append(encoded.data));
}

}  // namespace weft::test
