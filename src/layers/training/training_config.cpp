#include "layers/training/training_config.h"

#include <algorithm>
#include <unordered_set>

#include "core/check.h"
#include "layers/network.h"
#include "train/config_reader.h"
#include "train/keras_state.h"
#include "train/losses.h"

namespace weft::training {
namespace {

constexpr Check kConfigCheck{"training config"};

const Json& without_tuple(const Json& json) {
  return json["class_name"] == Json("__tuple__") ? json["config"]["value"] : json;
}

bool is_by_output(const Json& json) { return json.is_object() && !json.contains("class_name"); }

/// The entries of a list, or of an object that is keyed by output, where a missing one is null.
Json::Array entries_for(const Json& json, const OutputNames& outputs) {
  if (json.is_array()) return json.items();
  const auto stranger_to = [&](const std::vector<std::string>& names) {
    return std::find_if(json.members().begin(), json.members().end(), [&](const Json::Member& member) {
      return std::find(names.begin(), names.end(), member.first) == names.end();
    });
  };
  const auto stranger = stranger_to(outputs.own), none = json.members().end();
  if (stranger != none && stranger_to(outputs.of_layers) != none)
    kConfigCheck.fail("the model has no output '{}'", stranger->first);
  Json::Array entries;
  for (const std::string& name : stranger == none ? outputs.own : outputs.of_layers)
    entries.push_back(without_tuple(json[name]));
  return entries;
}

train::Loss read_loss(const Json& json, Library origin) {
  if (json.is_null()) {
    // Keras lets an output go without a loss.
    train::Loss none("none", [](const Tensor&, const Tensor&) { return Tensor(0.0f); });
    none.config = nullptr;
    return none;
  }
  return as_in(origin, train::Loss::from_json(json));
}

void append_metrics(const Json& json, bool weighted, std::vector<train::Metric>& metrics) {
  if (json.is_null()) return;
  for (const Json& entry : json.is_array() ? json.items() : Json::Array{json}) {
    if (entry.is_null()) continue;
    metrics.push_back(train::Metric::from_json(entry));
    metrics.back().weighted = weighted;
  }
}

void read_metrics(const Json& json, bool weighted, const OutputNames& outputs, Library origin,
                  train::CompileOptions& options) {
  if (json.size() == 0 && !json.is_string()) return;
  // Keras 3 takes a flat list as one metric for each output, where the others apply all of it to each.
  const bool nested =
      json.is_array() && (json[std::size_t{0}].is_array() || (origin == Library::Keras3 && outputs.size() > 1));
  if (!nested && !is_by_output(json)) return append_metrics(json, weighted, options.metrics);
  const Json::Array entries = entries_for(json, outputs);
  kConfigCheck(entries.size() == outputs.size(), "it has {} lists of metrics for {} outputs", entries.size(),
               outputs.size());
  options.output_metrics.resize(outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) append_metrics(entries[i], weighted, options.output_metrics[i]);
}

Json metric_list(const std::vector<train::Metric>& metrics, bool weighted) {
  Json list = Json::array();
  for (const train::Metric& metric : metrics) {
    if (metric.weighted == weighted) list.push_back(metric.config);
  }
  return list;
}

/// One list, or one for each output if they differ.
Json write_metrics(const train::CompileOptions& options, std::size_t outputs, bool weighted) {
  Json lists = Json::array();
  for (std::size_t i = 0; i < outputs; ++i) {
    std::vector<train::Metric> metrics = options.metrics;
    if (!options.output_metrics.empty()) {
      metrics.insert(metrics.end(), options.output_metrics[i].begin(), options.output_metrics[i].end());
    }
    lists.push_back(metric_list(metrics, weighted));
  }
  const Json::Array& all = lists.items();
  return std::count(all.begin(), all.end(), all[0]) == std::ssize(all) ? all[0] : lists;
}

Json write_config(const train::CompileOptions& options) {
  Json losses = Json::array();
  for (const train::Loss& loss : options.loss) losses.push_back(loss.config);
  const std::size_t lists = std::max<std::size_t>(options.output_metrics.size(), 1);
  Json config = Json::object({{"loss", losses.size() == 1 ? losses.at(0) : losses},
                              {"metrics", write_metrics(options, lists, false)},
                              {"skip_masked_steps", options.skip_masked_steps}});
  if (Json weighted = write_metrics(options, lists, true); weighted.size() > 0)
    config.set("weighted_metrics", std::move(weighted));
  if (!options.loss_weights.empty()) {
    config.set("loss_weights", Json::array({options.loss_weights.begin(), options.loss_weights.end()}));
  }
  if (options.optimizer.defined()) config.set("optimizer_config", options.optimizer.to_json());
  return config;
}

}  // namespace

train::CompileOptions read_training_config(const Json& json, const LayersModel::State& model) {
  return read_training_config(json, model.origin,
                              {model.output_names(), layer_impl::network_of(model.layer).output_layer_names()});
}

train::CompileOptions read_training_config(const Json& json, Library origin, const OutputNames& outputs) {
  const ConfigReader config(json, kConfigCheck.subject);
  // These say how Keras runs its steps, except the last, which follows from the shapes of the sample weights.
  config.ignore("run_eagerly steps_per_execution jit_compile auto_scale_loss pss_evaluation_shards sample_weight_mode");
  train::CompileOptions options{.skip_masked_steps = config.get_bool("skip_masked_steps", origin != Library::Tfjs)};
  const Json& optimizer = config[json.contains("optimizer_config") ? "optimizer_config" : "optimizer"];
  if (!optimizer.is_null()) options.optimizer = train::Optimizer::from_json(optimizer);

  if (const Json& loss = without_tuple(config["loss"]); loss.is_array() || is_by_output(loss)) {
    for (const Json& entry : entries_for(loss, outputs)) options.loss.push_back(read_loss(entry, origin));
  } else if (!loss.is_null()) {
    options.loss.push_back(read_loss(loss, origin));
  }
  if (const Json& weights = without_tuple(config["loss_weights"]); weights.is_number()) {
    options.loss_weights.assign(outputs.size(), static_cast<float>(weights.as_number()));
  } else if (!weights.is_null()) {
    for (const Json& entry : entries_for(weights, outputs)) {
      options.loss_weights.push_back(entry.is_null() ? 1 : static_cast<float>(entry.as_number()));
    }
  }
  // A config that weft wrote has TF.js's form of these lists, whoever made the model.
  const Library writer = json.contains("skip_masked_steps") ? Library::Tfjs : origin;
  read_metrics(without_tuple(config["metrics"]), false, outputs, writer, options);
  read_metrics(without_tuple(config["weighted_metrics"]), true, outputs, writer, options);
  config.finish();
  return options;
}

NamedTensors keras_trainable_weights(const Layer& model) {
  std::vector<layer_impl::WeightSlot> slots = layer_impl::weight_slots(model);
  // Keras makes the factors of a low-rank update after the layer's other weights.
  for (auto first = slots.begin(); first != slots.end();) {
    const auto last = std::find_if(first, slots.end(), [&](const auto& slot) { return slot.scopes != first->scopes; });
    std::stable_partition(first, last, [](const auto& slot) { return !slot.parameter->is_adapter; });
    first = last;
  }
  NamedTensors weights;
  std::unordered_set<const void*> seen;
  for (const layer_impl::WeightSlot& slot : slots) {
    const Variable variable = slot.parameter->variable();
    if (variable.defined() && variable.trainable() && seen.insert(slot.parameter).second)
      weights.push_back({variable.name(), variable.value()});
  }
  return weights;
}

void import_keras_state(LayersModel::State& model) {
  std::vector<io::Weight>& weights = model.optimizer_weights;
  if (weights.empty() || !weights[0].name.starts_with(train::kKerasStatePrefix)) return;
  NamedTensors variables;
  for (const io::Weight& weight : std::exchange(weights, {})) variables.push_back({weight.name, weight.value});
  const Json& config = model.training_config["optimizer_config"];
  for (NamedTensor& weight : train::state_from_keras(config, keras_trainable_weights(model.layer), variables))
    weights.push_back({std::move(weight.name), std::move(weight.value), "optimizer"});
  // An optimizer that has taken no step has only scalars.
  model.skipped_optimizer_state =
      weights.empty() &&
      std::any_of(variables.begin(), variables.end(), [](const NamedTensor& x) { return x.value.rank() > 0; });
}

void write_training(const train::CompileOptions& options, io::ModelArtifacts& artifacts) {
  artifacts.training_config = write_config(options);
  if (!options.optimizer.defined()) return;
  for (NamedTensor& weight : options.optimizer.weights()) {
    artifacts.weights.push_back({std::move(weight.name), std::move(weight.value), "optimizer"});
  }
}

}  // namespace weft::training
