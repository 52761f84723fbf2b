// ONNX and TFLite models, for `weft/onnx`.
#include "capi/call.h"
#include "onnx/onnx_model.h"
#include "tflite/tflite_model.h"
#include "weft/json.h"

namespace weft::capi {
namespace {

struct LoadedOnnx : Object {
  explicit LoadedOnnx(std::shared_ptr<const runner::DataflowModel> loaded) : model(std::move(loaded)) {}
  std::shared_ptr<const runner::DataflowModel> model;
};

std::string_view file_in(const Tensor& bytes) {
  const std::span<const std::uint8_t> data = bytes.data<std::uint8_t>();
  return {reinterpret_cast<const char*>(data.data()), data.size()};
}

/// As ONNX Runtime's `ValueMetadata`, in which a size that varies is its name, and an unknown rank has no sizes.
Json ports_json(const std::vector<runner::Port>& ports) {
  Json list = Json::array();
  for (const auto& [info, value, size_names] : ports) {
    Json shape = Json::array();
    for (std::size_t axis = 0; const std::int64_t size : info.shape.value_or(Shape())) {
      shape.push_back(size >= 0 ? Json(size) : Json(axis < size_names.size() ? size_names[axis] : ""));
      ++axis;
    }
    list.push_back(Json::object(
        {{"name", info.name}, {"isTensor", true}, {"type", to_string(info.dtype)}, {"shape", std::move(shape)}}));
  }
  return list;
}

std::shared_ptr<runner::DataflowModel> read_onnx_or_tflite(const Call& c) {
  if (c.has("path")) {
    const std::string path(c.text("path"));
    return tflite::is_model_url(path) ? tflite::read_model(path, {}) : onnx::read_model(path, {});
  }
  const std::string_view bytes = file_in(c["bytes"]);
  if (tflite::is_model(bytes)) return tflite::model_from_bytes(bytes);
  const std::span<const std::string> names = c["externalNames"].data<std::string>();
  const Tensors files = c.tensors("externalData");
  c.check()(names.size() == files.size(), "there are {} names for {} files", names.size(), files.size());
  OnnxExternalData external;
  for (std::size_t i = 0; i < names.size(); ++i) external.emplace(names[i], file_in(files[i]));
  return onnx::model_from_bytes(bytes, external);
}

Results open_onnx(const Call& c) {
  const auto model = read_onnx_or_tflite(c);
  model->require_runnable();
  const runner::ModelDefinition& definition = model->definition();
  return {std::make_shared<LoadedOnnx>(model),
          {json_tensor(
              Json::object({{"inputs", ports_json(definition.inputs)}, {"outputs", ports_json(definition.outputs)}}))}};
}

Results run_onnx(const Call& c) {
  const runner::DataflowModel& model = *c.object<LoadedOnnx>("model").model;
  const std::vector<runner::Port>& ports = model.definition().inputs;
  const Tensors inputs = c.tensors("inputs");
  c.check()(inputs.size() == ports.size(), "the model takes {} inputs, got {}", ports.size(), inputs.size());
  NamedTensors named;
  for (std::size_t i = 0; i < ports.size(); ++i) named.push_back({ports[i].info.name, inputs[i]});
  Results results = model.execute(named, c["outputNames"].to_vector<std::string>());
  results.keeps_types = true;
  return results;
}

constexpr Row kOnnxRows[] = {
    {"OpenOnnx", "bytes externalNames externalData", "path", open_onnx},
    {"RunOnnx", "inputs outputNames", "model", run_onnx},
};

}  // namespace

Rows onnx_services() { return kOnnxRows; }

}  // namespace weft::capi
