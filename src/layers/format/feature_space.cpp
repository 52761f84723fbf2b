// A FeatureSpace preprocesses each feature, crosses some, encodes those that ask for it, and joins all in the order of
// their names: first the features, then the crosses.
#include "layers/format/keras_assets.h"
#include "layers/layer_state.h"

namespace weft::layer_impl {
namespace {

class FeatureGraph {
 public:
  void add_feature(const std::string& name, const Json& feature) {
    const Json config =
        Json::object({{"name", name}, {"dtype", feature.at("dtype")}, {"batch_shape", Json::array({nullptr, 1})}});
    inputs.set(name, add(class_json("InputLayer", config), Json::array()));
    preprocessed_[name] = add(feature.at("preprocessor"), Json::array({inputs[name]}));
    features[name] = encoded(name, feature, feature["preprocessor"]["config"], preprocessed_[name]);
  }

  void add_cross(const Json& cross) {
    std::string name;
    Json sources = Json::array();
    for (const Json& feature : cross.at("feature_names").items()) {
      require(preprocessed_.contains(feature.as_string()), "a cross has the unknown feature {}", feature.brief());
      name += (name.empty() ? "" : "_X_") + feature.as_string();
      sources.push_back(preprocessed_[feature.as_string()]);
    }
    const Json config = Json::object({{"name", name}, {"num_bins", cross.at("crossing_dim")}});
    crosses[name] = encoded(name, cross, config, add(class_json("HashedCrossing", config), std::move(sources)));
  }

  /// Gives a reference to the layer's output.
  Json add(Json layer, Json sources) {
    const Json name = layer["config"].at("name");
    layer.set("name", name)
        .set("inbound_nodes", sources.size() > 0 ? Json::array({std::move(sources)}) : Json::array());
    layers.push_back(std::move(layer));
    return Json::array({name, 0, 0});
  }

  Json layers = Json::array(), inputs = Json::object();
  std::map<std::string, Json> features, crosses;

 private:
  Json encoded(const std::string& name, const Json& feature, const Json& preprocessor, const Json& source) {
    if (feature["output_mode"] != Json("one_hot")) return source;
    const Json& tokens = preprocessor.contains("vocabulary_size") ? preprocessor["vocabulary_size"]
                         : preprocessor.contains("num_tokens")    ? preprocessor["num_tokens"]
                                                                  : preprocessor["num_bins"];
    return add(class_json("CategoryEncoding", Json::object({{"name", name + "_encoder"}, {"num_tokens", tokens}})),
               Json::array({source}));
  }

  std::map<std::string, Json> preprocessed_;
};

}  // namespace

void expand_feature_space(Json& description) {
  const Json config = description.at("config");
  FeatureGraph graph;
  for (const auto& [name, feature] : config.at("features").members()) graph.add_feature(name, feature.at("config"));
  for (const Json& cross : config["crosses"].items()) graph.add_cross(cross.at("config"));
  Json by_name = Json::object(), in_order = Json::array();
  for (const auto* group : {&graph.features, &graph.crosses}) {
    for (const auto& [name, source] : *group) {
      by_name.set(name, source);
      in_order.push_back(source);
    }
  }
  const Json outputs =
      config["output_mode"] == Json("dict")
          ? by_name
          : graph.add(class_json("Concatenate", Json::object({{"name", "encoded_features"}})), std::move(in_order));
  description = class_json("Functional", Json::object({{"name", "feature_space"},
                                                       {"layers", std::move(graph.layers)},
                                                       {"input_layers", std::move(graph.inputs)},
                                                       {"output_layers", outputs}}));
}

}  // namespace weft::layer_impl
