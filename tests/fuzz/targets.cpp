// One libFuzzer program for all readers. WEFT_FUZZ_TARGET names one. `weft::Error` is the only right way to fail.
#include <sys/time.h>

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <map>

#include "graph_model/format/message.h"
#include "graph_model/format/tensor_bundle.h"
#include "io/checksum.h"
#include "support/samples.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

std::string write_input(const std::filesystem::path& name, std::string_view bytes) {
  if (name.has_parent_path()) std::filesystem::create_directories(name.parent_path());
  std::ofstream(name, std::ios::binary) << bytes;
  return name;
}

std::shared_ptr<Model> model_from(const Json& sample) {
  io::ModelArtifacts artifacts{.topology = sample["modelTopology"], .signature = sample["signature"]};
  for (const Json& weight : sample.at("weights").items()) {
    artifacts.weights.push_back(
        {weight.get_string("name"),
         io::tensor_from_json(weight["values"], parse_dtype(weight.get_string("dtype")), "weight")});
  }
  if (artifacts.topology.contains("node")) return std::make_shared<GraphModel>(std::move(artifacts));
  return std::make_shared<LayersModel>(load_layers_model(std::move(artifacts)));
}

/// A valid model may ask for any amount of work, so a long run is a fault only if it cannot be cancelled.
void run_model(const Model& model) {
  static std::atomic<bool> out_of_time;
  std::signal(SIGVTALRM, [](int) { out_of_time = true; });
  const itimerval timer{.it_value = {.tv_usec = 250'000}};
  setitimer(ITIMER_VIRTUAL, &timer, nullptr);
  out_of_time = false;
  const CancelScope scope(out_of_time);

  Tensors inputs;
  for (const TensorInfo& input : model.inputs()) {
    Shape shape = input.shape.value_or(Shape{2, 3});
    for (std::int64_t& size : shape) size = size < 0 ? 2 : size;
    inputs.push_back(input.dtype == DType::String ? broadcast_to(tensor({std::string("a b")}, {}), shape)
                                                  : ones(shape, input.dtype));
  }
  evaluate(model.predict(inputs));
}

void fuzz_model_json(std::string_view bytes) {
  const Json sample = Json::parse(bytes);
  if (sample.contains("weights")) {
    model_from(sample)->overview();
  } else if (sample.dump().find("://") == std::string::npos) {  // Not even a broken guard may reach the network.
    write_input("model/weights.bin", std::string(4096, '\0'));
    load_model(write_input("model/model.json", bytes))->overview();
  }
}

/// Makes the checksums of a checkpoint's index right, as whoever crafts one would.
std::string with_checksums(std::string index) {
  constexpr std::size_t kFooterBytes = 48, kTrailerBytes = 5;
  if (index.size() < kFooterBytes) return index;
  const auto seal = [&](std::uint64_t start, std::uint64_t size) {
    if (start > index.size() || size > index.size() || start + size + kTrailerBytes > index.size()) return;
    const std::uint32_t checksum = io::masked_crc32c({&index[start], size + 1});
    index.replace(start + size + 1, sizeof checksum, reinterpret_cast<const char*>(&checksum), sizeof checksum);
  };
  std::string_view footer = std::string_view(index).substr(index.size() - kFooterBytes);
  std::uint64_t handles[4] = {};
  for (std::uint64_t& number : handles) number = tf::take_varint(footer);
  seal(0, handles[0] - kTrailerBytes);
  seal(handles[0], handles[1]);
  seal(handles[2], handles[3]);
  return index;
}

void fuzz_saved_model(std::string_view bytes) {
  std::vector<std::string_view> files = files_of_sample(bytes);
  files.resize(3);
  write_input("saved/saved_model.pb", files[0]);
  write_input("saved/variables/variables.index", with_checksums(std::string(files[1])));
  write_input("saved/variables/variables.data-00000-of-00001", files[2]);
  write_input("saved/assets/words.txt", "cat\r\n7\tdog\n\n");
  const std::vector<MetaGraphInfo> graphs = saved_model_meta_graphs("saved");
  if (graphs[0].signatures.empty()) return;
  const std::string& signature = graphs[0].signatures[bytes.size() % graphs[0].signatures.size()].name;
  run_model(load_saved_model("saved", {.tags = graphs[0].tags, .signature = signature}));
}

void fuzz_onnx(std::string_view bytes) {
  if (bytes.find("://") != std::string_view::npos) return;  // Not even a broken guard may reach the network.
  write_input("onnx/w.bin", std::string(4096, '\0'));
  run_model(*load_model(write_input("onnx/model.onnx", bytes)));
}

void fuzz_weights(std::string_view bytes) {
  const std::vector<std::string_view> files = files_of_sample(bytes);
  io::decode_weights(Json::parse(files[0]), files.back());
}

/// An archive's checksums stop most changes, so a sample may also be the two files of an unpacked one.
void fuzz_keras_file(std::string_view bytes) {
  const std::vector<std::string_view> files = files_of_sample(bytes);
  if (files.size() > 1) {
    write_input("unpacked/metadata.json", R"({"keras_version": "3.4.1"})");
    write_input("unpacked/config.json", files[0]);
    write_input("unpacked/model.weights.h5", files[1]);
  }
  load_layers_model(files.size() > 1 ? "unpacked" : write_input("model.keras", bytes));
}

void fuzz_csv(std::string_view bytes) {
  const std::string path = write_input("table.csv", bytes);
  data::CsvOptions options{.has_header = bytes.size() % 4 != 0, .missing_value = 0};
  const std::vector<std::string> columns = data::csv_columns(path, options);
  if (bytes.size() % 3 == 0 && !columns.empty()) {
    options.labels = {columns.back()};
    options.classes = data::csv_classes(path, options);
  } else if (bytes.size() % 3 == 1) {
    data::csv_text_columns(path, options);
    data::csv_rows(path, options).to_vector();
  }
  data::csv(path, options).to_vector();
}

const std::map<std::string, void (*)(std::string_view)> kTargets = {
    {"model_json", fuzz_model_json},
    {"run", [](std::string_view bytes) { run_model(*model_from(Json::parse(bytes))); }},
    {"graph_def", [](std::string_view bytes) { run_model(load_graph_model(write_input("graph.pb", bytes))); }},
    {"saved_model", fuzz_saved_model},
    {"onnx", fuzz_onnx},
    {"weights", fuzz_weights},
    {"tflite", [](std::string_view bytes) { run_model(*load_model(write_input("model.tflite", bytes))); }},
    {"npy", [](std::string_view bytes) { io::decode_npy(bytes); }},
    {"keras_file", fuzz_keras_file},
    {"csv", fuzz_csv},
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
