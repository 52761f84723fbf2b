// Graph models, SavedModels, and the bytes of any model's weights.
#include "capi/call.h"
#include "capi/objects.h"
#include "capi/services/artifacts.h"
#include "io/weights.h"
#include "ops/index_check.h"
#include "weft/graph_model.h"
#include "weft/json.h"

namespace weft::capi {
namespace {

struct LoadedGraph : Object {
  explicit LoadedGraph(GraphModel loaded) : model(std::move(loaded)) {}
  GraphModel model;
};

Results make_graph(const Call& c) {
  return ObjectPtr(std::make_shared<LoadedGraph>(GraphModel(artifacts_with_weights(c))));
}

Results make_graph_function(const Call& c) {
  const auto body = [model = c.object<LoadedGraph>("graph").model, names = strings_in(c.json("inputNames")),
                     outputs = strings_in(c.json("outputNames"))](const Tensors& inputs) {
    if (inputs.size() != names.size()) fail("the model takes {} inputs, got {}", names.size(), inputs.size());
    NamedTensors named;
    for (std::size_t i = 0; i < names.size(); ++i) named.push_back({names[i], inputs[i]});
    // Within the plan, positions that the graph only widens to int64 never leave int32.
    Tensors results = model.execute(named, outputs);
    for (Tensor& result : results) result = narrow(Check{"an output of the model"}, result);
    return results;
  };
  return ObjectPtr(std::make_shared<Function>(body));
}

Results open_saved_model(const Call& c) {
  const SavedModelOptions options{.tags = strings_in(c.json("tags")), .signature = c.text("signature")};
  return ObjectPtr(std::make_shared<LoadedGraph>(load_saved_model(c.text("path"), options)));
}

DType tfjs_dtype(DType dtype) { return is_integer(dtype) ? DType::Int32 : is_floating(dtype) ? DType::Float32 : dtype; }

Json signature_tensors_json(const std::vector<SignatureTensor>& tensors) {
  Json described = Json::object();
  for (const SignatureTensor& entry : tensors) {
    described.set(entry.info.name, Json::object({{"name", entry.node},
                                                 {"dtype", to_string(tfjs_dtype(entry.info.dtype))},
                                                 {"tfDtype", entry.tensorflow_dtype},
                                                 {"shape", Json::ints(entry.info.shape.value_or(Shape()))}}));
  }
  return described;
}

Results list_meta_graphs(const Call& c) {
  Json graphs = Json::array();
  for (const MetaGraphInfo& graph : saved_model_meta_graphs(c.text("path"))) {
    Json signatures = Json::object();
    for (const SignatureInfo& signature : graph.signatures) {
      signatures.set(signature.name, Json::object({{"inputs", signature_tensors_json(signature.inputs)},
                                                   {"outputs", signature_tensors_json(signature.outputs)}}));
    }
    graphs.push_back(Json::object({{"tags", Json::strings(graph.tags)}, {"signatureDefs", std::move(signatures)}}));
  }
  return json_tensor(graphs);
}

Results decode_weight_data(const Call& c) {
  return narrowed_values_of(io::decode_weights(c.json("specs"), c.bytes("data")));
}

Results encode_weight_data(const Call& c) {
  return bytes_tensor(io::encode_as_specified(io::parse_specs(c.json("specs"), "weight specs"), c.tensors("weights")));
}

constexpr Row kGraphRows[] = {
    {"DecodeWeights", "", "specs data", decode_weight_data},
    {"EncodeWeights", "weights", "specs", encode_weight_data},
    {"MakeGraph", "weights", "modelJson weightNames", make_graph},
    {"MakeGraphFunction", "", "graph inputNames outputNames", make_graph_function},
    {"OpenSavedModel", "", "path tags signature", open_saved_model},
    {"ListMetaGraphs", "", "path", list_meta_graphs},
};

}  // namespace

Rows graph_services() { return kGraphRows; }

}  // namespace weft::capi
