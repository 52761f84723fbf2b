#include "capi/services/artifacts.h"

#include "io/packed_model.h"
#include "io/weights.h"
#include "ops/index_check.h"

namespace weft::capi {

std::vector<std::string> strings_in(const Json& array) {
  std::vector<std::string> strings;
  for (const Json& item : array.items()) strings.push_back(item.as_string());
  return strings;
}

Tensors narrowed_values_of(const std::vector<io::Weight>& weights) {
  Tensors values;
  for (const io::Weight& weight : weights) values.push_back(narrow(Check{weight.name}, weight.value));
  return values;
}

Tensors model_as_tensors(const io::ModelArtifacts& artifacts) {
  Tensors results = narrowed_values_of(artifacts.weights);
  Json specs = Json::array();
  for (std::size_t i = 0; i < results.size(); ++i) {
    specs.push_back(io::spec_of({artifacts.weights[i].name, results[i], artifacts.weights[i].group}));
  }
  const Json manifest = Json::array({Json::object({{"weights", std::move(specs)}})});
  results.insert(results.begin(), json_tensor(io::fields_of(artifacts).set("weightsManifest", manifest)));
  return results;
}

std::vector<io::Weight> weights_with_names(const Call& c) {
  const std::vector<std::string> names = strings_in(c.json("weightNames"));
  const Tensors values = c.tensors("weights");
  c.check()(names.size() == values.size(), "there are {} names for {} weights", names.size(), values.size());
  std::vector<io::Weight> weights;
  for (std::size_t i = 0; i < names.size(); ++i) weights.push_back({names[i], values[i]});
  return weights;
}

io::ModelArtifacts artifacts_with_weights(const Call& c) {
  io::ModelArtifacts artifacts = io::artifacts_from_json(c.json("modelJson"));
  artifacts.weights = weights_with_names(c);
  return artifacts;
}

}  // namespace weft::capi
