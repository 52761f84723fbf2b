// The layers of a model that TF.js holds, where TF.js lacks them or would give other numbers than Keras.
#include "capi/services/artifacts.h"
#include "capi/services/hosted_objects.h"
#include "layers/format/keras_file.h"
#include "layers/hosted/hosted_call.h"
#include "weft/ops/math.h"

namespace weft::capi {
namespace {

HostedLayers& hosted_model(const Call& c) { return c.object<HostedLayers>("model"); }
const Layer& hosted_layer(const Call& c) { return hosted_model(c).layer(c.size("layer")); }

/// Gives the model and its description, which is null if TF.js can load the model itself.
Results open_layers(const Call& c) {
  const auto model = std::make_shared<HostedLayers>(c.json("topology"), c.json("specs"));
  return {model, {json_tensor(model->describe())}};
}

Results store_layers(const Call& c) {
  const layer_impl::HostedModel model(c.json("topology"), c.json("specs"));
  return json_tensor(model.stored_topology(c.json("description"), c.flag("meetsConstraints")));
}

Results infer_output_types(const Call& c) {
  std::vector<TensorType> inputs;
  const Json given = c.json("types");
  for (const Json& type : given.items())
    inputs.push_back({type.get_ints("shape"), parse_dtype(type.get_string("dtype"))});
  return json_tensor(
      layer_impl::types_json(layer_impl::hosted_output_types(hosted_layer(c), c.json("arguments"), inputs)));
}

Results take_weights(const Call& c) {
  Tensors values;
  for (const std::int64_t id : c.ints("ids")) values.push_back(hosted_model(c).take_weight(id));
  return values;
}

Results match_file_weights(const Call& c) {
  return json_tensor(Json::ints(hosted_model(c).match(weights_with_names(c), c.flag("strict"))));
}

/// Gives the layout, and then the tensors that it describes.
Results call_layer(const Call& c) {
  const Layer& layer = hosted_layer(c);
  if (layer.trainable() == c.flag("frozen")) layer.set_trainable(!c.flag("frozen"));
  LayerCall call{.inputs = c.tensors("inputs"), .training = c.flag("training"), .wants_losses = c.flag("wantsLosses")};
  call.masks = optional_tensors(c, "masks", call.inputs.size());
  const std::vector<std::string> dtypes = strings_in(c.json("dtypes"));
  for (std::size_t i = 0; i < std::min(dtypes.size(), call.inputs.size()); ++i) {
    call.inputs[i] = cast(call.inputs[i], parse_dtype(dtypes[i]));
  }
  auto [layout, tensors] = layer_impl::call_hosted(layer, c.json("arguments"), std::move(call), c.tensors("weights"));
  tensors.insert(tensors.begin(), json_tensor(layout));
  return std::move(tensors);
}

Results configure_layer(const Call& c) {
  if (c.has("config")) hosted_model(c).reconfigure(c.size("layer"), c.json("config"));
  if (c.has("trainable")) hosted_layer(c).set_trainable(c.flag("trainable"));
  return json_tensor(hosted_layer(c).config());
}

Results reset_layer(const Call& c) {
  const Tensors values = c.tensors("states");
  if (values.empty()) hosted_layer(c).reset_states();
  const std::vector<Variable> states = layer_impl::carried_states_of(hosted_layer(c), !values.empty());
  c.check()(values.empty() || values.size() == states.size(), "got {} of {} states", values.size(), states.size());
  for (std::size_t i = 0; i < values.size(); ++i) states[i].assign(values[i]);
  return {};
}

Results penalize_weight(const Call& c) {
  const Regularizer regularizer = layer_impl::parse_regularizer(hosted_model(c).weight(c.size("id")).regularizer);
  return regularizer.defined() ? regularizer(c["value"]) : Tensor(0.0F);
}

Results constrain_weight(const Call& c) {
  return Constraint{hosted_model(c).weight(c.size("id")).constraint}(c["value"]);
}

/// For a page, which has run the reader of Keras files itself.
Results import_keras_answer(const Call& c) {
  const std::string name = c.text("name");
  return model_as_tensors(
      layer_impl::require_keras_topology(layer_impl::read_keras_answer(c.bytes("answer"), name), name));
}

constexpr Row kLayersRows[] = {
    {"ImportKerasAnswer", "", "name answer", import_keras_answer},
    {"OpenLayers", "", "topology specs", open_layers},
    {"StoreLayers", "", "topology specs description meetsConstraints", store_layers},
    {"InferOutputTypes", "", "model layer arguments types", infer_output_types},
    {"TakeWeights", "", "model ids", take_weights},
    {"MatchWeights", "weights", "model weightNames strict", match_file_weights},
    {"CallLayer", "inputs masks weights", "model layer arguments dtypes masksAt training frozen wantsLosses",
     call_layer},
    {"ConfigureLayer", "", "model layer config trainable", configure_layer},
    {"ResetLayer", "states", "model layer", reset_layer},
    {"PenalizeWeight", "value", "model id", penalize_weight},
    {"ConstrainWeight", "value", "model id", constrain_weight},
};

}  // namespace

Tensors optional_tensors(const Call& c, const std::string& name, std::size_t count) {
  const Tensors given = c.tensors(name);
  const Ints places = c.ints(name + "At");
  c.check()(given.size() == places.size(), "there are {} places for {} {}", places.size(), given.size(), name);
  Tensors all(count);
  for (std::size_t i = 0; i < given.size(); ++i) all[c.check().axis(places[i], static_cast<int>(count))] = given[i];
  return all;
}

Rows layers_services() { return kLayersRows; }

}  // namespace weft::capi
