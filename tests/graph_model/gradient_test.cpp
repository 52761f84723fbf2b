// Differentiating a loaded graph.
#include "graph_model/graph_text.h"
#include "graph_model/sample_graphs.h"
#include "weft/autodiff.h"
#include "weft/compile.h"
#include "weft/ops.h"

namespace weft::test {
namespace {

TEST(GraphGradients, FlowThroughFusedOpsToInputsAndWeights) {
  const GraphModel model = graph_of(R"(
    x = Placeholder()
    filter = [0.5, -1, 2, 0.25, 1, 1, -2, 0.5]@2x2x1x2
    bias = [0.1, -0.2]
    variance = [4.0, 0.25]
    conv = _FusedConv2D(x, filter, bias) {"fused_ops": ["BiasAdd", "Elu"], "padding": "SAME"}
    normal = FusedBatchNormV3(conv, variance, bias, bias, variance) {"is_training": false}
    pooled = AvgPool(normal) {"ksize": [1, 2, 2, 1], "strides": [1, 2, 2, 1], "padding": "SAME"}
    y = Softmax(pooled)
  )");
  const Tensor x = random_tensor({2, 5, 4, 1}, 1);
  model(x);  // A cached plan must not hide the graph from the tape.
  expect_gradients([&](Inputs in) { return model(in[0]); }, {x});
  expect_gradients(
      [&](Inputs in) {
        return model.execute({{"x", x}, {"filter", in[0]}})[0];
      },
      {random_tensor({2, 2, 1, 2}, 2)});
  const auto saliency = grad([&](const Tensor& in) { return square(model(in)); });
  EXPECT_TRUE(is_close(compile([&](const Tensor& in) { return saliency(in); })(x), saliency(x)));
}

TEST(GraphGradients, FlowThroughLoopsAndLists) {
  const GraphModel lists = graph_of(kListLoop), frames = graph_of(kFrameLoop);
  expect_gradients([&](Inputs in) { return lists(in[0]); }, {random_tensor({4, 40}, 1)});
  const auto slope = grad([&](const Tensor& x) { return frames.predict({x})[0]; });
  EXPECT_TRUE(are({slope(literal("[1.0, 2]")), slope(literal("[20.0, 20]"))}, "[64.0, 64]; [4.0, 4]"));
}

TEST(GraphGradients, StopWhereTheGraphSaysSo) {
  const GraphModel model = graph_of("x = Placeholder()\n fixed = StopGradient(x)\n y = Mul(x, fixed)");
  EXPECT_TRUE(are({grad([&](const Tensor& x) { return model(x); })(literal("[2.0, 3]"))}, "[2.0, 3]"));
}

}  // namespace
}  // namespace weft::test
