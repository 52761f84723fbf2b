#include "layers/format/imported_topology.h"

#include <algorithm>
#include <map>
#include <set>

#include "io/json_text.h"
#include "layers/format/keras.h"
#include "layers/format/stored_format.h"
#include "layers/format/topology.h"
#include "layers/layer_state.h"
#include "layers/registry.h"

namespace weft::layer_impl {
namespace {

/// Keras 1's earliest files name no version, but their layers have options that no later one has.
bool is_of_keras1(const std::string& version, const Json& description) {
  if (!version.empty()) return version.starts_with("1.") || version.starts_with("0.");
  const Json::Array& layers = described_layers(description);
  return std::any_of(layers.begin(), layers.end(), [](const Json& layer) {
    return layer["config"].contains("W_regularizer") && layer["config"].contains("init");
  });
}

/// Up to 3.15, Keras 3 records the default of a call's `training`, and overrides it in both `fit` and `predict`.
bool overrides_training(const std::string& version) {
  const std::vector<std::string_view> parts = split_name(version, ".");
  return parts[0] == "3" && (parts.size() < 2 || parts[1].size() < 2 || parts[1] < "16");
}

void drop_training_arguments(Json& description) {
  if (description.is_array()) {
    for (Json& item : description.mutable_items()) drop_training_arguments(item);
  }
  if (!description.is_object()) return;
  for (auto& [key, value] : description.mutable_members()) {
    if (key == "kwargs" && value.contains("training")) value.erase("training");
    drop_training_arguments(value);
  }
}

void count_classes_in(const Json& description, std::map<std::string, std::int64_t>& counts,
                      std::set<std::string>& lacking) {
  if (describes_model(description)) {
    for (const Json& layer : described_layers(description)) count_classes_in(layer, counts, lacking);
    return;
  }
  const std::string& class_name = description.get_string("class_name");
  const Json& config = description["config"];
  const bool is_op = class_name == "Op";
  const std::string name = is_op ? config.get_string("function") : class_name;
  ++counts[name];
  if (is_op ? !has_op(name) : !find_definition(name)) lacking.insert(name);
  if (config["layer"].contains("class_name")) count_classes_in(config["layer"], counts, lacking);
  if (class_name != "Pipeline") return;
  for (const Json& layer : described_layers(description)) count_classes_in(layer, counts, lacking);
}

std::string remedies_for(const std::vector<std::string>& lacking) {
  const auto is_class = [](const std::string& name) { return name != "Lambda" && name != snake_case(name); };
  std::string text;
  if (std::count(lacking.begin(), lacking.end(), "Lambda") > 0) {
    text += "A Lambda layer holds Python code: call keras.ops on the tensors in its place, which weft runs. ";
  }
  if (std::any_of(lacking.begin(), lacking.end(), is_class)) {
    text +=
        "The code of a custom class is not in the file: define one of that name with register_layer in C++, or "
        "serialization.registerClass in JavaScript, and it gets the file's weights. ";
  }
  return text + "For prediction alone, write a SavedModel with model.export(folder) in Keras, and load that";
}

}  // namespace

ImportedTopology::ImportedTopology(Json topology, std::string file_generated_by)
    : generated_by(std::move(file_generated_by)) {
  training_config = topology["training_config"];
  std::string version = topology.get_string("keras_version", "");
  Json* nested = topology.find("model_config");
  description = std::move(nested != nullptr ? *nested : topology);
  require(description["class_name"].is_string(), "this is not a layers model: its topology has no class_name");
  if (version.empty()) version = description.get_string("keras_version", description.contains("module") ? "3" : "");
  if (is_of_keras1(version, description)) {
    throw Unsupported(
        fmt::format("the model is from Keras {}, and weft reads Keras 2 and 3; load it in Keras 2.2 and save it again",
                    version.empty() ? "1" : version));
  }
  if (version.empty() || version.starts_with("tfjs")) {
    origin = from_stored_topology(description);
    keras_source = description["keras_source"];
  } else {
    origin = version[0] < '3' ? Library::Keras2 : Library::Keras3;
    if (generated_by.empty()) generated_by = "keras v" + version;
    keras_source = Json::object({{"version", version}, {"config", io::dump_json(description, io::NonFinite::Python)}});
    unwrap_python_values(description);
    unwrap_python_values(training_config);
    if (overrides_training(version)) drop_training_arguments(description);
    import_keras_layer(description, origin);
  }
  if (!describes_model(description)) {
    throw Unsupported(fmt::format(
        "the model is of the class {}, whose code is not in the file; export it as a SavedModel or a graph model",
        description.get_string("class_name")));
  }
}

Layer ImportedTopology::read() const {
  const std::vector<std::string> unsupported = count_described_classes(*this).unsupported;
  require(unsupported.empty(), "the model uses layers or ops that weft lacks: {}. {}", join_names(unsupported),
          remedies_for(unsupported));
  return read_layer(description);
}

ModelOverview count_described_classes(const ImportedTopology& topology) {
  std::map<std::string, std::int64_t> counts;
  std::set<std::string> lacking;
  count_classes_in(topology.description, counts, lacking);
  ModelOverview summary{.kind = "layers model", .generated_by = topology.generated_by};
  for (const auto& [name, count] : counts) summary.ops.push_back({name, count});
  summary.unsupported.assign(lacking.begin(), lacking.end());
  return summary;
}

}  // namespace weft::layer_impl
