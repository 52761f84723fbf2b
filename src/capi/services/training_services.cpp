// Keras's losses, metrics and optimizers, for a model whose training loop TF.js runs.
#include "capi/services/artifacts.h"
#include "capi/services/hosted_objects.h"
#include "layers/training/objective.h"
#include "layers/training/training_config.h"
#include "train/keras_state.h"
#include "train/logit_finder.h"
#include "train/optimizer_state.h"
#include "weft/ops/math.h"
#include "weft/ops/nn.h"

namespace weft::capi {
namespace {

struct HostedObjective : Object, training::Objective {
  using Objective::Objective;
  /// The current batch's per-sample losses, for each output whose loss function is written in JavaScript.
  std::shared_ptr<Tensors> own_losses;
};

struct HostedOptimizer : Object {
  train::Optimizer optimizer;
};

/// A file's settings, with a loss and a list of metrics for each output.
Results read_training_settings(const Call& c) {
  const HostedLayers& model = c.object<HostedLayers>("model");
  const training::OutputNames names{model.network().output_names(), model.network().output_layer_names()};
  const train::CompileOptions options = training::read_training_config(c.json("config"), model.origin(), names);
  if (options.loss.empty()) return json_tensor({});
  const training::Objective objective(options, names.own, model.origin());
  Json losses = Json::array(), metrics = Json::array();
  for (std::size_t i = 0; i < names.size(); ++i) {
    losses.push_back(objective.loss(i).config);
    std::vector<train::Metric> own = options.metrics;
    if (!options.output_metrics.empty())
      own.insert(own.end(), options.output_metrics[i].begin(), options.output_metrics[i].end());
    Json described = Json::array();
    for (const train::Metric& metric : own) {
      described.push_back(Json::object({{"config", metric.config}, {"weighted", metric.weighted}}));
    }
    metrics.push_back(std::move(described));
  }
  return json_tensor(
      Json::object({{"losses", std::move(losses)},
                    {"metrics", std::move(metrics)},
                    {"names", Json::strings(objective.names())},
                    {"lossWeights", Json::array({options.loss_weights.begin(), options.loss_weights.end()})},
                    {"skipsMaskedSteps", options.skip_masked_steps},
                    {"optimizer", options.optimizer.defined() ? options.optimizer.to_json() : Json()}}));
}

/// For the outputs at `ownLosses`, the caller computes each sample's loss.
Results make_objective(const Call& c) {
  const auto library =
      c.choice<Library>("library", {{"tfjs", Library::Tfjs}, {"keras2", Library::Keras2}, {"keras3", Library::Keras3}});
  const std::vector<std::string> outputs = strings_in(c.json("outputs"));
  train::CompileOptions options = training::read_training_config(c.json("config"), library, {outputs, outputs});
  const auto own_losses = std::make_shared<Tensors>();
  for (const std::int64_t output : c.ints("ownLosses")) {
    options.loss.at(output) = {"own", [=](const Tensor&, const Tensor&) { return own_losses->at(output); }};
  }
  const Json metrics = c.json("metrics");
  options.output_metrics.resize(outputs.size());
  for (const Json& entry : metrics.items()) {
    train::Metric metric = train::Metric::from_json(entry.at("config"));
    metric.weighted = entry.get_bool("weighted", false);
    options.output_metrics.at(entry.get_int("output")).push_back(std::move(metric));
  }
  const auto objective = std::make_shared<HostedObjective>(options, outputs, library);
  objective->own_losses = own_losses;
  return ObjectPtr(objective);
}

/// Gives the batch's loss and metrics, and then their running sums.
Results compute_loss_and_metrics(const Call& c) {
  const auto& objective = c.object<HostedObjective>("objective");
  const train::LogitFinder finder;
  ForwardPass pass{.outputs = c.tensors("outputs")};
  const std::size_t count = objective.output_count();
  const training::Targets targets{c.tensors("targets"), c.tensors("weights")};
  c.check()(pass.outputs.size() == count && targets.values.size() == count &&
                (targets.weights.empty() || targets.weights.size() == count),
            "it needs a tensor for each of {} outputs", count);
  pass.masks = optional_tensors(c, "masks", count);
  // Where the caller knows an output's logits it passes those, and `origins` names the activation to apply.
  const Json origins = c.json("origins");
  for (std::size_t i = 0; i < count; ++i) {
    if (origins[i].is_null()) continue;
    Tensor& output = pass.outputs[i];
    output = origins[i]["activation"] == Json("softmax") ? softmax(output) : sigmoid(output);
    if (origins[i].get_bool("bare", false)) train::LogitFinder::mark_bare(output);
  }
  *objective.own_losses = optional_tensors(c, "ownLosses", count);
  const Tensors figures = objective.figures(pass, targets, c.tensors("penalties"));
  objective.own_losses->clear();
  const Tensors sums = objective.running_sums(figures, c.size("samples"));
  Tensors results = objective.figures_of_sums(sums);
  results[0] = figures[0];
  results.insert(results.end(), sums.begin(), sums.end());
  return results;
}

Results finalize_metrics(const Call& c) {
  return c.object<HostedObjective>("objective").figures_of_sums(c.tensors("sums"));
}

/// Gives the optimizer, and its settings with the slots that it needs for each variable.
Results make_optimizer(const Call& c) {
  const auto made = std::make_shared<HostedOptimizer>();
  made->optimizer = train::Optimizer::from_json(c.json("config"));
  train::Optimizer::State& state = train::Optimizer::State::of(made->optimizer);
  if (c.flag("followsKeras")) state.follow_keras();
  Json slots = Json::array();
  for (const auto& [suffix, start, as_weight] : state.rule.slots)
    slots.push_back(Json::object({{"suffix", suffix}, {"start", as_weight ? Json() : Json(start)}}));
  return {made, {json_tensor(made->optimizer.to_json().set("slots", std::move(slots)))}};
}

NamedTensors named_tensors(const Call& c, const char* tensors, const char* names) {
  const Tensors values = c.tensors(tensors);
  const Json given = c.json(names);
  NamedTensors named;
  for (std::size_t i = 0; i < values.size(); ++i) named.push_back({given.at(i).as_string(), values[i]});
  return named;
}

/// Gives the names of the optimizer's weights, and then their values.
Results import_keras_state(const Call& c) {
  Json names = Json::array();
  Tensors results(1);
  for (NamedTensor& weight : train::state_from_keras(c.json("config"), named_tensors(c, "values", "names"),
                                                     named_tensors(c, "variables", "variableNames"))) {
    names.push_back(weight.name);
    results.push_back(std::move(weight.value));
  }
  results[0] = json_tensor(names);
  return results;
}

/// `slots` is grouped by variable. Gives the next step count, and then each variable's value and slots.
Results apply_gradients(const Call& c) {
  const train::Optimizer::State& state = train::Optimizer::State::of(c.object<HostedOptimizer>("optimizer").optimizer);
  const Tensors values = c.tensors("values"), gradients = c.tensors("gradients"), slots = c.tensors("slots");
  const std::ptrdiff_t each = std::ssize(state.rule.slots);
  c.check()(gradients.size() == values.size() && slots.size() == values.size() * each,
            "got {} gradients and {} slots for {} variables", gradients.size(), slots.size(), values.size());
  const Json names = c.json("names");
  std::vector<train::VariableUpdate> entries;
  for (std::ptrdiff_t i = 0; i < std::ssize(values); ++i) {
    c.check()(gradients[i].shape() == values[i].shape(), "a variable has shape {}, but its gradient has {}",
              values[i].shape(), gradients[i].shape());
    entries.push_back(
        {values[i], gradients[i], {slots.begin() + i * each, slots.begin() + (i + 1) * each}, names.at(i).as_string()});
  }
  Tensors results = {state.advance(entries, c["rate"], c["count"])};
  for (const train::VariableUpdate& entry : entries) {
    results.push_back(entry.value);
    results.insert(results.end(), entry.slots.begin(), entry.slots.end());
  }
  return results;
}

constexpr Row kTrainingRows[] = {
    {"ReadTrainingSettings", "", "model config", read_training_settings},
    {"MakeObjective", "", "library outputs config ownLosses metrics", make_objective},
    {"ComputeLossAndMetrics", "outputs targets weights masks ownLosses penalties",
     "objective masksAt ownLossesAt origins samples", compute_loss_and_metrics},
    {"FinalizeMetrics", "sums", "objective", finalize_metrics},
    {"MakeOptimizer", "", "config followsKeras", make_optimizer},
    {"ApplyGradients", "values gradients slots rate count", "optimizer names", apply_gradients},
    {"ImportKerasState", "values variables", "config names variableNames", import_keras_state},
};

}  // namespace

Rows training_services() { return kTrainingRows; }

}  // namespace weft::capi
