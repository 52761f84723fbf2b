// TensorFlow graphs that cannot be traced, or that TF.js gets wrong.
#include "graph_model/graph_text.h"
#include "weft/convert.h"

namespace weft::test {
namespace {

std::string ops_of(const GraphModel& model) {
  std::string names = " ";
  for (const OpCount& op : model.overview().ops) names += op.name + " ";
  return names;
}

TEST(ConvertGraph, KeepsLoopsAndConditionsThatDependOnTheData) {
  const GraphModel model = graph_of(R"(
    def is_small(v)
      limit = 50.0
      verdict = Less(v, limit)
    return verdict
    def tripled(v)
      three = 3.0
      product = Mul(v, three)
    return product
    def one(v)
      start = 1.0
    return start
    def step(v)
      zero = 0.0
      grows = Greater(v, zero)
      next = StatelessIf(grows, v) {"then_branch": "@tripled", "else_branch": "@one"}
    return next
    x = Placeholder() {"dtype": "DT_FLOAT", "shape": "<>"}
    y = While(x) {"cond": "@is_small", "body": "@step"}
  )");
  const GraphModel frozen(to_graph_model(model));
  EXPECT_NE(ops_of(frozen).find(" NextIteration "), std::string::npos);
  EXPECT_EQ(ops_of(frozen).find("While"), std::string::npos);
  for (const auto& [x, y] : {std::pair(2.0F, 54.0F), {-4.0F, 81.0F}, {70.0F, 70.0F}}) EXPECT_EQ(frozen(x).item(), y);
}

TEST(ConvertGraph, NamesWhatTfjsLacksOrGetsWrong) {
  const GraphModel model = graph_of(R"(
    x = Placeholder() {"dtype": "DT_FLOAT", "shape": "<-1,2,2,2>"}
    pooled = AvgPool(x) {"data_format": "NCHW", "ksize": [1, 1, 2, 2], "strides": [1, 1, 1, 1], "padding": "VALID"}
    y = Erfc(pooled)
  )");
  EXPECT_EQ(tfjs_objections(model).lacking, std::vector<std::string>{"Erfc"});
  EXPECT_EQ(tfjs_objections(model).wrong, std::vector<std::string>{"AvgPool with channels first"});
  const GraphModel rewritten(to_graph_model(model));
  EXPECT_TRUE(tfjs_objections(rewritten).lacking.empty() && tfjs_objections(rewritten).wrong.empty());
  const Tensor x = random_tensor({3, 2, 2, 2}, 1);
  EXPECT_TRUE(is_close(rewritten(x), model(x)));

  const GraphModel text = graph_of(R"(
    x = Placeholder() {"dtype": "DT_STRING", "shape": "<-1>"}
    y = StringLower(x)
  )");
  EXPECT_TRUE(throws([&] { to_graph_model(text); }, "TF.js lacks the ops StringLower"));
}

TEST(ConvertGraph, TakesTheMeanOfIntegersWhoseSumPassesInt32) {
  const GraphModel model = graph_of(R"(
    x = Placeholder() {"dtype": "DT_INT32", "shape": "<-1,-1>"}
    axis = 1
    y = Mean(x, axis) {"T": "DT_INT32"}
  )");
  EXPECT_EQ(tfjs_objections(model).wrong, std::vector<std::string>{"Mean of integers"});
  constexpr std::int32_t kMost = INT32_MAX, kLeast = INT32_MIN;
  const std::vector<std::int32_t> rows = {kMost,  kMost,  kMost,  kMost,  kMost,      kMost - 1, kLeast,
                                          kLeast, kLeast, kLeast, kLeast, kLeast + 1, -1,        -1,
                                          0,      -3,     -4,     -4,     3,          4,         4};
  const GraphModel rewritten(to_graph_model(model));
  EXPECT_EQ(rewritten(reshape(tensor(rows), {-1, 3})).to_vector<std::int32_t>(),
            (std::vector<std::int32_t>{kMost, kMost - 1, kLeast, kLeast + 1, 0, -3, 3}));
}

TEST(ConvertGraph, FoldsWhatFollowsAProductIntoIt) {
  const GraphModel model = graph_of(R"(
    x = Placeholder() {"dtype": "DT_FLOAT", "shape": "<-1,2>"}
    w = [[1.0, 2], [3, -4]]
    mean = [0.5, -1]
    scale = [2.0, 3]
    product = MatMul(x, w) {"transpose_b": true}
    centred = Sub(product, mean)
    scaled = Mul(scale, centred)
    y = Relu(scaled)
  )");
  const GraphModel fused(to_graph_model(model));
  EXPECT_EQ(ops_of(fused), " Const Identity Placeholder _FusedMatMul ");
  const Tensor x = random_tensor({5, 2}, 1);
  EXPECT_TRUE(is_close(fused(x), model(x)));
}

}  // namespace
}  // namespace weft::test
