#include <random>

#include "io/loopback_server.h"
#include "tflite/model_writer.h"
#include "weft/autodiff.h"
#include "weft/ops.h"

namespace weft::test {
namespace {

constexpr DType kFloat = DType::Float32;

/// A convolution of any batch, and then a tanh.
LiteModel small_network(const Tensor& filter, std::string_view quantization = "") {
  LiteModel model;
  const int x = model.input("x", kFloat, {-1, 4, 4, filter.dim(3)}), sums = model.variable("sums", kFloat, {}),
            y = model.variable("y", kFloat, {});
  model.node("CONV_2D", {x, model.weight(filter, quantization), model.weight(zeros({filter.dim(0)}))}, {sums},
             "1 0 1 1");
  model.node("TANH", {sums}, {y});
  model.end_subgraph({y});
  return model;
}

Tensor small_network_result(const Tensor& x, const Tensor& filter) {
  return tanh(conv2d(x, transpose(filter, {1, 2, 3, 0}), {.padding = Padding::Same}));
}

/// Doubles x, n times.
LiteModel doubling_loop(const std::string& subgraphs = "1 2") {
  LiteModel model;
  const auto state = [&] { return std::vector{model.input("n", DType::Int32, {}), model.input("x", kFloat, {2})}; };
  const auto results = [&] {
    return std::vector{model.variable("left", DType::Int32, {}), model.variable("y", kFloat, {2})};
  };
  std::vector<int> given = state(), made = results();
  model.node("WHILE", given, made, "93 " + subgraphs);
  model.end_subgraph({made[1]});
  given = state();
  const int goes_on = model.variable("goes_on", DType::Bool, {});
  model.node("GREATER", {given[0], model.weight(0)}, {goes_on});
  model.end_subgraph({goes_on});
  given = state();
  made = results();
  model.node("SUB", {given[0], model.weight(1)}, {made[0]}, "28");
  model.node("ADD", {given[1], given[1]}, {made[1]}, "11");
  model.end_subgraph(made);
  return model;
}

/// [[1, 2, 0, 0], [0, 0, 3, 4]] in float16, as compressed rows of blocks of two.
LiteModel sparse_model(std::uint8_t last_block = 1) {
  const auto dense = [](int size) { return flat_table({{1, flat(size)}}); };
  const Flat compressed = flat_table({{0, flat(1)},
                                      {2, flat(1)},
                                      {3, flat_table({{0, flat_list<int>({0, 1, 2})}})},
                                      {4, flat(3)},
                                      {5, flat_table({{0, flat_list<std::uint8_t>({0, last_block})}})}});
  const Flat sparsity = flat_table(
      {{0, flat_list<int>({0, 1, 2})}, {1, flat_list<int>({1})}, {2, flat_tables({dense(2), compressed, dense(2)})}});
  LiteModel model;
  const int stored = model.weight(literal("float16 [1, 2, 3, 4]"), "", {{0, flat_list<int>({2, 4})}, {6, sparsity}});
  const int halves = model.variable("halves", DType::Float16, {2, 4}), y = model.variable("y", kFloat, {2, 4});
  model.node("DENSIFY", {stored}, {halves});
  model.node("DEQUANTIZE", {halves}, {y});
  model.end_subgraph({y});
  return model;
}

}  // namespace

TEST(TfliteModels, TakeAnySizeThatTheirSignatureLeavesOpen) {
  const Tensor filter = random_tensor({3, 3, 3, 2}, 1);
  const std::shared_ptr<Model> model = small_network(filter).load();
  EXPECT_EQ(model->inputs()[0].shape, (Shape{-1, 4, 4, 2}));
  EXPECT_EQ(model->overview().parameters, filter.size() + 3);
  for (const int batch : {1, 5}) {
    const Tensor x = random_tensor({batch, 4, 4, 2}, 2);
    EXPECT_TRUE(is_close(model->predict({x})[0], small_network_result(x, filter)));
  }
  EXPECT_TRUE(are(model->execute({{"sums", 0.0F}}), "0.0"));
  EXPECT_TRUE(throws([&] { model->predict({zeros({1, 5, 4, 2})}); }, "input 'x' takes shape [-1,4,4,2]"));
}

TEST(TfliteModels, HaveGradientsThatPassThroughRounding) {
  const Tensor levels = round(random_tensor({3, 3, 3, 2}, 1) * 100), x = random_tensor({1, 4, 4, 2}, 2);
  const std::shared_ptr<Model> exact = small_network(levels * 0.002).load();
  expect_gradients([&](Inputs in) { return exact->predict(in)[0]; }, {x});
  const std::shared_ptr<Model> quantized = small_network(cast(levels, DType::Int8), "0.002/0").load();
  const Tensor before = quantized->predict({x})[0];
  const auto slope = [&](const Model& model) {
    return value_and_grad([&](const Tensor& in) { return model.predict({in})[0]; })(x);
  };
  EXPECT_TRUE(is_close(slope(*quantized).value, before));
  EXPECT_TRUE(is_close(slope(*quantized).grad, slope(*exact).grad, 0.02));
}

TEST(TfliteModels, NameTheirInputsAndOutputsBySignature) {
  LiteModel model;
  for (const char* op : {"NEG", "SQUARE"}) {
    const int x = model.input("x", kFloat, {1}), y = model.variable("y", kFloat, {1});
    model.node(op, {x}, {y});
    model.end_subgraph({y});
  }
  model.signature("negate", 0, {{"value", 0}}, {{"opposite", 1}});
  model.signature("serving_default", 1, {{"side", 0}}, {{"area", 1}});
  const std::shared_ptr<Model> loaded = model.load();
  const Tensor three = literal("[3.0]");
  EXPECT_TRUE(are(loaded->execute({{"side", three}}, {"area"}), "[9.0]"));
  EXPECT_TRUE(are(loaded->execute({{"negate/value", three}}, {"negate/opposite"}), "[-3.0]"));
}

TEST(TfliteModels, LoopAndBranch) {
  const std::shared_ptr<Model> loop = doubling_loop().load();
  EXPECT_TRUE(are(loop->predict(literals("0; [1.0, 3]")), "[1.0, 3]"));
  EXPECT_TRUE(are(loop->predict(literals("10; [1.0, 3]")), "[1024.0, 3072]"));
  EXPECT_TRUE(throws([] { doubling_loop("1 0").load(); }, "subgraph 0 calls itself"));
  EXPECT_TRUE(throws([] { doubling_loop("1 7").load(); }, "subgraph 7"));

  LiteModel model;
  const std::vector<int> inputs = {model.input("if", DType::Bool, {1}), model.input("x", kFloat, {1})};
  model.node("IF", inputs, {model.variable("y", kFloat, {1})}, "92 1 2");
  model.end_subgraph({2});
  for (const char* op : {"NEG", "SQUARE"}) {
    const int x = model.input("x", kFloat, {1}), y = model.variable("y", kFloat, {1});
    model.node(op, {x}, {y});
    model.end_subgraph({y});
  }
  const std::shared_ptr<Model> branch = model.load();
  EXPECT_TRUE(are(branch->predict(literals("[true]; [3.0]")), "[-3.0]"));
  EXPECT_TRUE(are(branch->predict(literals("[false]; [3.0]")), "[9.0]"));
}

TEST(TfliteModels, HoldSparseAndFourBitWeights) {
  EXPECT_TRUE(are(sparse_model().load()->predict({}), "[[1.0, 2, 0, 0], [0, 0, 3, 4]]"));
  EXPECT_TRUE(throws([] { sparse_model(2).load(); }, "the indices of level 1 are damaged"));
  LiteModel model;
  const int packed = model.weight(literal("uint8 [247, 8]"), "0.5/0", {{0, flat_list<int>({3})}, {1, flat(17)}});
  model.node("DEQUANTIZE", {packed}, {model.variable("y", kFloat, {3})});
  model.end_subgraph({1});
  EXPECT_TRUE(are(model.load()->predict({}), "[3.5, -0.5, -4]"));
}

TEST(TfliteModels, LoadFromAFileOrAUrlAndHoldWeightsOnce) {
  const Tensor filter = random_tensor({512, 1, 1, 512}, 1, -0.05F, 0.05F), x = random_tensor({1, 4, 4, 512}, 2);
  const Tensor expected = small_network_result(x, filter);
  evaluate({expected});
  const std::string bytes = small_network(filter).bytes();
  const TempDir folder;
  const std::string path = folder.write("model.tflite", bytes);
  const LoopbackServer server([&](const HttpRequest&) { return http_answer(200, bytes); });
  for (const auto& [url, map_files] :
       {std::pair{path, false}, {path, true}, {server.url("/model.tflite?v=1"), false}}) {
    const std::int64_t before = memory().bytes;
    const std::shared_ptr<Model> model = load_model(url, {.map_files = map_files});
    EXPECT_TRUE(is_close(model->predict({x})[0], expected));
    EXPECT_LT(memory().bytes - before, std::ssize(bytes) * 3 / 2) << url;
  }
}

TEST(TfliteModels, ListAllThatIsUnsupportedAtOnce) {
  LiteModel model;
  const int x = model.input("x", kFloat, {1});
  for (const char* op : {"SVDF", "FlexErf"}) model.node(op, {x}, {model.variable(op, kFloat, {1})});
  model.node("SOFTMAX", {x}, {model.variable("newer", kFloat, {1})}, "9 1.0 5");
  model.node("CAST", {x}, {model.variable("wide", kFloat, {1}, "", {{1, flat(11)}})});
  model.end_subgraph({1});
  const TempDir folder;
  const std::string path = folder.write("model.tflite", model.bytes());
  EXPECT_EQ(inspect_model(path).unsupported.size(), 4);
  for (const char* cause : {"model.tflite", "SVDF", "FlexErf", "SOFTMAX: field 1", "complex128"}) {
    EXPECT_TRUE(throws([&] { load_model(path); }, cause));
  }
}

TEST(TfliteFiles, ThatAreSomethingElseOrTooLargeAreNamedSo) {
  const std::string bytes = small_network(random_tensor({3, 3, 3, 2}, 1)).bytes();
  const auto refused = [](std::string_view file, std::string_view cause) {
    return throws([&] { load_lite_bytes(file); }, cause);
  };
  EXPECT_TRUE(refused("", "truncated"));
  EXPECT_TRUE(refused(bytes.substr(0, bytes.size() / 2), "model.tflite: truncated"));
  EXPECT_TRUE(refused("version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"));
  EXPECT_TRUE(refused("<!DOCTYPE html><html>", "web page"));
  EXPECT_TRUE(refused("PK\3\4 and so on", "ZIP archive"));
  EXPECT_TRUE(refused("some other file", "not a TFLite model"));
  LiteModel short_weight;
  short_weight.end_subgraph({short_weight.weight(ones({2}), "", {{0, flat_list<int>({1000})}})});
  EXPECT_TRUE(refused(short_weight.bytes(), "needs 4000 bytes, but its buffer has 8"));
  const KeepSettings keep;
  set_limits({.model_nodes = 1});
  EXPECT_TRUE(refused(bytes, "limits().model_nodes"));
}

TEST(TfliteFiles, ThatAreDamagedAtRandomRunOrThrow) {
  const KeepSettings keep;
  set_limits({.model_nodes = 500, .tensor_bytes = 1 << 18, .loop_iterations = 100});
  const std::string originals[] = {small_network(ones({2, 3, 3, 2}, DType::Int8), "0.5,2/0").bytes(),
                                   doubling_loop().bytes(), sparse_model().bytes()};
  const TempDir folder;
  std::mt19937 random(1);
  int refusals = 0;
  constexpr int kTrials = 900;
  for (int trial = 0; trial < kTrials; ++trial) {
    std::string bytes = originals[trial % std::size(originals)];
    for (int change = 0; change < 3; ++change)
      bytes[random() % bytes.size()] = static_cast<char>(random() % 2 == 0 ? random() % 8 : random());
    try {
      const std::shared_ptr<Model> model = load_model(folder.write("model.tflite", bytes));
      Tensors inputs;
      for (const TensorInfo& input : model->inputs()) {
        Shape shape = input.shape.value_or(Shape{});
        std::ranges::replace(shape, -1, 2);
        inputs.push_back(ones(shape, input.dtype));
      }
      evaluate(model->predict(inputs));
    } catch (const Error&) {
      ++refusals;
    }
  }
  EXPECT_GT(refusals, kTrials / 10);
  EXPECT_LT(refusals, kTrials);
}

}  // namespace weft::test
