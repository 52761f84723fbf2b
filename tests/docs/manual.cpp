#include "docs/manual.h"

#include "io/atomic_file.h"
#include "layers/keras_writers.h"
#include "onnx/model_builder.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

const std::vector<std::string> kAnimals = {"cat", "cow", "dog", "fox", "owl"};

void save_graph(const char* folder, const char* nodes, std::vector<io::Weight> weights = {}) {
  io::save({.topology = Json::object({{"node", Json::parse(nodes)}}), .weights = std::move(weights)}, folder);
}

void write_graph_models() {
  save_graph("mobilenet", R"([
    {"name": "images", "op": "Placeholder", "attr": {"dtype": {"type": "DT_FLOAT"},
     "shape": {"shape": {"dim": [{"size": -1}, {"size": -1}, {"size": -1}, {"size": 3}]}}}},
    {"name": "axes", "op": "Const"}, {"name": "kernel", "op": "Const"},
    {"name": "colour", "op": "Mean", "input": ["images", "axes"]},
    {"name": "Logits", "op": "MatMul", "input": ["colour", "kernel"]},
    {"name": "scores", "op": "Softmax", "input": ["Logits"]}])",
             {{"axes", tensor({1, 2})}, {"kernel", random_tensor({3, 5}, 1)}});
  save_graph("segmenter", R"([
    {"name": "image", "op": "Placeholder", "attr": {"dtype": {"type": "DT_FLOAT"},
     "shape": {"shape": {"dim": [{"size": 1}, {"size": 8}, {"size": 8}, {"size": 1}]}}}},
    {"name": "mask", "op": "Sigmoid", "input": ["image"]}])");
}

void save_classifier(const Shape& sample, std::int64_t classes, const char* url) {
  const Sequential model{layers::input({.shape = sample}), layers::flatten(),
                         layers::dense({.units = classes, .activation = Activation::Softmax})};
  model.compile({.optimizer = "adam", .loss = {"categorical_crossentropy"}});
  model.save(url);
}

void write_layers_models() {
  save_classifier({8, 8, 3}, 5, "model.json");
  save_classifier({2}, 2, "flowers");
}

void write_keras_file() {
  H5Writer("weights.h5")
      .dataset("layers/dense/vars/0", {2, 2}, {1, 2, 3, 4})
      .dataset("layers/dense/vars/1", {2}, {0, 0});
  const char* config = R"({"class_name": "Sequential", "config": {"name": "flowers", "layers": [
    {"class_name": "InputLayer", "config": {"name": "sizes", "batch_shape": [null, 2]}},
    {"class_name": "Dense", "config": {"name": "dense", "units": 2, "activation": "softmax"}}]},
    "compile_config": {"optimizer": "adam", "loss": "categorical_crossentropy"}})";
  write_zip("model.keras", {{"metadata.json", R"({"keras_version": "3.4.1"})"},
                            {"config.json", config},
                            {"model.weights.h5", io::read_bytes("weights.h5")}});
}

void write_onnx_model() {
  OnnxGraph graph;
  graph.input("x", DType::Float32, "batch 4").weight("w", random_tensor({4, 3}, 1)).output("scores");
  io::write_bytes("model.onnx", graph.node("MatMul", "x w", "logits").node("Softmax", "logits", "scores").bytes());
}

void write_samples() {
  io::save_tensor(random_tensor({64, 8, 8, 3}, 2), "x.npy");
  io::save_tensor(one_hot(range(0, 64, 1, DType::Int32) % 5, 5), "y.npy");

  const Tensor picture = abs(random_tensor({12, 16, 3}, 3)) * 255;
  io::save_image(picture, "cat.jpg");
  io::save_image(picture, "me.png");
  std::string labels;
  for (const std::string& animal : kAnimals) {
    io::save_image(abs(random_tensor({12, 16, 3}, labels.size())) * 255, "photos/" + animal + "/1.png");
    labels += animal + "\n";
  }
  io::write_bytes("labels.txt", labels);

  std::string flowers = "length,width,species\n";
  for (int i = 0; i < 5; ++i) flowers += "1.4,0.2,setosa\n5.1,1.9,virginica\n";
  io::write_bytes("iris.csv", flowers);
  std::string penguins = "species,island,body_mass_g\n";
  for (int i = 0; i < 5; ++i) penguins += "Adelie,Dream,3700\nGentoo,Biscoe,5100\n";
  io::write_bytes("penguins.csv", penguins);
  io::write_bytes("rows.csv", "length,width\n1.3,0.3\n");
  io::write_bytes("houses.csv", "rooms,area,price\n3,80,250\n5,140,410\n");
}

}  // namespace

Manual::Manual() {
  std::filesystem::current_path(folder_.path());
  write_graph_models();
  write_layers_models();
  write_keras_file();
  write_onnx_model();
  write_samples();
}

Manual::~Manual() { std::filesystem::current_path(outer_folder_); }

}  // namespace weft::test
