#include "layers/format/keras.h"
#include "layers/format/topology.h"
#include "layers/layer_state.h"
#include "layers/registry.h"

namespace weft::layer_impl {
namespace {

bool is_keras_op(const Json& description) {
  const std::string& class_name = description.get_string("class_name");
  if (class_name == "TFOpLambda" || class_name == "SlicingOpLambda") return true;
  if (description.contains("module")) return description.get_string("module", "").starts_with("keras.src.ops");
  // An .h5 file names no modules, and some names are those of both an op and a layer. No op can be frozen.
  const Json& config = description["config"];
  return !config.contains("trainable") && !describes_model(description) &&
         (has_op(class_name) || !find_definition(class_name)) &&
         description["inbound_nodes"][std::size_t{0}].is_object();
}

// Other modules use the same names for other functions, as in "image.transpose", so theirs keep their prefix.
std::string tensorflow_function(std::string_view name) {
  if (name == "compat.v1.where") return "select";
  if (name.starts_with("compat.v1.")) name.remove_prefix(std::string_view("compat.v1.").size());
  const std::vector<std::string_view> parts = split_name(name, ".");
  const bool plain = parts[0] == "math" || parts[0] == "nn" || parts[0] == "__operators__" || name == "image.resize" ||
                     (parts[0] == "linalg" && name != "linalg.normalize");
  return std::string(plain ? parts.back() : name);
}

/// Whether the class is defined in the user's own Python, whatever its name. An .h5 file does not say.
bool is_users_class(const Json& description) {
  const std::string module = description.get_string("module", "");
  const std::string_view package = split_name(module, ".")[0];
  return description.contains("module") && package != "keras" && package != "tf_keras" && package != "tensorflow";
}

void import_op(Json& description, Json& config) {
  const std::string& class_name = description.get_string("class_name");
  std::string function = snake_case(class_name);
  if (class_name.ends_with("OpLambda")) {
    function = tensorflow_function(config.get_string("function"));
    config.set("of_tensorflow", true).erase("dtype");
  } else if (function == "hard_sigmoid") {
    function = "relu6_sigmoid";
  }
  config.set("function", function);
  description.set("class_name", "Op");
}

void import_chain(Json& description, Json& config) {
  Json::Array& layers = config.is_array() ? config.mutable_items() : config.find("layers")->mutable_items();
  const Json& shape =
      config.contains("build_input_shape") ? config["build_input_shape"] : description["build_config"]["input_shape"];
  if (layers.empty() || !shape.is_array() || shape[std::size_t{0}].is_array()) return;
  if (layers[0]["config"].contains("batch_input_shape")) return;
  const std::string name = layers[0]["config"].get_string("name", "layer") + "_input";
  layers.insert(layers.begin(), class_json("InputLayer", Json::object({{"batch_input_shape", shape}, {"name", name}})));
}

}  // namespace

void unwrap_python_values(Json& value) {
  if (value.is_array()) {
    for (Json& item : value.mutable_items()) unwrap_python_values(item);
  }
  if (!value.is_object()) return;
  for (Json::Member& member : value.mutable_members()) unwrap_python_values(member.second);
  if (!value["class_name"].is_string()) return;
  const std::string& kind = value["class_name"].as_string();
  const Json& config = value["config"];
  if (kind == "__tuple__" || kind == "TensorShape" || kind == "__bytes__") {
    value = value.contains("items") ? value["items"] : config.is_array() ? config : config["value"];
  } else if (kind == "__numpy__" || kind == "__tensor__") {
    value = config["value"];
  } else if (kind == "__slice__" || (kind == "function" && config.is_string())) {
    value = config;
  } else if (kind == "__ellipsis__") {
    value = "...";
  }
}

std::string nearest_dtype(const Json& keras_dtype) {
  const std::string name =
      keras_dtype.is_object() ? keras_dtype["config"].get_string("name", "float32") : keras_dtype.as_string();
  const bool stays = name == "float64" || name.find("float") == name.npos;
  return stays ? name : "float32";
}

void import_keras_layer(Json& description, Library origin) {
  Json* config = description.find("config");
  require(config != nullptr, "a layer has no config: {}", description.brief());
  // A registered name may start with a package, as in "Custom>Scale".
  std::string class_name = description.get_string("class_name");
  if (!is_registered(class_name)) class_name = std::string(split_name(class_name, ">").back());
  if (!is_registered(class_name) && config->contains("output_layers")) class_name = "Functional";
  if (class_name == "GroupQueryAttention") class_name = "GroupedQueryAttention";
  // The parts of a FeatureSpace.
  if (class_name == "TFDConcat") class_name = "Concatenate";
  if (class_name == "TFDIdentity") class_name = "Identity";
  if (!is_registered(class_name) && class_name != "Functional" && is_users_class(description) &&
      find_definition(class_name)) {
    class_name = "Custom>" + class_name;
  }
  description.set("class_name", class_name);
  if (is_keras_op(description)) return import_op(description, *config);
  if (!describes_model(description)) return import_keras_options(class_name, *config, origin);

  // Early versions of Keras wrote a sequential model as a bare list.
  Json* layers = class_name == "Sequential" && config->is_array() ? config : config->find("layers");
  require(layers != nullptr, "the config of the model has no layers, as its class is defined in Python");
  for (Json& layer : layers->mutable_items()) import_keras_layer(layer, origin);
  class_name == "Sequential" ? import_chain(description, *config) : import_keras_graph(*config, origin);
}

}  // namespace weft::layer_impl
