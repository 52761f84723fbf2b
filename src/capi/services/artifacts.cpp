#include "capi/services/artifacts.h"

namespace weft::capi {

std::vector<std::string> strings_in(const Json& array) {
  std::vector<std::string> strings;
  for (const Json& item : array.items()) strings.push_back(item.as_string());
  return strings;
}

Tensors values_of(const std::vector<io::Weight>& weights) {
  Tensors values;
  for (const io::Weight& weight : weights) values.push_back(weight.value);
  return values;
}

io::ModelArtifacts artifacts_with_weights(const Call& c) {
  io::ModelArtifacts artifacts = io::artifacts_from_json(c.json("modelJson"));
  const std::vector<std::string> names = strings_in(c.json("weightNames"));
  const Tensors weights = c.tensors("weights");
  c.check()(names.size() == weights.size(), "there are {} names for {} weights", names.size(), weights.size());
  for (std::size_t i = 0; i < names.size(); ++i) artifacts.weights.push_back({names[i], weights[i]});
  return artifacts;
}

}  // namespace weft::capi
