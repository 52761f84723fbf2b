#include "layers/training/checkpoint.h"

#include <unordered_map>

#include "core/check.h"
#include "distributed/job.h"
#include "layers/layer_state.h"

namespace weft::training {
namespace {

constexpr std::string_view kProgressKey = "weftProgress";
/// A kept tensor is saved under this, its key, a slash and its position.
constexpr std::string_view kKeptPrefix = "weft_kept/";
constexpr const char* kRecurrentStates = "recurrent_states";
constexpr const char* kDrawCounts = "draw_counts";

struct Checkpoint {
  Json progress;
  std::vector<io::Weight> weights;
};

Checkpoint read_checkpoint(const std::string& url) {
  io::ModelArtifacts artifacts = io::load(url);
  Checkpoint saved{artifacts.user_defined_metadata[kProgressKey], std::move(artifacts.weights)};
  Check{url}(saved.progress.is_object(), "it is a model, but not a checkpoint: it does not say where a run stands");
  return saved;
}

Checkpoint as_on_first_rank(const Checkpoint& own) {
  const io::EncodedWeights encoded = io::encode_weights(own.weights);
  const Json header = Json::parse(distributed::broadcast_bytes(Json::array({own.progress, encoded.specs}).dump()));
  return {header.at(0), io::decode_weights(header.at(1), distributed::broadcast_bytes(encoded.data))};
}

void assign_all(const std::vector<Variable>& variables, const Tensors& values, std::string_view what) {
  if (variables.size() != values.size())
    fail("it has {} {}, but the model has {}", values.size(), what, variables.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (variables[i].shape() == values[i].shape()) continue;
    fail("'{}' has shape {} in it, but {} in the model", variables[i].name(), values[i].shape(), variables[i].shape());
  }
  for (std::size_t i = 0; i < values.size(); ++i) variables[i].assign(values[i]);
}

Progress restore(const Trainer& trainer, const Checkpoint& saved) {
  Progress progress = progress_from_json(saved.progress);
  std::unordered_map<std::string_view, Tensor> by_name;
  for (const auto& [name, value, group] : saved.weights) {
    if (group != "optimizer") {
      by_name.emplace(name, value);
    } else if (name.starts_with(kKeptPrefix)) {
      progress.kept[name.substr(kKeptPrefix.size(), name.rfind('/') - kKeptPrefix.size())].push_back(value);
    }
  }
  // Default names count up through a process, so the same code can give the same layers other names.
  Tensors values;
  for (const Json& name : saved.progress["weights"].items()) {
    const auto found = by_name.find(name.as_string());
    if (found == by_name.end()) fail("the weight '{}' is missing", name.as_string());
    values.push_back(found->second);
  }
  assign_all(trainer.model.layer.weights(), values, "weights");
  trainer.optimizer.set_weights(optimizer_state_in(saved.weights));
  trainer.optimizer.set_learning_rate(static_cast<float>(saved.progress.get_number("learningRate")));
  assign_all(trainer.model.recurrent_states(), progress.kept[kRecurrentStates], "recurrent states");
  if (const Tensors& counts = progress.kept[kDrawCounts]; !counts.empty()) {
    assign_all(layer_impl::draw_counts_of(trainer.model.layer), counts, "layers with a seed");
  }
  return progress;
}

}  // namespace

void write_checkpoint(const LayersModel& model, const Trainer& trainer, Progress progress, const std::string& url) {
  Json names = Json::array();
  for (const Variable& weight : trainer.model.layer.weights()) names.push_back(weight.name());
  Json json = to_json(progress);
  json.set("weights", std::move(names)).set("learningRate", trainer.optimizer.learning_rate());
  io::ModelArtifacts artifacts = model.to_artifacts();
  artifacts.user_defined_metadata.set(kProgressKey, std::move(json));

  const std::vector<Variable> states = trainer.model.recurrent_states();
  progress.kept[kRecurrentStates].assign(states.begin(), states.end());
  const std::vector<Variable> counts = layer_impl::draw_counts_of(trainer.model.layer);
  progress.kept[kDrawCounts].assign(counts.begin(), counts.end());
  const std::size_t ordinary_weights = artifacts.weights.size();
  for (const auto& [key, tensors] : progress.kept) {
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      artifacts.weights.push_back({fmt::format("{}{}/{}", kKeptPrefix, key, i), tensors[i], "optimizer"});
    }
  }
  // TF.js would hand the kept tensors to its optimizer, so it must not find a config to make one from.
  if (artifacts.weights.size() > ordinary_weights && !artifacts.training_config.is_null()) {
    artifacts.topology.set("training_config", std::exchange(artifacts.training_config, Json()));
  }
  io::save(artifacts, url);
}

NamedTensors optimizer_state_in(const std::vector<io::Weight>& weights) {
  NamedTensors state;
  for (const auto& [name, value, group] : weights) {
    if (group == "optimizer" && !name.starts_with(kKeptPrefix)) state.push_back({name, value});
  }
  return state;
}

void drop_progress(io::ModelArtifacts& artifacts) {
  if (artifacts.user_defined_metadata.contains(kProgressKey)) artifacts.user_defined_metadata.erase(kProgressKey);
}

Progress restore_checkpoint(const Trainer& trainer, const std::string& url, bool shared) {
  Checkpoint saved;
  if (!shared || distributed::rank() == 0) saved = read_checkpoint(url);
  if (shared) saved = as_on_first_rank(saved);
  try {
    return restore(trainer, saved);
  } catch (const Error& error) {
    fail("cannot resume from {}: {}", url, error.what());
  }
}

void copy_first_rank(const Trainer& trainer) {
  for (const Variable& weight : trainer.model.layer.weights()) weight.assign(distributed::broadcast(weight));
  NamedTensors state = trainer.optimizer.weights();
  for (NamedTensor& weight : state) weight.value = distributed::broadcast(weight.value);
  trainer.optimizer.set_weights(state);
}

}  // namespace weft::training
