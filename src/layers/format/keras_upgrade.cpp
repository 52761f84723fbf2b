// From the configs of Keras 2, and those in any .h5 file, to what Keras 3 reads from an archive.
#include <set>

#include "layers/format/keras.h"
#include "layers/format/keras_writer.h"
#include "layers/format/topology.h"
#include "layers/layer_state.h"

namespace weft::layer_impl {
namespace {

using ModelNames = std::set<std::string, std::less<>>;

/// Whether this is a nested model whose own graph Keras 2 counts as its first node.
bool has_own_node(const Json& description) {
  if (!describes_model(description) || described_layers(description).empty()) return false;
  return !described_layers(description)[0]["config"]["batch_input_shape"].is_null();
}

/// Applies `change` to each reference to a tensor.
void map_references(Json& value, const std::function<Json(Json)>& change) {
  if (is_keras_reference(value)) {
    value = change(value);
  } else if (value.is_array()) {
    for (Json& item : value.mutable_items()) map_references(item, change);
  } else if (value.is_object()) {
    for (Json::Member& member : value.mutable_members()) map_references(member.second, change);
  }
}

Json renumbered(const Json& reference, const ModelNames& with_own_node) {
  const std::int64_t node = reference.at(1).as_int() - (with_own_node.contains(reference.at(0).as_string()) ? 1 : 0);
  return Json::array({reference.at(0), std::max<std::int64_t>(node, 0), reference.at(2)});
}

Json upgraded_call(Json node, const ModelNames& with_own_node) {
  Json keywords = Json::object();
  const auto as_tensor = [&](const Json& reference) {
    if (reference.size() > kReferenceArguments) keywords = reference.at(kReferenceArguments);
    return class_json("__keras_tensor__", Json::object({{"shape", Json::array()},
                                                        {"dtype", "float32"},
                                                        {"keras_history", renumbered(reference, with_own_node)}}));
  };
  if (node.is_array() && node.size() == 1) node = Json(node.at(0));
  map_references(node, as_tensor);
  Json named = keywords;
  map_references(named, as_tensor);
  return Json::object({{"args", Json::array({std::move(node)})}, {"kwargs", std::move(named)}});
}

void upgrade_graph(Json& config) {
  ModelNames with_own_node, sequential;
  for (const Json& layer : config["layers"].items()) {
    if (!has_own_node(layer)) continue;
    with_own_node.insert(layer.get_string("name"));
    if (layer["class_name"] == Json("Sequential")) sequential.insert(layer.get_string("name"));
  }
  for (Json& layer : config.find("layers")->mutable_items()) {
    Json nodes = Json::array();
    for (const Json& node : layer["inbound_nodes"].items()) nodes.push_back(upgraded_call(node, with_own_node));
    layer.set("inbound_nodes", std::move(nodes));
  }
  // Here, Keras 3 too counts the applications of a functional model from 1.
  map_references(*config.find("output_layers"), [&](const Json& output) { return renumbered(output, sequential); });
}

void upgrade_options(const std::string& class_name, Json& config) {
  const std::string name = config.get_string("name", class_name);
  const Check check{name};
  check(!class_name.ends_with("OpLambda") && class_name != "ThresholdedReLU" && class_name != "RandomHeight" &&
            class_name != "RandomWidth",
        "Keras 3 has no {}", class_name);
  check(!config.get_bool("time_major", false), "Keras 3 has no time_major");
  for (const char* kernel : {"gaussian", "mitchellcubic"})
    check(config["interpolation"] != Json(kernel), "Keras 3 has no {} interpolation", kernel);
  for (const char* key : {"activation", "recurrent_activation"})
    check(config[key] != Json("hard_sigmoid"), "hard_sigmoid has another slope in Keras 3");
  for (const char* key : {"time_major", "implementation", "input_length", "ragged", "has_input_vocabulary"})
    config.erase(key);
  const bool is_separable = class_name.starts_with("Depthwise") || class_name.starts_with("Separable");
  if (is_separable || class_name.ends_with("Transpose")) config.erase("groups");
  for (const char* key : {"kernel_initializer", "kernel_regularizer", "kernel_constraint"}) {
    if (is_separable) config.erase(key);
  }
  for (const char* key : {"trainable", "noise_shape"}) {
    if (class_name.starts_with("SpatialDropout")) config.erase(key);
  }
  for (const char* key : {"query_shape", "key_shape", "value_shape"}) config.erase(key);
  if (class_name == "BatchNormalization" && config["axis"].size() == 1) config.set("axis", config["axis"].at(0));
  if (class_name == "LeakyReLU") config.set("negative_slope", config["alpha"]).erase("alpha");
  if (class_name == "InputLayer") config.set("batch_shape", config["batch_input_shape"]);
  config.erase("batch_input_shape");
}

void give_input_layer(Json::Array& layers) {
  if (layers.empty() || layers[0]["class_name"] == Json("InputLayer")) return;
  const Json& first = layers[0]["config"];
  if (first["batch_input_shape"].is_null()) return;
  const Json input = Json::object({{"batch_input_shape", first["batch_input_shape"]}, {"dtype", first["dtype"]}});
  layers.insert(layers.begin(), class_json("InputLayer", input));
}

}  // namespace

void upgrade_for_archive(Json& description, Library origin) {
  const bool is_keras2 = origin == Library::Keras2;
  if (!is_keras2 && description.contains("module")) return;
  const std::string class_name = description.get_string("class_name");
  const bool is_model = describes_model(description), is_sequential = class_name == "Sequential";
  Json& config = *description.find("config");
  if (config.is_array()) config = Json::object({{"layers", config}});
  if (is_keras2 && is_model)
    is_sequential ? give_input_layer(config.find("layers")->mutable_items()) : upgrade_graph(config);
  if (is_keras2 && !is_model) upgrade_options(class_name, config);
  for (auto& [key, value] : config.mutable_members()) {
    if (key == "layers" || key == "cells") {
      for (Json& inner : value.mutable_items()) upgrade_for_archive(inner, origin);
    } else if ((key == "layer" || key == "backward_layer" || key == "cell") && value.is_object()) {
      upgrade_for_archive(value, origin);
    } else if (is_keras2 && value.contains("module")) {
      value.erase("module");
    }
  }
  const Json input_shape = is_sequential ? config["layers"][std::size_t{0}]["config"]["batch_shape"] : Json();
  if (is_model && !is_sequential) description.set("class_name", "Functional");
  description.set("module", is_sequential ? "keras" : is_model ? "keras.src.models.functional" : "keras.layers");
  for (const char* key : {"build_config", "compile_config", "registered_name"}) description.erase(key);
  if (!input_shape.is_null()) description.set("build_config", Json::object({{"input_shape", input_shape}}));
}

}  // namespace weft::layer_impl
