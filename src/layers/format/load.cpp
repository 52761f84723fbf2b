#include "layers/format/load.h"

#include <map>
#include <set>

#include "io/url.h"
#include "layers/format/files.h"
#include "layers/format/imported_topology.h"
#include "layers/format/keras_file.h"
#include "layers/format/topology.h"
#include "layers/format/weight_names.h"
#include "layers/shapes.h"
#include "layers/training/training_config.h"
#include "weft/ops/creation.h"
#include "weft/ops/math.h"

namespace weft {
namespace layer_impl {
namespace {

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
    require_same_shape({parameter, weight});
    const Tensor value = cast(weight->value, parameter->dtype);
    // TF.js applies a constraint whenever a weight is set.
    values.push_back(model.origin == Library::Tfjs ? Constraint{parameter->constraint}(value) : value);
  }
  for (Parameter::State* parameter : parameters_of(model.layer)) {
    if (!parameter->is_adapter) continue;
    parameter->initializer = "zeros";
    if (const Variable variable = parameter->variable(); variable.defined()) variable.assign(zeros(variable.shape()));
  }
  for (std::size_t i = 0; i < matches.size(); ++i) matches[i].parameter->store(values[i]);
}

}  // namespace

}  // namespace layer_impl

bool is_keras_file(std::string_view url) {
  return io::has_extension(url, ".keras") || io::has_extension(url, ".h5") || io::has_extension(url, ".hdf5") ||
         layer_impl::unpacked_keras_folder(url);
}

io::ModelArtifacts load_layers_artifacts(std::string_view url, const io::LoadOptions& options) {
  if (!is_keras_file(url)) return io::load(url, options);
  return layer_impl::require_keras_topology(layer_impl::read_keras_file(url, options), without_query(url));
}

LayersModel load_layers_model(std::string_view url, const io::LoadOptions& options) {
  io::ModelArtifacts artifacts = load_layers_artifacts(url, options);
  return layer_impl::naming_file(url, [&] { return load_layers_model(std::move(artifacts)); });
}

LayersModel load_layers_model(io::ModelArtifacts artifacts) {
  const layer_impl::ImportedTopology topology(std::move(artifacts.topology), std::move(artifacts.generated_by));
  const auto state = std::make_shared<LayersModel::State>(topology.read());
  state->origin = topology.origin;
  state->generated_by = topology.generated_by;
  state->keras_source = topology.keras_source;
  state->user_defined_metadata = std::move(artifacts.user_defined_metadata);
  state->training_config = artifacts.training_config.is_null() ? topology.training_config : artifacts.training_config;
  state->optimizer_weights = layer_impl::take_optimizer_weights(artifacts.weights);
  state->loaded_without_weights = artifacts.weights.empty();
  if (!artifacts.weights.empty()) layer_impl::assign_weights(*state, artifacts.weights);
  layer_impl::try_trace_shapes(layer_impl::network_of(state->layer));
  training::import_keras_state(*state);
  return LayersModel::State::handle(state);
}

const Json& LayersModel::user_defined_metadata() const { return state_->user_defined_metadata; }

void LayersModel::set_user_defined_metadata(Json metadata) const {
  state_->user_defined_metadata = std::move(metadata);
}

bool loaded_without_weights(const LayersModel& model) { return LayersModel::State::of(model).loaded_without_weights; }

bool LayersModel::skipped_optimizer_state() const { return state_->skipped_optimizer_state; }

void LayersModel::load_weights(std::string_view url, const io::LoadOptions& options) const {
  std::vector<io::Weight> values =
      (is_keras_file(url) ? layer_impl::read_keras_file(url, options) : io::load(url, options)).weights;
  layer_impl::take_optimizer_weights(values);
  layer_impl::ensure_built(state_->layer);
  layer_impl::naming_file(url, [&] { layer_impl::assign_weights(*state_, values); });
  state_->loaded_without_weights = false;
}

}  // namespace weft
