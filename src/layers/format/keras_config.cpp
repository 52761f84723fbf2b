// A model keeps the config that Keras wrote, since importing it loses what only Python needs.
#include "layers/format/keras_writer.h"
#include "layers/format/topology.h"
#include "layers/network.h"

namespace weft::layer_impl {
namespace {

void update_layer(Json& description, const Layer& layer) {
  Json& config = *description.find("config");
  if (!parameters_of(layer).empty() && layer.trainable() != config.get_bool("trainable", true))
    config.set("trainable", layer.trainable());
  // idf_weights from the weights' file also cover the padding up to max_tokens, which a Keras config must not list.
  if (config["vocabulary"].is_array() && config["idf_weights"].is_array() &&
      config["idf_weights"].size() > config["vocabulary"].size()) {
    config.find("idf_weights")->mutable_items().resize(config["vocabulary"].size());
  }
  if (!state_of(layer).network) return;
  std::unordered_map<std::string_view, Layer> by_name;
  for (const Layer& inner : network_of(layer).layers) by_name.emplace(inner.name(), inner);
  std::erase_if(by_name, [](const auto& entry) { return entry.second.class_name() == "InputLayer"; });
  bool has_changed = false;
  for (Json& inner : config.find("layers")->mutable_items()) {
    const auto found = by_name.extract(inner["config"].get_string("name", ""));
    has_changed |= found.empty() && inner["class_name"] != Json("InputLayer");
    if (!found.empty() && found.mapped().class_name() != "Op") update_layer(inner, found.mapped());
  }
  require(!network_of(layer).sequential || (!has_changed && by_name.empty()),
          "the layers of {} are no longer those of its config from Keras; save a .weights.h5 file", layer.name());
}

}  // namespace

Json keras_config(const LayersModel::State& model) {
  require(!model.keras_source.is_null(),
          "only a model that came from Keras, with the same layers, has a config for a .keras file. Save a .weights.h5 "
          "file, and load that into the same layers in Keras");
  Json description = Json::parse(model.keras_source.get_string("config"), "the model's config from Keras");
  try {
    upgrade_for_archive(description, model.origin);
  } catch (const Error& error) {
    fail("{}, so save a .weights.h5 file", error.what());
  }
  update_layer(description, model.layer);
  return description;
}

}  // namespace weft::layer_impl
