// Lists, tables, variables and random streams, by TensorFlow's rules.
#include "graph_model/graph_text.h"

namespace weft::test {
namespace {

Tensors outputs_of(const std::string& text) { return graph_of(text).execute({}, {"y"}); }

TEST(GraphState, ANodeWithASeedGoesOnThroughTensorFlowsStream) {
  const GraphModel model = graph_of(R"(
    shape = [2]
    y = RandomUniform(shape) {"dtype": "DT_FLOAT", "seed": 3, "seed2": 4}
  )");
  EXPECT_TRUE(are(model.execute({}), "[0.9237367, 0.37043047]"));
  EXPECT_TRUE(are(model.execute({}), "[0.77825224, 0.22485542]"));
}

TEST(GraphState, AListGrowsOnlyWhereTheNodeSaysSo) {
  const auto set_past_end = [](const std::string& attributes) {
    return outputs_of(R"(
      rows = [1.0]
      any = -1
      index = 2
      item = 5.0
      list = TensorListFromTensor(rows, any)
      y = TensorListStack(longer, any)
      longer = TensorListSetItem(list, index, item) )" +
                      attributes);
  };
  EXPECT_TRUE(are(set_past_end(R"({"resize_if_index_out_of_bounds": true})"), "[1.0, 0, 5]"));
  EXPECT_TRUE(throws([&] { set_past_end(""); }, "index 2 is outside a list of 1 items"));
  const std::string full =
      "any = -1\nnone = 0\nlist = EmptyTensorList(any, none)\nitem = 1.0\ny = TensorListPushBack(list, item)";
  EXPECT_TRUE(throws([&] { outputs_of(full); }, "the list is full"));
}

TEST(GraphState, ItemsThatWereNeverSetHaveTheGivenLengths) {
  EXPECT_TRUE(are(outputs_of(R"(
    shape = [-1, 2]
    count = 2
    lengths = int64 [2, 1]
    list = TensorListReserve(shape, count)
    y = TensorListConcatV2(list, shape, lengths)
  )"),
                  "[0.0, 0, 0, 0, 0, 0]@3x2"));
}

TEST(GraphState, ATableTellsWideKeysApart) {
  const auto find_in = [](const std::string& keys) {
    return outputs_of("keys = " + keys + R"(
      values = int64 [7, 5000000000]
      wanted = int64 [4294967297, 2, 1]
      missing = int64 -1
      table = HashTableV2() {"key_dtype": "DT_INT64", "value_dtype": "DT_INT64"}
      fill = LookupTableImportV2(table, keys, values)
      y = LookupTableFindV2(table, wanted, missing, ^fill)
    )");
  };
  EXPECT_TRUE(are(find_in("int64 [1, 4294967297]"), "int64 [5000000000, -1, 7]"));
  EXPECT_TRUE(throws([&] { find_in("int64 [1, 1]"); }, "two values for one key"));
}

TEST(GraphState, AVariableKeepsItsShapeWhereTheNodeValidatesIt) {
  const auto assign = [](const std::string& node) {
    return outputs_of(R"(
      pair = [1.0, 2]
      one = [3.0]
      v = VarHandleOp()
      start = AssignVariableOp(v, pair)
      y = ReadVariableOp(v, ^change)
      change = )" + node);
  };
  EXPECT_TRUE(are(assign("AssignVariableOp(v, one, ^start)"), "[3.0]"));
  EXPECT_TRUE(throws([&] { assign(R"(AssignVariableOp(v, one, ^start) {"validate_shape": true})"); }, "[2]"));
  EXPECT_TRUE(throws([&] { assign("AssignAddVariableOp(v, one, ^start)"); }, "[2]"));
}

}  // namespace
}  // namespace weft::test
