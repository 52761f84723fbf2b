// Layers models that TF.js cannot read: as ones that it can or, failing that, as a native function of their weights.
#include "capi/call.h"
#include "capi/objects.h"
#include "capi/services/artifacts.h"
#include "core/node.h"
#include "engine/variable_state.h"
#include "io/weights.h"
#include "layers/model_state.h"
#include "weft/ops/math.h"

namespace weft::capi {
namespace {

struct LoadedLayers : Object {
  explicit LoadedLayers(const LayersModel& loaded)
      : model(loaded),
        weights(LayersModel::State::of(model).weights()),
        infer([loaded](const Tensors& inputs) { return loaded.apply(inputs); }) {}

  LayersModel model;
  std::vector<ModelWeight> weights;
  Function infer;
};

Json tensor_infos_json(const std::vector<TensorInfo>& infos) {
  Json list = Json::array();
  for (const TensorInfo& info : infos) {
    list.push_back(Json::object({{"name", info.name},
                                 {"dtype", to_string(info.dtype)},
                                 {"shape", Json::ints(info.shape.value_or(Shape{-1}))}}));
  }
  return list;
}

Json interface_json(const LayersModel& model) {
  Json trainable = Json::array();
  for (const Variable& weight : model.weights()) trainable.push_back(weight.trainable());
  return Json::object({{"name", model.name()},
                       {"inputs", tensor_infos_json(model.inputs())},
                       {"outputs", tensor_infos_json(model.outputs())},
                       {"trainable", std::move(trainable)}});
}

io::ModelArtifacts layers_artifacts_of(const Call& c) {
  if (c.has("path")) return load_layers_artifacts(c.text("path"));
  const Json model_json = c.json("modelJson");
  io::ModelArtifacts artifacts = io::artifacts_from_json(model_json);
  const Tensors values = c.tensors("weights");
  const std::vector<io::WeightSpec> specs = io::parse_specs(model_json["weightSpecs"], "weight specs");
  c.check()(specs.size() == values.size(), "there are {} specs for {} weights", specs.size(), values.size());
  for (std::size_t i = 0; i < specs.size(); ++i)
    artifacts.weights.push_back({specs[i].name, values[i], specs[i].group});
  return artifacts;
}

/// Gives a description and the weights. The description has an "interface" if TF.js cannot run the topology.
Results convert_layers(const Call& c) {
  const LayersModel model = load_layers_model(layers_artifacts_of(c));
  Json description = Json::object();
  io::ModelArtifacts converted;
  try {
    converted = model.to_artifacts({.portable = true, .include_optimizer = false});
  } catch (const Error&) {
    converted = model.to_artifacts({.include_optimizer = false});
    description.set("interface", interface_json(model));
  }
  Json specs = Json::array();
  Tensors results(1);
  for (const io::Weight& weight : converted.weights) {
    specs.push_back(io::spec_of(weight));
    results.push_back(weight.value);
  }
  description.set("modelTopology", std::move(converted.topology)).set("weightSpecs", std::move(specs));
  results[0] = json_tensor(description);
  return results;
}

Results make_layers(const Call& c) {
  return ObjectPtr(std::make_shared<LoadedLayers>(load_layers_model(artifacts_with_weights(c))));
}

/// The caller owns the weights, and brings their current values to each call.
LoadedLayers& layers_with_weights(const Call& c) {
  auto& layers = c.object<LoadedLayers>("layers");
  const Tensors values = c.tensors("weights");
  c.check()(values.size() == layers.weights.size(), "got {} of {} weights", values.size(), layers.weights.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    VariableState& variable = VariableState::of(layers.weights[i].variable);
    c.check()(type_of(values[i]) == variable.type, "weight {} is {}, and got {}", variable.name,
              to_string(variable.type), to_string(type_of(values[i])));
    variable.store(values[i]);
  }
  return layers;
}

Tensor penalty_of(const LoadedLayers& layers, const ForwardPass& pass) {
  Tensor penalty = 0.0F;
  for (const Tensor& loss : pass.losses) penalty += loss;
  for (const ModelWeight& weight : layers.weights) {
    if (weight.regularizer.defined()) penalty += weight.regularizer(weight.variable.value());
  }
  return penalty;
}

/// Gives the outputs, the regularizers' penalty, and the weights as the pass left them.
Results forward_layers(const Call& c) {
  const LoadedLayers& layers = layers_with_weights(c);
  AssignmentBatch together;
  const ForwardPass pass = LayersModel::State::of(layers.model).forward(c.tensors("inputs"), c.flag("training"));
  Tensors results = pass.outputs;
  results.push_back(penalty_of(layers, pass));
  for (const ModelWeight& weight : layers.weights) results.push_back(weight.variable.value());
  together.commit_uncomputed();
  return results;
}

constexpr Row kLayersRows[] = {
    {"ConvertLayers", "weights", "path modelJson", convert_layers},
    {"MakeLayers", "weights", "modelJson weightNames", make_layers},
    {"InferLayers", "inputs weights", "layers",
     [](const Call& c) -> Results { return layers_with_weights(c).infer(c.tensors("inputs")); }},
    {"ForwardLayers", "inputs weights", "layers training", forward_layers},
    {"ResetLayers", "", "layers",
     [](const Call& c) {
       c.object<LoadedLayers>("layers").model.reset_states();
       return Results();
     }},
};

}  // namespace

Rows layers_services() { return kLayersRows; }

}  // namespace weft::capi
