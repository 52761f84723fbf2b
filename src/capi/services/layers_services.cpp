// Layers models that TF.js cannot read: as ones that it can or, failing that, as a native function of their weights.
#include "autodiff/tape.h"
#include "capi/call.h"
#include "capi/objects.h"
#include "capi/services/artifacts.h"
#include "layers/model_state.h"
#include "weft/ops/creation.h"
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

/// A forward pass, kept until its gradient is asked for.
struct Pullback : Object {
  autodiff::Tape tape;
  int result = -1;
  Tensors sources;
  /// -1 for a source that is not differentiable.
  std::vector<int> positions;
  std::shared_ptr<Tensors> output_gradients = std::make_shared<Tensors>();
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
  if (c.has("weightData")) artifacts.weights = io::decode_weights(model_json["weightSpecs"], c.bytes("weightData"));
  return artifacts;
}

/// Gives a description and the weights' bytes. The description has an "interface" if TF.js cannot run the topology.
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
  io::EncodedWeights encoded = io::encode_weights(converted.weights);
  description.set("modelTopology", std::move(converted.topology)).set("weightSpecs", std::move(encoded.specs));
  return Tensors{json_tensor(description), bytes_tensor(std::move(encoded.data))};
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
    const Variable& variable = layers.weights[i].variable;
    if (&Node::of(variable.value()) != &Node::of(values[i])) variable.assign(values[i]);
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

/// Gives a pullback, the outputs, the regularizers' penalty, and the weights as the pass left them.
Results forward_layers(const Call& c) {
  const LoadedLayers& layers = layers_with_weights(c);
  const Tensors inputs = c.tensors("inputs");
  const auto pullback = std::make_shared<Pullback>();
  pullback->sources = inputs;
  for (const ModelWeight& weight : layers.weights) pullback->sources.push_back(weight.variable.value());

  autodiff::Recorder recorder(pullback->tape);
  for (const Tensor& source : pullback->sources) {
    pullback->positions.push_back(autodiff::is_differentiable(source.dtype()) ? recorder.watch(source) : -1);
  }
  const ForwardPass pass = LayersModel::State::of(layers.model).forward(inputs, c.flag("training"));
  Tensors results = pass.outputs;
  results.push_back(penalty_of(layers, pass));

  // The tape runs back from one tensor, so this one stands for all the results.
  const Tensor joint = 0.0F;
  recorder.add_custom(results, joint, [gradients = pullback->output_gradients](const Tensor&) { return *gradients; });
  pullback->result = recorder.find(joint);
  for (const ModelWeight& weight : layers.weights) results.push_back(weight.variable.value());
  return {pullback, std::move(results)};
}

/// Gives the gradients of the inputs, and then of the weights.
Results backward_layers(const Call& c) {
  const auto& pullback = c.object<Pullback>("pullback");
  *pullback.output_gradients = c.tensors("gradients");
  std::vector<int> watched = pullback.positions;
  std::erase(watched, -1);
  const Tensors found =
      pullback.result < 0 ? Tensors(watched.size()) : autodiff::backward(pullback.tape, pullback.result, 1.0F, watched);
  Tensors gradients;
  auto next = found.begin();
  for (std::size_t i = 0; i < pullback.sources.size(); ++i) {
    const Tensor gradient = pullback.positions[i] < 0 ? Tensor() : *next++;
    gradients.push_back(gradient.defined() ? gradient : zeros(pullback.sources[i].shape()));
  }
  return gradients;
}

constexpr Row kLayersRows[] = {
    {"ConvertLayers", "", "path modelJson weightData", convert_layers},
    {"MakeLayers", "weights", "modelJson weightNames", make_layers},
    {"InferLayers", "inputs weights", "layers",
     [](const Call& c) -> Results { return layers_with_weights(c).infer(c.tensors("inputs")); }},
    {"ForwardLayers", "inputs weights", "layers training", forward_layers},
    {"BackwardLayers", "gradients", "pullback", backward_layers},
    {"ResetLayers", "", "layers",
     [](const Call& c) {
       c.object<LoadedLayers>("layers").model.reset_states();
       return Results();
     }},
};

}  // namespace

Rows layers_services() { return kLayersRows; }

}  // namespace weft::capi
