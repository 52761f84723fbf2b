// Branches, loops, lists, tables and variables.
#include <set>

#include "graph_model/graph_text.h"
#include "graph_model/sample_graphs.h"
#include "weft/ops.h"

namespace weft::test {
namespace {

TEST(GraphControlFlow, SwitchRunsOnlyTheBranchThatIsTaken) {
  const GraphModel model = graph_of(R"(
    x = Placeholder()
    flag = Placeholder() {"dtype": "DT_BOOL"}
    way = Switch(x, flag)
    square = [2, 2]
    folded = Reshape(way:1, square)
    negated = Neg(way)
    y = Merge(negated, folded)
  )");
  const auto run = [&](const char* x, bool flag, const std::vector<std::string>& outputs) {
    return model.execute({{"x", literal(x)}, {"flag", flag}}, outputs);
  };
  EXPECT_TRUE(are(run("[1.0, 2, 3]", false, {"y", "y:1"}), "[-1.0, -2, -3]; 0"));
  EXPECT_TRUE(are(run("[1.0, 2, 3, 4]", true, {"y", "y:1"}), "[[1.0, 2], [3, 4]]; 1"));
  EXPECT_TRUE(throws([&] { run("[1.0]", false, {"folded"}); }, "'folded' is on a branch that was not taken"));
}

TEST(GraphControlFlow, FrameLoopsDependOnTheirData) {
  const GraphModel model = graph_of(kFrameLoop);
  EXPECT_TRUE(are(model.predict({literal("[1.0, 2]")}), "[64.0, 128]; 6"));
  EXPECT_TRUE(are(model.predict({literal("[20.0, 20]")}), "[80.0, 80]; 2"));
  EXPECT_TRUE(are(model.predict({literal("[500.0]")}), "[500.0]; 0"));
  EXPECT_TRUE(throws([&] { model.execute({{"x", literal("[1.0]")}}, {"doubled"}); }, "inside a loop"));
}

TEST(GraphControlFlow, CountedLoopsHaveOneBodyForAnyLength) {
  const GraphModel model = graph_of(kListLoop);
  std::set<std::ptrdiff_t> lines;
  for (const std::int64_t steps : {1, 2, 3, 4, 30, 5000}) {
    const Tensor x = random_tensor({steps, 40}, 1, 0.99F, 1.01F);
    EXPECT_TRUE(is_close(model(x), cumprod(x), 1e-4));
    const std::string plan = model.describe_plan({{"x", x}});
    EXPECT_EQ(plan.find("segments"), std::string::npos);
    if (steps >= 30) lines.insert(std::count(plan.begin(), plan.end(), '\n'));
  }
  EXPECT_EQ(lines.size(), 1);
  expect_gradients([&](Inputs in) { return model(in[0]); }, {random_tensor({9, 3}, 1, 0.9F, 1.1F)});
}

TEST(GraphControlFlow, CountedFramesHaveOneBodyForAnyLength) {
  const GraphModel model = graph_of(R"(
    x = Placeholder()
    zero = 0
    one = 1
    start = [0.0, 0, 0]
    shape = Shape(x)
    sizes = Unpack(shape)
    rows = TensorArrayV3(sizes:0) {"dtype": "DT_FLOAT"}
    all = Range(zero, sizes:0, one)
    filled = TensorArrayScatterV3(rows, all, x, rows:1)
    i_in = Enter(zero) {"frame_name": "loop"}
    s_in = Enter(start) {"frame_name": "loop"}
    n = Enter(sizes:0) {"frame_name": "loop", "is_constant": true}
    step = Enter(one) {"frame_name": "loop", "is_constant": true}
    rows_in = Enter(rows) {"frame_name": "loop", "is_constant": true}
    flow = Enter(filled) {"frame_name": "loop", "is_constant": true}
    i = Merge(i_in, i_next)
    s = Merge(s_in, s_next)
    less = Less(i, n)
    go = LoopCond(less)
    i_way = Switch(i, go)
    s_way = Switch(s, go)
    row = TensorArrayReadV3(rows_in, i_way:1, flow)
    added = Add(s_way:1, row)
    counted = Add(i_way:1, step)
    i_next = NextIteration(counted)
    s_next = NextIteration(added)
    y = Exit(s_way)
  )");
  for (const std::int64_t steps : {1, 3, 4, 5000}) {
    const Tensor x = random_tensor({steps, 3}, 1);
    EXPECT_TRUE(is_close(model.execute({{"x", x}}, {"y"})[0], sum(x, {0}), 1e-3));
    const std::string plan = model.describe_plan({{"x", x}}, {"y"});
    EXPECT_EQ(plan.find("segments"), std::string::npos);
    EXPECT_LT(std::count(plan.begin(), plan.end(), '\n'), 20) << plan;
  }
}

TEST(GraphControlFlow, FunctionsBranchAndNameTheirOutputs) {
  const GraphModel model = graph_of(R"(
    def largest(v)
      k = 1
      top = TopKV2(v, k:output:0)
    return top:indices:0, top:values:0
    def unchanged(v)
      none = -1
    return none:output:0, v
    def never_called(v)
      odd = Mystery(v)
    return odd:y:0
    x = Placeholder()
    choice = Placeholder() {"dtype": "DT_INT32"}
    either = If(choice, x) {"then_branch": "@largest", "else_branch": "@unchanged"}
    chosen = Case(choice, x) {"branches": ["@largest", "@unchanged"]}
    called = PartitionedCall(x) {"f": "@largest"}
  )");
  const auto run = [&](int choice, const std::string& node) {
    return model.execute({{"x", literal("[1.0, 7, 3]")}, {"choice", choice}}, {node, node + ":1"});
  };
  EXPECT_TRUE(model.overview().unsupported.empty());
  EXPECT_TRUE(are(run(1, "either"), "[1]; [7.0]"));
  EXPECT_TRUE(are(run(0, "either"), "-1; [1.0, 7, 3]"));
  EXPECT_TRUE(are(run(0, "chosen"), "[1]; [7.0]"));
  EXPECT_TRUE(are(run(9, "chosen"), "-1; [1.0, 7, 3]"));
  EXPECT_TRUE(are(run(0, "called"), "[1]; [7.0]"));
}

TEST(GraphControlFlow, ListsAreValues) {
  const GraphModel model = graph_of(R"(
    x = Placeholder()
    any = -1
    pair = [2]
    one = 1
    three = 3
    row = [9.0, 9]
    picks = [1, 0]
    lengths = [1, 1]
    list = TensorListFromTensor(x, any)
    changed = TensorListSetItem(list, one, row)
    longer = TensorListPushBack(changed, row)
    popped = TensorListPopBack(list, any)
    padded = TensorListResize(list, three)
    scattered = TensorListScatterV2(x, picks, any, any)
    pieces = TensorListSplit(x, any, lengths)
    empty = EmptyTensorList(pair, any)
    original = TensorListStack(list, any)
    length = TensorListLength(longer)
    joined = TensorListConcat(longer)
    with_zeros = TensorListStack(padded, pair)
    swapped = TensorListStack(scattered, any)
    gathered = TensorListGather(changed, picks, any)
    piece = TensorListGetItem(pieces, one, any)
    nothing = TensorListStack(empty, any)
    beyond = TensorListGetItem(list, three, any)
  )");
  const NamedTensors x = {{"x", literal("[[1.0, 2], [3, 4]]")}};
  EXPECT_TRUE(are(model.execute(x, {"length", "joined", "popped:1", "original"}),
                  "3; [1.0, 2, 9, 9, 9, 9]; [3.0, 4]; [[1.0, 2], [3, 4]]"));
  EXPECT_TRUE(are(model.execute(x, {"with_zeros", "swapped", "gathered", "piece", "nothing"}),
                  "[[1.0, 2], [3, 4], [0, 0]]; [[3.0, 4], [1, 2]]; [[9.0, 9], [1, 2]]; [[3.0, 4]]; []@0x2"));
  EXPECT_TRUE(throws([&] { model.execute(x, {"beyond"}); }, "index 3 is outside a list of 2 items"));
  EXPECT_TRUE(throws([&] { model.execute(x, {"list"}); }, "'list' is a list"));
}

TEST(GraphControlFlow, TensorArraysChangeInPlace) {
  const GraphModel model = graph_of(R"(
    x = Placeholder()
    two = 2
    order = [1, 0]
    all = [0, 1, 2]
    row = [5.0, 6]
    array = TensorArrayV3(two) {"dtype": "DT_FLOAT", "dynamic_size": true}
    filled = TensorArrayScatterV3(array, order, x, array:1)
    written = TensorArrayWriteV3(array, two, row, filled)
    size = TensorArraySizeV3(array, written)
    last = TensorArrayReadV3(array, two, written)
    stacked = TensorArrayGatherV3(array, all, written)
    joined = TensorArrayConcatV3(array, written)
  )");
  for (int call = 0; call < 2; ++call) {
    EXPECT_TRUE(are(model.predict({literal("[[1.0, 2], [3, 4]]")}),
                    "3; [5.0, 6]; [[3.0, 4], [1, 2], [5, 6]]; [3.0, 4, 1, 2, 5, 6]"));
  }
}

TEST(GraphControlFlow, TheInitializerFillsTables) {
  io::ModelArtifacts artifacts = graph_artifacts(R"(
    words = Placeholder() {"dtype": "DT_STRING"}
    table = Placeholder() {"dtype": "DT_RESOURCE"}
    absent = -1
    ids = LookupTableFindV2(table, words, absent)
    size = LookupTableSizeV2(table)
  )");
  const io::ModelArtifacts initializer = graph_artifacts(R"(
    keys = ['cat', 'dog']
    values = [7, 8]
    made = HashTableV2() {"key_dtype": "DT_STRING", "value_dtype": "DT_INT64"}
    filled = LookupTableImportV2(made, keys, values)
  )");
  artifacts.model_initializer = initializer.topology;
  artifacts.weights.insert(artifacts.weights.end(), initializer.weights.begin(), initializer.weights.end());
  artifacts.signature = Json::parse(R"({"inputs": {"words": {}, "table": {"resourceId": 4}}})");
  artifacts.initializer_signature = Json::parse(R"({"outputs": {"made": {"resourceId": 4}}})");
  const GraphModel model(artifacts);
  EXPECT_EQ(model.inputs().size(), 1);
  EXPECT_TRUE(are(model.predict({literal("[['dog', 'eel'], ['cat', '']]")}), "int64 [[8, -1], [7, -1]]; int64 2"));
}

TEST(GraphControlFlow, VariablesKeepTheirValuesBetweenCalls) {
  const GraphModel model = graph_of(R"(
    x = Placeholder()
    total = VarHandleOp()
    set = AssignVariableOp(total, x)
    add = AssignAddVariableOp(total, x)
    after_set = ReadVariableOp(total, ^set)
    after_add = ReadVariableOp(total, ^add)
    now = ReadVariableOp(total)
  )");
  EXPECT_TRUE(throws([&] { model.execute({}, {"now"}); }, "variable 'total' has no value"));
  EXPECT_TRUE(are(model.execute({{"x", 2.0F}}, {"after_set"}), "2.0"));
  for (const char* expected : {"5.0", "8.0"}) {
    EXPECT_TRUE(are(model.execute({{"x", 3.0F}}, {"after_add"}), expected));
    EXPECT_TRUE(are(model.execute({}, {"now"}), expected));
  }
}

TEST(GraphControlFlow, AssertionsHoldOnEveryCall) {
  const GraphModel model = graph_of(R"(
    x = Placeholder()
    zero = 0.0
    message = 'x must be positive'
    positive = Greater(x, zero)
    check = Assert(positive, message)
    y = Sqrt(x, ^check)
  )");
  EXPECT_TRUE(are({model(4.0F)}, "2.0"));
  EXPECT_TRUE(throws([&] { model(-4.0F); }, "node 'check' (Assert): an assertion failed: x must be positive"));
}

}  // namespace
}  // namespace weft::test
