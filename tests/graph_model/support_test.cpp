// What is refused by name, and what `overview` says of it beforehand.
#include "graph_model/op_rows.h"
#include "graph_model/ops/signature.h"

namespace weft::test {
namespace {

using Strings = std::vector<std::string>;

TEST(GraphSupport, EveryBuiltInOpHasItsDefinition) {
  for (const std::string& op : graph_op_names()) EXPECT_NE(tf::find_signature(op), nullptr) << op;
}

TEST(GraphSupport, AnAttributeThatWouldBeIgnoredIsAnError) {
  expect_op_errors({
      {"Relu", "1.0", "node 'y' (Relu): attribute 'ceiling' is not one that weft knows", R"({"ceiling": 6.0})"},
      {"DebugIdentityV2", "1.0", "attribute 'tensor_debug_mode' is supported only at its default",
       R"({"tensor_debug_mode": 2})"},
      // The op has the attribute, and does not read it when its inputs give the bounds.
      {"RandomUniformInt", "[1]; 0; 5", "node 'y' (RandomUniformInt): attribute 'maxval' is supported only",
       R"({"maxval": 3})"},
      {"Unpack", "[1, 2]", "'num' is 3", R"({"num": 3})"},
  });
}

TEST(GraphSupport, DefaultAndHarmlessAttributesNeedNoReading) {
  expect_op_rows({
      {"DebugIdentityV2", "1.0", "1.0", R"({"tensor_debug_mode": -1, "op_name": "a"})"},
      {"MatMul", "[[2.0]]; [[3.0]]", "[[6.0]]", R"({"grad_a": true, "T": "DT_FLOAT"})"},
      {"_FusedMatMul", "[[2.0]]; [[3.0]]; [1.0]", "[[7.0]]",
       R"({"fused_ops": ["BiasAdd"], "epsilon": 0.0, "num_args": 1})"},
      {"StringLength", "string []", "int32 []", R"({"unit": "UTF8_CHAR"})"},
      {"Pad", "[1.0]; [[1, 0]]", "[7.0, 1]", R"({"constant_value": 7.0})"},
      {"Squeeze", "[[1]]", "[1]", R"({"axis": [0]})"},
  });
}

TEST(GraphSupport, TheOverviewListsAllThatWouldStopACall) {
  const GraphModel model = graph_of(R"(
    x = Placeholder()
    a = Teleport(x)
    b = MaxPool(a) {"data_format": "NCHW_VECT_C", "colour": 1}
    again = MaxPool(b) {"colour": 2}
    c = Sin(again) {"T": "DT_COMPLEX64"}
    d = Cast(c) {"DstT": "DT_COMPLEX128"}
    e = ZerosLike(d) {"T": "DT_VARIANT"}
    f = PartitionedCall(e) {"f": "@gone"}
    table = HashTableV2() {"key_dtype": "DT_STRING", "value_dtype": "DT_INT64"}
    weights = VarHandleOp()
    y = IdentityN(f, table, weights)
  )");
  EXPECT_EQ(model.overview().unsupported,
            (Strings{"Teleport", "node 'b' (MaxPool): attribute 'data_format' has the unsupported value 'NCHW_VECT_C'",
                     "node 'b' (MaxPool): attribute 'colour' is not one that weft knows",
                     "node 'c' (Sin): attribute 'T' has the unsupported type DT_COMPLEX64",
                     "node 'd' (Cast): attribute 'DstT' has the unsupported type DT_COMPLEX128",
                     "node 'e' (ZerosLike): attribute 'T' has the unsupported type DT_VARIANT",
                     "table 'table' has no initializer", "the graph's library has no function 'gone'",
                     "variable 'weights' has no value"}));
  EXPECT_EQ(graph_of("y = Relu(lost)").overview().unsupported,
            Strings{"node 'y' reads 'lost', which is not in the graph"});
}

TEST(GraphSupport, ARegisteredOpAnswersForItsOwnAttributes) {
  const GraphModel model = graph_of("x = Placeholder()\ny = Relu(x) {\"ceiling\": 6.0}");
  register_graph_op("Relu", [](const GraphOpCall& call) {
    return Tensors{minimum(call.inputs[0], call.attributes.get_number("ceiling"))};
  });
  EXPECT_EQ(model.overview().unsupported, Strings());
  EXPECT_NO_THROW(EXPECT_TRUE(are({model(9.0F)}, "6.0")));
  register_graph_op("Relu", {});
}

TEST(GraphSupport, APatternIsRefusedWhereMalformedTextWouldMatchOtherwise) {
  expect_op_rows({{"StaticRegexReplace", "['a\xff,']", "['a\xff']", R"({"pattern": "[^a]", "rewrite": ""})"},
                  {"StaticRegexFullMatch", "['\xff']", "[false]", R"({"pattern": "a*"})"}});
  expect_op_errors(
      {{"StaticRegexReplace", "['\xff\xff']", "malformed at byte 0", R"({"pattern": "a*", "rewrite": "-"})"},
       {"StaticRegexReplace", "['a\xed\xa0\x80']", "malformed at byte 1", R"({"pattern": ".", "rewrite": ""})"}});
}

}  // namespace
}  // namespace weft::test
