// Functions, subgraphs and sequences, and graphs whose shapes change.
#include <fmt/format.h>

#include "engine/adaptive_plan.h"
#include "onnx/model_builder.h"
#include "weft/ops.h"

namespace weft::test {
namespace {

std::string branches(const OnnxGraph& if_true, const OnnxGraph& if_false) {
  return onnx_attribute("then_branch", if_true) + onnx_attribute("else_branch", if_false);
}

std::string negate_or_square() {
  return branches(OnnxGraph().node("Neg", "x", "t").output("t"), OnnxGraph().node("Mul", "x x", "t").output("t"));
}

TEST(OnnxControlFlow, FunctionsTakeAttributesAndLeaveInputsOut) {
  OnnxGraph graph;
  graph.function("my.Inner", "a low", "b", "slope=0.5",
                 OnnxGraph().node("LeakyRelu", "a", "x", "alpha=@slope").node("Clip", "x low", "b"));
  graph.function("my.Outer", "a", "b", "k", OnnxGraph().node("my.Inner", "a", "b", "slope=@k"));
  graph.input("x").node("my.Outer", "x", "y").node("my.Outer", "x", "z", "k=0.25").output("y").output("z");
  EXPECT_TRUE(are(graph.model()->predict({literal("[-4.0, 1]")}), "[-2.0, 1]; [-1.0, 1]"));
  EXPECT_TRUE(throws([&] { graph.node("my.Outer", "x", "w", "j=1").model(); }, "my.Outer: attribute 'j'"));
}

TEST(OnnxControlFlow, IfFollowsItsData) {
  const auto model = OnnxGraph()
                         .input("x")
                         .weight("zero", 0.0F)
                         .node("Less", "x zero", "c")
                         .node("If", "c", "y", "", negate_or_square())
                         .output("y")
                         .model();
  EXPECT_TRUE(are(model->predict({-3.0F}), "3.0"));
  EXPECT_TRUE(are(model->predict({3.0F}), "9.0"));
}

TEST(OnnxControlFlow, IfOnAnInputIsOnePlanForEachBranch) {
  const auto model =
      OnnxGraph().input("x").input("c", DType::Bool).node("If", "c", "y", "", negate_or_square()).output("y").model();
  EXPECT_TRUE(are(model->predict({3.0F, true}), "-3.0"));
  EXPECT_TRUE(are(model->predict({3.0F, false}), "9.0"));
  EXPECT_EQ(model->describe_plan({{"x", 3.0F}, {"c", true}}).find("segments"), std::string::npos);
  EXPECT_TRUE(throws([&] { model->execute({{"x", 3.0F}}); }, "missing: c"));
}

TEST(OnnxControlFlow, AnUnsupportedOpInABranchIsListed) {
  const OnnxGraph odd = OnnxGraph().node("Odd", "x", "t").output("t");
  EXPECT_TRUE(
      throws([&] { OnnxGraph().input("x").node("Not", "x", "c").node("If", "c", "y", "", branches(odd, odd)).model(); },
             "Odd"));
}

OnnxGraph loop_body() { return OnnxGraph().input("i", DType::Int64).input("go", DType::Bool).input("s"); }

/// Adds up the rows of `x`, and gives each partial sum.
std::shared_ptr<Model> row_sums() {
  const OnnxGraph body = loop_body()
                             .node("Gather", "x i", "row")
                             .node("Add", "s row", "next")
                             .output("go")
                             .output("next")
                             .output("next", DType::Float32, "3");
  return OnnxGraph()
      .input("x")
      .weight("start", zeros({3}))
      .node("Shape", "x", "n", "end=1")
      .node("Loop", "n _ start", "total sums", "", onnx_attribute("body", body))
      .output("total")
      .output("sums")
      .model();
}

TEST(OnnxControlFlow, ACountedLoopHasTheSameKernelsAtAnyLength) {
  const auto model = row_sums();
  for (const std::int64_t length : {0, 1, 2, 3, 4, 50}) {
    const Tensor x = random_tensor({length, 3}, 1);
    const Tensors results = model->predict({x});
    EXPECT_TRUE(is_close(results[0], sum(x, 0)));
    EXPECT_TRUE(is_close(results[1], cumsum(x)));
  }
  const auto lines = [&](std::int64_t length) {
    return std::ranges::count(model->describe_plan({{"x", zeros({length, 3})}}), '\n');
  };
  EXPECT_EQ(lines(20), lines(200));
  expect_gradients([&](Inputs in) { return model->predict(in)[1]; }, {random_tensor({6, 3}, 2)});
}

TEST(OnnxControlFlow, ALoopEndsByItsConditionOrAtTheLimit) {
  const OnnxGraph body =
      loop_body().node("Add", "s s", "next").node("Less", "next most", "more").output("more").output("next");
  const auto model = OnnxGraph()
                         .input("x")
                         .weight("most", 100.0F)
                         .weight("yes", true)
                         .node("Loop", "_ yes x", "y", "", onnx_attribute("body", body))
                         .output("y")
                         .model();
  EXPECT_TRUE(are(model->predict({3.0F}), "192.0"));
  const KeepSettings keep;
  set_limits({.loop_iterations = 50});
  EXPECT_TRUE(throws([&] { model->predict({0.0F}); }, "limits().loop_iterations"));
}

TEST(OnnxControlFlow, ScanTakesAxesAndDirections) {
  const OnnxGraph body = OnnxGraph().input("s").input("row").node("Add", "s row", "next").output("next").output("next");
  const auto model = OnnxGraph()
                         .input("start")
                         .input("x")
                         .node("Scan", "start x", "last all",
                               "num_scan_inputs=1 scan_input_axes=[1] scan_input_directions=[1] scan_output_axes=[-1]",
                               onnx_attribute("body", body))
                         .output("last")
                         .output("all")
                         .model();
  EXPECT_TRUE(
      are(model->predict(literals("[0.0, 10]; [[1.0, 2, 3], [4, 5, 6]]")), "[6.0, 25]; [[3.0, 5, 6], [16, 21, 25]]"));
  EXPECT_TRUE(are(model->predict(literals("[0.0, 10]; []@2x0")), "[0.0, 10]; []@2x0"));
}

TEST(OnnxControlFlow, SequencesAreValues) {
  OnnxGraph graph;
  graph.input("x").weight("zero", 0).weight("two", 2).node("SplitToSequence", "x two", "s");
  graph.node("SequenceInsert", "s x zero", "longer").node("SequenceErase", "s", "shorter");
  graph.node("SequenceMap", "shorter", "negated", "",
             onnx_attribute("body", OnnxGraph().input("a").node("Neg", "a", "b").output("b")));
  graph.node("ConcatFromSequence", "longer", "p", "axis=0")
      .node("ConcatFromSequence", "negated", "q", "axis=0 new_axis=1");
  graph.node("Optional", "s", "maybe")
      .node("OptionalGetElement", "maybe", "same")
      .node("SequenceLength", "same", "n")
      .node("SequenceAt", "s two", "bad");
  const auto model = graph.model();
  const NamedTensors inputs = {{"x", literal("[1.0, 2, 3]")}};
  EXPECT_TRUE(are(model->execute(inputs, {"p", "q", "n"}), "[1.0, 2, 3, 1, 2, 3]; [[-1.0, -2]]; int64 2"));
  EXPECT_TRUE(throws([&] { model->execute(inputs, {"bad"}); }, "position 2 is outside a sequence of 2"));
}

TEST(OnnxControlFlow, ALoopFillsASequence) {
  const OnnxGraph body = loop_body().node("SequenceInsert", "s i", "next").output("go").output("next");
  const auto model = OnnxGraph()
                         .weight("n", 5)
                         .node("SequenceEmpty", "", "none")
                         .node("Loop", "n _ none", "all", "", onnx_attribute("body", body))
                         .node("ConcatFromSequence", "all", "y", "axis=0 new_axis=1")
                         .model();
  EXPECT_TRUE(are(model->execute({}, {"y"}), "int64 [0, 1, 2, 3, 4]"));
}

/// Each layer attends to its cache. The outputs are the result, the caches, and two constants, as a merged decoder
/// has for the caches that it leaves alone.
std::shared_ptr<Model> cached_decoder(int layers) {
  OnnxGraph graph;
  graph.input("h0").output(fmt::format("h{}", layers));
  for (int i = 0; i < layers; ++i) {
    const auto node = [&](const char* op, const char* inputs, const char* output, const char* attributes = "") {
      graph.node(op, fmt::format(fmt::runtime(inputs), i), fmt::format(fmt::runtime(output), i, i + 1), attributes);
    };
    graph.input(fmt::format("past{}", i))
        .output(fmt::format("present{}", i))
        .weight(fmt::format("w{}", i), random_tensor({4, 4}, i));
    node("MatMul", "h{0} w{0}", "a{0}");
    node("Sin", "a{0}", "b{0}");
    node("MatMul", "b{0} w{0}", "c{0}");
    node("Add", "c{0} h{0}", "d{0}");
    node("Cos", "d{0}", "e{0}");
    node("Mul", "e{0} a{0}", "f{0}");
    node("Neg", "f{0}", "g{0}");
    node("Add", "g{0} e{0}", "k{0}");
    node("Tanh", "k{0}", "q{0}");
    node("Concat", "past{0} q{0}", "present{0}", "axis=0");
    node("Gemm", "q{0} present{0}", "scores{0}", "transB=1");
    node("Softmax", "scores{0}", "shares{0}");
    node("MatMul", "shares{0} present{0}", "mixed{0}");
    node("Transpose", "memory", "keys{0}");
    node("MatMul", "mixed{0} keys{0}", "recalled{0}");
    node("Add", "recalled{0} h{0}", "h{1}");
  }
  return graph.input("memory").node("Neg", "w0", "fixed").output("fixed").output("w0").model();
}

TEST(OnnxStages, ANewLengthPlansOneAttentionForAllLayers) {
  constexpr int kLayers = 5;
  const auto decode = [&](std::int64_t plans_for_each_token) {
    const auto model = cached_decoder(kLayers);
    Tensors state(kLayers + 1, zeros({0, 4}));
    state[0] = random_tensor({1, 4}, 9);
    const Tensor memory = state.emplace_back(random_tensor({4, 4}, 10));
    for (int token = 0; token < 12; ++token) {
      state = model->predict(state);
      state.resize(kLayers + 1);
      state.push_back(memory);
    }
    const std::int64_t plans = plans_so_far();
    const Tensors inputs = std::exchange(state, model->predict(state));
    EXPECT_EQ(plans_so_far() - plans, plans_for_each_token);
    for (const KernelTiming& kernel : profile([&] { return model->predict(inputs); }).kernels) {
      EXPECT_EQ(kernel.name.find("Transpose"), std::string::npos) << "it belongs in the product";
    }
    EXPECT_TRUE(is_close(state[kLayers + 1], -random_tensor({4, 4}, 0)));
    EXPECT_TRUE(is_close(state.back(), random_tensor({4, 4}, 0)));
    return state[0];
  };
  const Tensor staged = decode(2);
  const KeepSettings keep;
  set_flags({.disabled_rules = {"split_stages"}});
  EXPECT_TRUE(is_close(staged, decode(1), 1e-3));
}

}  // namespace
}  // namespace weft::test
