#include "io/loopback_server.h"
#include "onnx/model_builder.h"
#include "weft/autodiff.h"
#include "weft/ops.h"

namespace weft::test {
namespace {

OnnxGraph dense_graph(std::string_view weight) {
  return OnnxGraph()
      .input("x", DType::Float32, "batch 128")
      .weight(weight)
      .node("MatMul", "x w", "h")
      .node("Relu", "h", "y")
      .output("y", DType::Float32, "batch 96");
}

const Tensor& dense_weights() {
  static const Tensor weights = random_tensor({128, 96}, 1);
  return weights;
}

void expect_dense_result(const Model& model) {
  const Tensor x = random_tensor({3, 128}, 2);
  EXPECT_TRUE(is_close(model.predict({x})[0], relu(matmul(x, dense_weights()))));
}

std::string external_weight(const std::string& location, const std::string& offset = "16") {
  const auto entry = [](const char* key, const std::string& value) {
    return proto_field(13, proto_field(1, key) + proto_field(2, value));
  };
  return proto_field(8, "w") + proto_field(2, 1) + proto_field(1, 128) + proto_field(1, 96) + proto_field(14, 1) +
         entry("location", location) + entry("offset", offset);
}

std::string external_bytes() {
  return std::string(16, 'x') + std::string(reinterpret_cast<const char*>(dense_weights().data().data()), 128 * 96 * 4);
}

TEST(OnnxReader, LoadsFromAFileAFolderAndMemory) {
  const TempDir dir;
  const std::string bytes = dense_graph(onnx_tensor("w", dense_weights())).bytes();
  const std::string path = dir.write("model.onnx", bytes);
  expect_dense_result(*load_model(path));
  expect_dense_result(*load_model(path, {.map_files = true}));
  expect_dense_result(*load_model(dir.path().string()));
  expect_dense_result(*load_onnx_model(dir.write("other.bin", bytes)));
  expect_dense_result(*onnx_model_from_bytes(bytes));
}

TEST(OnnxReader, DescribesTheModelAndChecksItsInputs) {
  const auto model = dense_graph(onnx_tensor("w", dense_weights())).model();
  EXPECT_EQ(model->inputs().at(0).shape, (Shape{-1, 128}));
  EXPECT_EQ(model->outputs().at(0).name, "y");
  EXPECT_EQ(model->overview().parameters, 128 * 96);
  EXPECT_TRUE(throws([&] { model->predict({zeros({2, 5})}); }, "input 'x' takes shape [batch,128], and got [2,5]"));
  EXPECT_TRUE(throws([&] { model->predict({zeros({2, 128}, DType::Int32)}); }, "takes float32, and got int32"));
  EXPECT_TRUE(throws([&] { model->execute({}); }, "inputs that are missing: x"));
  EXPECT_TRUE(throws([&] { model->execute({{"z", 1.0F}}); }, "Its inputs are: x"));
  EXPECT_TRUE(are(model->execute({{"h", literal("[-1.0, 2]")}}), "[0.0, 2]"));
}

TEST(OnnxReader, GradientsGoThroughAModel) {
  const auto model = OnnxGraph()
                         .input("x")
                         .weight("w", random_tensor({4, 3}, 1))
                         .node("Gemm", "x w", "h")
                         .node("Softmax", "h", "y")
                         .output("y")
                         .model();
  expect_gradients([&](Inputs in) { return model->predict(in)[0]; }, {random_tensor({2, 4}, 2)});
}

TEST(OnnxReader, ReadsExternalData) {
  const TempDir dir;
  const std::string data = external_bytes(), bytes = dense_graph(external_weight("sub/w.bin")).bytes();
  dir.write("sub/w.bin", data);
  expect_dense_result(*load_model(dir.write("model.onnx", bytes)));
  expect_dense_result(*load_model(dir / "model.onnx", {.map_files = true}));
  expect_dense_result(*onnx_model_from_bytes(bytes, {{"sub/w.bin", data}}));
  EXPECT_TRUE(throws([&] { onnx_model_from_bytes(bytes); }, "'sub/w.bin', which was not given"));
}

TEST(OnnxReader, DownloadsAModelWithItsExternalData) {
  const LoopbackServer server([](const HttpRequest& request) {
    if (request.target == "/m/w.bin?v=1") return http_answer(200, external_bytes());
    return http_answer(200,
                       dense_graph(external_weight(request.target == "/m/a.onnx?v=1" ? "w.bin" : "../w.bin")).bytes());
  });
  expect_dense_result(*load_model(server.url("/m/a.onnx?v=1")));
  EXPECT_TRUE(throws([&] { load_model(server.url("/m/b.onnx")); }, "outside the model's folder"));
  EXPECT_EQ(server.requests().size(), 3);
}

TEST(OnnxReader, ReadsSparseWeightsAndLargeConstants) {
  const std::string sparse = proto_field(1, onnx_tensor("w", literal("[5.0, 6]"))) +
                             proto_field(2, onnx_tensor("", literal("int64 [0, 3]"))) + proto_field(3, 2) +
                             proto_field(3, 2);
  const auto model =
      OnnxGraph()
          .node("Constant", "", "y", "", proto_field(5, proto_field(1, "sparse_value") + proto_field(22, sparse)))
          .output("y")
          .model();
  EXPECT_TRUE(are(model->predict({}), "[[5.0, 0], [0, 6]]"));

  const TempDir dir;
  const std::string bytes =
      OnnxGraph().node("Constant", "", "y", "", onnx_attribute("value", dense_weights())).output("y").bytes();
  EXPECT_TRUE(is_close(load_model(dir.write("m.onnx", bytes))->predict({})[0], dense_weights(), 0));
}

TEST(OnnxReader, ExternalDataStaysInsideTheFolder) {
  const TempDir dir;
  const std::string outside = dir.write("w.bin", external_bytes());
  dir.write("in/short.bin", "abc");
  dir.write("in/pointer.bin", "version https://git-lfs.github.com/spec/v1\n");
  std::filesystem::create_symlink(outside, dir / "in/link.bin");
  const auto refuses = [&](const std::string& location, std::string_view text, const std::string& offset = "16") {
    return throws(
        [&] { load_model(dir.write("in/model.onnx", dense_graph(external_weight(location, offset)).bytes())); }, text);
  };
  for (const std::string& location : {std::string("../w.bin"), outside, std::string("link.bin")}) {
    EXPECT_TRUE(refuses(location, "outside the model's folder")) << location;
  }
  EXPECT_TRUE(refuses("missing.bin", "is missing"));
  EXPECT_TRUE(refuses("short.bin", "truncated"));
  EXPECT_TRUE(refuses("short.bin", "truncated", "18446744073709551615"));
  EXPECT_TRUE(refuses("short.bin", "the offset of its external data is '-1'", "-1"));
  EXPECT_TRUE(refuses("pointer.bin", "Git LFS pointer"));
}

TEST(OnnxReader, NamesWhatIsWrongWithAFile) {
  const TempDir dir;
  const std::string bytes = dense_graph(onnx_tensor("w", dense_weights())).bytes();
  const std::pair<std::string, std::string> cases[] = {
      {"", "the file is empty"},
      {bytes.substr(0, bytes.size() / 2), "truncated"},
      {bytes.substr(0, 8), "truncated"},
      {"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"},
      {"<!DOCTYPE html><html>", "web page"},
      {dense_graph(onnx_tensor("w", zeros({5}), 1, {128, 96})).bytes(), "tensor 'w': it has 20 bytes"},
      {OnnxGraph().node("Relu", "a", "y").bytes(), "reads 'a', which nothing makes"},
      {OnnxGraph().input("y").node("Relu", "y", "y").bytes(), "makes 'y' twice"},
  };
  for (const auto& bad : cases) {
    EXPECT_TRUE(throws([&] { load_model(dir.write("bad.onnx", bad.first)); }, bad.second));
    EXPECT_TRUE(throws([&] { load_model(dir / "bad.onnx"); }, "bad.onnx: "));
    EXPECT_TRUE(throws([&] { onnx_model_from_bytes(bad.first); }, bad.second));
  }
  const auto cycle = OnnxGraph().node("Relu", "b", "a").node("Relu", "a", "b").output("b").model();
  EXPECT_TRUE(throws([&] { cycle->predict({}); }, "cycle"));
}

TEST(OnnxReader, ListsAllThatIsUnsupportedAtOnce) {
  const TempDir dir;
  OnnxGraph graph;
  graph.input("x").node("Frobnicate", "x", "a").node("my.Op", "a", "b").node("Relu", "b", "c", "speed=3");
  graph.node("Pad", "c c", "d", "mode=odd")
      .node("Cast", "d", "e", "to=17")
      .node("Mish", "e", "f")
      .node("Concat", "f", "y")
      .output("y");
  const std::string path = dir.write("model.onnx", graph.bytes(13));
  const std::vector<std::string> expected = {"Cast: attribute 'to' names the unsupported type float8e4m3fn",
                                             "Concat: attribute 'axis' is missing",
                                             "Frobnicate",
                                             "Mish in opset 13",
                                             "Pad: attribute 'mode' has the unsupported value 'odd'",
                                             "Relu: attribute 'speed' is not supported",
                                             "my.Op"};
  EXPECT_EQ(inspect_model(path).unsupported, expected);
  for (const std::string& line : expected) EXPECT_TRUE(throws([&] { load_model(path); }, line));
  EXPECT_TRUE(throws([] { OnnxGraph().input("x").node("Relu", "x", "y").model(99); }, "opset 99"));
}

TEST(OnnxReader, ReadsEachFormOfTensor) {
  const auto value_of = [](const std::string& proto) { return OnnxGraph().weight(proto).model()->execute({}, {"w"}); };
  const auto listed = [](int type, int field, std::initializer_list<std::int64_t> values) {
    std::string proto = proto_field(8, "w") + proto_field(2, type) + proto_field(1, 2);
    for (const std::int64_t value : values) proto += proto_field(field, value);
    return proto;
  };
  EXPECT_TRUE(are(value_of(listed(7, 7, {-3, std::int64_t{1} << 40})), "int64 [-3, 1099511627776]"));
  EXPECT_TRUE(are(value_of(listed(3, 5, {-3, 4})), "int8 [-3, 4]"));
  EXPECT_TRUE(are(value_of(listed(9, 5, {0, 7})), "[false, true]"));
  EXPECT_TRUE(are(value_of(listed(10, 5, {0x3C00, 0xC000})), "[1.0, -2]"));
  EXPECT_TRUE(are(value_of(listed(16, 5, {0x3F80, 0xC000})), "[1.0, -2]"));
  EXPECT_TRUE(are(value_of(onnx_tensor("w", literal("uint8 [241, 8]"), 22, {3})), "int8 [1, -1, -8]"));
  EXPECT_TRUE(are(value_of(onnx_tensor("w", literal("uint8 [228]"), 25, {4})), "uint8 [0, 1, 2, 3]"));
  EXPECT_TRUE(are(value_of(onnx_tensor("w", literal("['a', 'bc']"))), "['a', 'bc']"));
  EXPECT_TRUE(throws([&] { value_of(listed(7, 7, {1})); }, "needs 2 values, and it has 1"));
}

TEST(OnnxReader, Float16IsComputedAsFloat32AndGivenBack) {
  const auto model = OnnxGraph().input("x", DType::Float16).node("Mul", "x x", "y").output("y", DType::Float16).model();
  EXPECT_TRUE(are(model->predict({literal("float16 [1.5, 300]")}), "float16 [2.25, inf]"));
  EXPECT_TRUE(are(model->predict({literal("[1.5]")}), "float16 [2.25]"));
}

TEST(OnnxReader, AWeightThatIsAlsoAnInputMayBeReplaced) {
  const auto model = OnnxGraph().input("x").input("b").weight("b", 2.0F).node("Add", "x b", "y").output("y").model();
  EXPECT_EQ(model->inputs().size(), 1);
  EXPECT_TRUE(are(model->predict({1.0F}), "3.0"));
  EXPECT_TRUE(are(model->execute({{"x", 1.0F}, {"b", 5.0F}}), "6.0"));
}

TEST(OnnxReader, KeepsToTheLimits) {
  const KeepSettings keep;
  set_limits({.nesting = 20, .model_nodes = 1000, .tensor_bytes = 1000});
  EXPECT_TRUE(throws([] { dense_graph(external_weight("w.bin")).model(); }, "tensor_bytes"));
  OnnxGraph nested;
  for (int depth = 0; depth < 30; ++depth)
    nested = OnnxGraph().node("If", "_", "y", "", onnx_attribute("then_branch", nested));
  EXPECT_TRUE(throws([&] { nested.model(); }, "limits().nesting"));

  OnnxGraph endless = OnnxGraph().input("x").node("f.F0", "x", "y"), doubling = endless;
  endless.function("f.F0", "x", "y", "", doubling);
  EXPECT_TRUE(throws([&] { endless.model(); }, "limits().nesting"));
  for (int level = 0; level < 15; ++level) {
    const std::string next = "f.F" + std::to_string(level + 1);
    doubling.function("f.F" + std::to_string(level), "x", "y", "",
                      OnnxGraph().node(next, "x", "a").node(next, "a", "y"));
  }
  EXPECT_TRUE(throws([&] { doubling.model(); }, "limits().model_nodes"));

  OnnxGraph wordy;
  wordy.function("f.F", "x", "", "", OnnxGraph().node("Relu", "x", std::string(100'000, 'y')));
  for (int call = 0; call < 20; ++call) wordy.node("f.F", "", "");
  EXPECT_TRUE(throws([&] { wordy.model(); }, "limits().model_nodes"));
}

}  // namespace
}  // namespace weft::test
