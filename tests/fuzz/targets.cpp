// One libFuzzer program for all readers. WEFT_FUZZ_TARGET names one. `weft::Error` is the only right way to fail.
#include <cstdlib>
#include <fstream>
#include <map>

#include "support/samples.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

std::string write_input(const std::string& name, std::string_view bytes) {
  std::ofstream(name, std::ios::binary) << bytes;
  return name;
}

std::string_view take_part(std::string_view& bytes) {
  const std::string_view part = bytes.substr(0, bytes.find(kSampleDivider));
  bytes.remove_prefix(std::min(bytes.size(), part.size() + kSampleDivider.size()));
  return part;
}

std::shared_ptr<Model> model_from(std::string_view bytes) {
  const Json sample = Json::parse(bytes);
  io::ModelArtifacts artifacts{.topology = sample["modelTopology"], .signature = sample["signature"]};
  for (const Json& weight : sample.at("weights").items()) {
    artifacts.weights.push_back(
        {weight.get_string("name"),
         io::tensor_from_json(weight["values"], parse_dtype(weight.get_string("dtype")), "weight")});
  }
  if (artifacts.topology.contains("node")) return std::make_shared<GraphModel>(std::move(artifacts));
  return std::make_shared<LayersModel>(load_layers_model(std::move(artifacts)));
}

void run_model(const Model& model) {
  Tensors inputs;
  for (const TensorInfo& input : model.inputs()) {
    Shape shape = input.shape.value_or(Shape{2, 3});
    for (std::int64_t& size : shape) size = size < 0 ? 2 : size;
    inputs.push_back(input.dtype == DType::String ? broadcast_to(tensor({std::string("a b")}, {}), shape)
                                                  : ones(shape, input.dtype));
  }
  evaluate(model.predict(inputs));
}

const std::map<std::string, void (*)(std::string_view)> kTargets = {
    {"model_json", [](std::string_view bytes) { model_from(bytes)->overview(); }},
    {"run", [](std::string_view bytes) { run_model(*model_from(bytes)); }},
    {"graph_def", [](std::string_view bytes) { run_model(load_graph_model(write_input("graph.pb", bytes))); }},
    {"saved_model",
     [](std::string_view bytes) {
       std::filesystem::create_directories("saved/variables");
       for (const char* name :
            {"saved_model.pb", "variables/variables.index", "variables/variables.data-00000-of-00001"}) {
         write_input(std::string("saved/") + name, take_part(bytes));
       }
       run_model(load_saved_model("saved"));
     }},
    {"weights",
     [](std::string_view bytes) {
       const Json specs = Json::parse(take_part(bytes));
       io::decode_weights(specs, bytes);
     }},
    {"npy", [](std::string_view bytes) { io::decode_npy(bytes); }},
    {"keras_file", [](std::string_view bytes) { load_layers_model(write_input("model.keras", bytes)); }},
    {"csv",
     [](std::string_view bytes) { data::csv(write_input("table.csv", bytes), {.missing_value = 0}).to_vector(); }},
    {"idx", [](std::string_view bytes) { data::idx(write_input("idx", bytes)).take(100).to_vector(); }},
};

}  // namespace
}  // namespace weft::test

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const auto target = [] {
    weft::set_flags({.threads = 1});
    weft::set_limits({.file_bytes = 1 << 22, .model_nodes = 500, .tensor_bytes = 1 << 18, .loop_iterations = 100});
    const char* name = std::getenv("WEFT_FUZZ_TARGET");
    return weft::test::kTargets.at(name != nullptr ? name : "run");
  }();
  try {
    target({reinterpret_cast<const char*>(data), size});
  } catch (const weft::Error&) {
  }
  return 0;
}
