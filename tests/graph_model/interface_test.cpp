// Calling a graph: names, signatures, shapes, saving, and registered ops.
#include "graph_model/graph_text.h"
#include "io/weights.h"
#include "weft/compile.h"
#include "weft/ops.h"

namespace weft::test {
namespace {

constexpr const char* kDense = R"(
  x = Placeholder() {"dtype": "DT_FLOAT", "shape": "<-1,2>"}
  w = [[1.0, -1], [2, 0.5]]
  b = [0.5, -4]
  product = MatMul(x, w)
  biased = BiasAdd(product, b)
  y = Relu(biased)
)";

GraphModel dense_with_signature() {
  io::ModelArtifacts artifacts = graph_artifacts(kDense);
  artifacts.signature = Json::parse(R"({
    "inputs": {"features": {"name": "x:0", "tensorShape": {"dim": [{"size": "1"}, {"size": "2"}]}}},
    "outputs": {"scores": {"name": "y:0"}, "logits": {"name": "biased:0"}}})");
  return GraphModel(artifacts);
}

TEST(GraphInterface, FindsInputsAndOutputsWithoutASignature) {
  const GraphModel model = graph_of(kDense);
  ASSERT_EQ(model.inputs().size(), 1);
  EXPECT_EQ(model.inputs()[0].name, "x");
  EXPECT_EQ(model.inputs()[0].shape, Shape({-1, 2}));
  EXPECT_EQ(model.outputs()[0].name, "y");
  EXPECT_EQ(model.overview().parameters, 6);
  EXPECT_TRUE(are({model(literal("[[1.0, 2]]"))}, "[[5.5, 0]]"));
  EXPECT_TRUE(are({model(literal("[[1.0, 2], [-8, 0]]"))}, "[[5.5, 0], [0, 4]]"));
  EXPECT_EQ(model(zeros({0, 2})).shape(), Shape({0, 2}));
}

TEST(GraphInterface, TakesSignatureKeysAndAnyNode) {
  const GraphModel model = dense_with_signature();
  const Tensor x = literal("[[1.0, 2], [-8, 0]]");  // The placeholder allows more rows than the signature.
  EXPECT_TRUE(are(model.predict({x}), "[[5.5, 0], [0, 4]]; [[5.5, -4], [-7.5, 4]]"));
  EXPECT_TRUE(are(model.execute({{"features", x}}, {"product:0"}), "[[5.0, 0], [-8, 8]]"));
  EXPECT_TRUE(
      are(model.execute({{"product", x}}, {"logits", "product"}), "[[1.5, -2], [-7.5, -4]]; [[1.0, 2], [-8, 0]]"));
  EXPECT_TRUE(are(model.execute({}, {"b"}), "[0.5, -4]"));
}

TEST(GraphInterface, NamesWhatIsWrongWithACall) {
  const GraphModel model = dense_with_signature();
  const Tensor x = zeros({1, 2});
  EXPECT_TRUE(throws([&] { model.execute({{"feature", x}}); }, "'feature'. Its inputs are: features"));
  EXPECT_TRUE(throws([&] { model.execute({{"x", x}}, {"z"}); }, "'z'. Its outputs are: scores, logits"));
  EXPECT_TRUE(throws([&] { model.execute({}); }, "missing: features"));
  EXPECT_TRUE(throws([&] { model.predict({zeros({2, 5})}); }, "'features' takes shape [-1,2], and got [2,5]"));
  EXPECT_TRUE(throws([&] { model.predict({zeros({1, 2}, DType::Int32)}); }, "takes float32, and got int32"));
  EXPECT_TRUE(throws([&] { model.predict({x, x}); }, "takes 1 inputs (features), and got 2"));
  EXPECT_TRUE(throws([&] { model.execute({{"x", x}, {"features", x}}); }, "two inputs"));
  EXPECT_TRUE(throws([&] { model.execute({{"product", zeros({1, 3})}}); }, "node 'biased' (BiasAdd): "));
  EXPECT_TRUE(throws([&] { model.execute({{"x", x}}, {"y:1"}); }, "node 'y' (Relu): output 1"));
}

