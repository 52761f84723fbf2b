#include "capi/services/artifacts.h"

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
