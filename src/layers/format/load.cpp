#include "layers/format/load.h"

#include <filesystem>
#include <map>
#include <set>

#include "io/url.h"
#include "layers/format/keras.h"
#include "layers/format/topology.h"
#include "layers/format/weight_names.h"
#include "layers/keras_file/keras_file.h"
#include "layers/registry.h"
#include "layers/shapes.h"
#include "weft/ops/math.h"

namespace weft {
namespace layer_impl {
namespace {

/// A "modelTopology", in TF.js's form whatever wrote it.
struct Topology {
  Json description;
  ModelOrigin origin = ModelOrigin::Tfjs;
  Json training_config;
  std::string generated_by;

  Topology(Json topology, std::string file_generated_by) : generated_by(std::move(file_generated_by)) {
    training_config = topology["training_config"];
    std::string version = topology.get_string("keras_version", "");
    const std::string numbers_of = topology.get_string("numbers_of", "");
    Json* nested = topology.find("model_config");
    description = std::move(nested != nullptr ? *nested : topology);
    require(description["class_name"].is_string(), "this is not a layers model: its topology has no class_name");
    if (version.empty()) version = description.get_string("keras_version", description.contains("module") ? "3" : "");
    if (version.empty() || version.starts_with("tfjs")) {
      if (!numbers_of.empty()) origin = numbers_of == "keras2" ? ModelOrigin::Keras2 : ModelOrigin::Keras3;
    } else {
      origin = version[0] < '3' ? ModelOrigin::Keras2 : ModelOrigin::Keras3;
      if (generated_by.empty()) generated_by = "keras v" + version;
      unwrap_python_values(description);
      unwrap_python_values(training_config);
      import_keras_layer(description, origin);
    }
    require(describes_model(description),
            "the model is of the class {}, whose code is not in the file; export it as a SavedModel or a graph model",
            description.get_string("class_name"));
  }
};

void count_described_classes(const Json& description, std::map<std::string, std::int64_t>& counts,
                             std::set<std::string>& unsupported) {
  if (describes_model(description)) {
    for (const Json& layer : described_layers(description)) count_described_classes(layer, counts, unsupported);
    return;
  }
  const std::string& class_name = description.get_string("class_name");
  const Json& config = description["config"];
  const bool is_op = class_name == "Op";
  const std::string name = is_op ? config.get_string("function") : class_name;
  ++counts[name];
  if (is_op ? !has_op(name) : !find_definition(name)) unsupported.insert(name);
  if (config["layer"].contains("class_name")) count_described_classes(config["layer"], counts, unsupported);
}

ModelOverview summarize(const Topology& topology) {
  std::map<std::string, std::int64_t> counts;
  std::set<std::string> unsupported;
  count_described_classes(topology.description, counts, unsupported);
  ModelOverview summary{.kind = "layers model", .generated_by = topology.generated_by};
  for (const auto& [name, count] : counts) summary.ops.push_back({name, count});
  summary.unsupported.assign(unsupported.begin(), unsupported.end());
  return summary;
}

std::vector<io::Weight> take_optimizer_weights(std::vector<io::Weight>& weights) {
  const auto first = std::stable_partition(weights.begin(), weights.end(),
                                           [](const io::Weight& weight) { return weight.group != "optimizer"; });
  std::vector<io::Weight> taken(first, weights.end());
  weights.erase(first, weights.end());
  return taken;
}

// Changes nothing if it throws.
void assign_weights(const LayersModel::State& model, const std::vector<io::Weight>& weights) {
  const std::vector<WeightMatch> matches = match_weights(model.layer, weights);
  Tensors values;
  for (const auto& [parameter, weight] : matches) {
    const Variable variable = parameter->variable();
    require(!variable.defined() || variable.shape() == weight->value.shape(),
            "weight {} has shape {} in the file, but {} in the model", weight->name, weight->value.shape(),
            variable.defined() ? variable.shape() : Shape{});
    const Tensor value = cast(weight->value, DType::Float32);
    // TF.js applies a constraint whenever a weight is set.
    values.push_back(model.origin == ModelOrigin::Tfjs ? Constraint{parameter->constraint}(value) : value);
  }
  for (std::size_t i = 0; i < matches.size(); ++i) matches[i].parameter->store(values[i]);
}

}  // namespace

std::optional<std::string> unpacked_keras_folder(std::string_view url) {
  const std::optional<std::string> path = io::local_path(url);
  const auto holds = [&](std::string_view name) {
    std::error_code unreadable;
    return std::filesystem::exists(std::filesystem::path(*path) / name, unreadable);
  };
  return path && holds(kKerasWeightsFile) && holds("config.json") && !holds("model.json") ? path : std::nullopt;
}

ModelOverview inspect(const io::ModelArtifacts& artifacts) {
  ModelOverview summary = summarize({artifacts.topology, artifacts.generated_by});
  for (const io::Weight& weight : artifacts.weights)
    summary.parameters += weight.group == "optimizer" ? 0 : weight.value.size();
  return summary;
}

}  // namespace layer_impl

bool is_keras_file(std::string_view url) {
  return io::has_extension(url, ".keras") || io::has_extension(url, ".h5") || io::has_extension(url, ".hdf5") ||
         layer_impl::unpacked_keras_folder(url);
}

io::ModelArtifacts load_layers_artifacts(std::string_view url, const io::LoadOptions& options) {
  if (!is_keras_file(url)) return io::load(url, options);
  io::ModelArtifacts artifacts = layer_impl::read_keras_file(url, options);
  Check{io::without_query(url)}(
      !artifacts.topology.is_null(),
      "the file holds only weights; load them into a model with load_weights, or save the whole model");
  return artifacts;
}

LayersModel load_layers_model(std::string_view url, const io::LoadOptions& options) {
  io::ModelArtifacts artifacts = load_layers_artifacts(url, options);
  return layer_impl::naming_file(url, [&] { return load_layers_model(std::move(artifacts)); });
}

LayersModel load_layers_model(io::ModelArtifacts artifacts) {
  const layer_impl::Topology topology(std::move(artifacts.topology), std::move(artifacts.generated_by));
  const std::vector<std::string> unsupported = layer_impl::summarize(topology).unsupported;
  layer_impl::require(unsupported.empty(), "the model uses layers or ops that weft lacks: {}{}",
                      layer_impl::join_names(unsupported),
                      std::count(unsupported.begin(), unsupported.end(), "Lambda") > 0
                          ? ". A Lambda layer holds Python code; export the model as a SavedModel or a graph model"
                          : ". register_layer adds a class of layer");
  const auto state = std::make_shared<LayersModel::State>(layer_impl::read_layer(topology.description));
  state->origin = topology.origin;
  state->generated_by = topology.generated_by;
  state->user_defined_metadata = std::move(artifacts.user_defined_metadata);
  state->training_config = artifacts.training_config.is_null() ? topology.training_config : artifacts.training_config;
  state->optimizer_weights = layer_impl::take_optimizer_weights(artifacts.weights);
  state->loaded_without_weights = artifacts.weights.empty();
  if (!artifacts.weights.empty()) layer_impl::assign_weights(*state, artifacts.weights);
  layer_impl::try_trace_shapes(layer_impl::network_of(state->layer));
  return LayersModel::State::handle(state);
}

const Json& LayersModel::user_defined_metadata() const { return state_->user_defined_metadata; }

void LayersModel::set_user_defined_metadata(Json metadata) const {
  state_->user_defined_metadata = std::move(metadata);
}

bool LayersModel::loaded_without_weights() const { return state_->loaded_without_weights; }

void LayersModel::load_weights(std::string_view url, const io::LoadOptions& options) const {
  std::vector<io::Weight> values =
      (is_keras_file(url) ? layer_impl::read_keras_file(url, options) : io::load(url, options)).weights;
  layer_impl::take_optimizer_weights(values);
  layer_impl::ensure_built(state_->layer);
  layer_impl::naming_file(url, [&] { layer_impl::assign_weights(*state_, values); });
  state_->loaded_without_weights = false;
}

}  // namespace weft
