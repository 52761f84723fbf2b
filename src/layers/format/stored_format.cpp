#include "layers/format/stored_format.h"

#include "layers/format/keras.h"
#include "layers/format/topology.h"
#include "layers/layer_state.h"
#include "layers/registry.h"

namespace weft::layer_impl {
namespace {

constexpr std::int64_t kFormatVersion = 2;
/// Before the class of a model, this makes it one that TF.js does not know.
constexpr std::string_view kWeftOnly = "WeftOnly>";

/// Calls `visit` on each value, the innermost first.
template <class Visit>
void for_each_value(Json& value, const Visit& visit) {
  if (value.is_array()) {
    for (Json& item : value.mutable_items()) for_each_value(item, visit);
  } else if (value.is_object()) {
    for (Json::Member& member : value.mutable_members()) for_each_value(member.second, visit);
  }
  visit(value);
}

// Version 1 kept the options that nothing read, and its models were trained without them.
void upgrade_layer(Json& description, Library origin) {
  if (!description["class_name"].is_string() || !description["config"].is_object() || describes_model(description))
    return;
  const std::string& class_name = description.get_string("class_name");
  Json& config = *description.find("config");
  // An initializer has no name, and may have the class of a layer.
  if (!config.contains("name") || is_registered(class_name) || !find_definition(class_name)) return;
  if (class_name == "Op" && origin == Library::Keras2) config.set("of_tensorflow", true);
  if (origin != Library::Tfjs) set_keras_behaviours(class_name, config, origin);
  if (class_name == "Op") return;
  for (const char* key : {"lora_rank", "lora_alpha"}) config.erase(key);
  for (const std::string& key : unread_options(class_name, config)) config.erase(key);
}

}  // namespace

Json to_stored_topology(Json description, Library numbers_of, bool same_in_tfjs) {
  if (!same_in_tfjs) description.set("class_name", std::string(kWeftOnly) + description.get_string("class_name"));
  description.set("keras_version", "tfjs-layers 4.22.0").set("backend", "weft").set("weft_format", kFormatVersion);
  if (numbers_of != Library::Tfjs) description.set("numbers_of", numbers_of == Library::Keras2 ? "keras2" : "keras3");
  return description;
}

Library from_stored_topology(Json& topology) {
  const std::string numbers_of = topology.get_string("numbers_of", "");
  const Library origin = numbers_of.empty()       ? Library::Tfjs
                         : numbers_of == "keras2" ? Library::Keras2
                                                  : Library::Keras3;
  if (topology["backend"] != Json("weft")) return origin;
  const std::int64_t version = topology.get_int("weft_format", 1);
  if (version < 1 || version > kFormatVersion) {
    throw Unsupported(
        fmt::format("the model has weft_format {}, and this weft reads 1 to {}", version, kFormatVersion));
  }
  if (Json* config = topology.find("config"); config != nullptr && version == 1) {
    for_each_value(*config, [&](Json& value) { upgrade_layer(value, origin); });
  }
  if (const std::string class_name = topology.get_string("class_name"); class_name.starts_with(kWeftOnly)) {
    topology.set("class_name", class_name.substr(kWeftOnly.size()));
  }
  return origin;
}

}  // namespace weft::layer_impl