TEST(GraphInterface, RefusesAPlaceholderWhoseNameReadsAsAnEdge) {
  for (const std::string name : {"^x", "x:1"}) {
    const std::string others = R"({"op": "Neg", "name": "y", "input": ["z"]}, {"op": "Placeholder", "name": "z"})";
    const std::string topology = R"({"node": [{"op": "Placeholder", "name": ")" + name + "\"}, " + others + "]}";
    const GraphModel model(io::ModelArtifacts{.topology = Json::parse(topology)});
    EXPECT_TRUE(throws([&] { model.predict({zeros({1}), zeros({1})}); }, "input '" + name + "' cannot be fed"));
  }
}

TEST(GraphInterface, ShapeArithmeticLeavesOnePlan) {
  const GraphModel model = graph_of(R"(
    x = Placeholder() {"shape": "<-1,-1,2>"}
    shape = Shape(x)
    zero = [0]
    one = [1]
    rest = [-1]
    batch = StridedSlice(shape, zero, one, one)
    axis = 0
    target = ConcatV2(batch, rest, axis)
    flat = Reshape(x, target)
    y = Tanh(flat)
  )");
  for (const Shape& shape : {Shape{3, 40, 2}, Shape{1, 7, 2}}) {
    const Tensor x = random_tensor(shape, 1);
    EXPECT_TRUE(is_close(model(x), tanh(reshape(x, {shape[0], -1}))));
    EXPECT_EQ(model.describe_plan({{"x", x}}).find("segments"), std::string::npos);
  }
}

TEST(GraphInterface, SavesWhatItLoadedAtEachQuantization) {
  const TempDir folder;
  for (const char* name : {"none", "float16", "uint16", "uint8"}) {
    dense_with_signature().save(folder / name, {.quantization = io::parse_quantization(name), .shard_bytes = 5});
    const Tensors y = load_graph_model(folder / name).execute({{"features", literal("[[1.0, 2]]")}}, {"logits"});
    EXPECT_TRUE(are(y, "[[5.5, -4]]", name == std::string("uint8") ? 1e-2 : 1e-4)) << name;
  }
}

TEST(GraphInterface, RegisteredOpsReachLoadedModels) {
  const GraphModel model = graph_of(R"(
    x = Placeholder()
    parts = Stretch(x) {"factor": 2.5, "sizes": [1, 2], "mode": "wide", "T": "DT_INT64"}
    y = Relu(parts:1)
    other = Mystery(x)
    all = Add(y, other)
  )");
  const NamedTensors x = {{"x", literal("[2.0, -2]")}};
  EXPECT_EQ(model.overview().unsupported, (std::vector<std::string>{"Mystery", "Stretch"}));
  EXPECT_TRUE(throws([&] { model.execute(x); }, "Mystery (node 'other'), Stretch (node 'parts')"));

  register_graph_op("Stretch", [](const GraphOpCall& call) {
    EXPECT_EQ(call.node, "parts");
    EXPECT_EQ(call.attributes, Json::parse(R"({"factor": 2.5, "sizes": [1, 2], "mode": "wide", "T": "int64"})"));
    return Tensors{call.inputs[0], call.inputs[0] * call.attributes.get_number("factor")};
  });
  EXPECT_TRUE(are(model.execute(x, {"y"}), "[5.0, 0]"));
  register_graph_op("Relu", [](const GraphOpCall& call) { return Tensors{abs(call.inputs[0])}; });
  EXPECT_TRUE(are(model.execute(x, {"y"}), "[5.0, 5]"));
  register_graph_op("Relu", {});
  EXPECT_TRUE(are(model.execute(x, {"y"}), "[5.0, 0]"));
  register_graph_op("Stretch", {});
  EXPECT_TRUE(throws([&] { model.execute(x, {"y"}); }, "unsupported ops: Stretch"));
}

TEST(GraphInterface, RunsInsideACompiledFunction) {
  const GraphModel model = graph_of(kDense);
  const auto twice = compile([&](const Tensor& x) { return model(model(x)) + 1; });
  EXPECT_TRUE(are({twice(literal("[[1.0, 2]]"))}, "[[7.0, 1]]"));
  EXPECT_TRUE(are({twice(literal("[[-8.0, 0]]"))}, "[[9.5, 1]]"));
}

}  // namespace
}  // namespace weft::test
