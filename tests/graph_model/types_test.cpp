// The types that callers give and get.
#include <bit>
#include <cmath>

#include "graph_model/graph_text.h"

namespace weft::test {
namespace {

GraphModel doubling(const std::string& type) {
  return graph_of("x = Placeholder() {\"dtype\": \"" + type + "\"}\ny = AddV2(x, x) {\"T\": \"" + type + "\"}");
}

TEST(GraphTypes, InputsAndOutputsHaveTheDeclaredType) {
  EXPECT_EQ(doubling("DT_INT64").inputs().at(0).dtype, DType::Int64);
  EXPECT_EQ(doubling("DT_DOUBLE").outputs().at(0).dtype, DType::Float64);
  EXPECT_EQ(doubling("DT_HALF").outputs().at(0).dtype, DType::Float32);
  EXPECT_EQ(graph_of("x = Placeholder()\ny = ArgMax(x, x)").outputs().at(0).dtype, DType::Int64);
}

TEST(GraphTypes, Int32AndFloat32FeedTheOtherWidths) {
  EXPECT_TRUE(are({doubling("DT_INT64")(2'000'000'000)}, "int64 4000000000"));
  EXPECT_TRUE(are({doubling("DT_UINT8")(200)}, "uint8 144"));
  EXPECT_TRUE(are({doubling("DT_UINT32")(-1)}, "uint32 4294967294"));
  EXPECT_TRUE(are({doubling("DT_DOUBLE")(literal("3e38"))}, "float64 6e38"));
  EXPECT_TRUE(are({doubling("DT_HALF")(2049.0F)}, "4096.0"));
  EXPECT_TRUE(are({doubling("DT_INT32")(literal("int64 4"))}, "8"));
}

TEST(GraphTypes, AnInputThatWouldLoseItsValueIsAnError) {
  const auto feeding = [](const char* type, const char* value) {
    return [=] { evaluate({doubling(type)(literal(value))}); };
  };
  EXPECT_TRUE(throws(feeding("DT_INT32", "int64 5000000000"), "input 'x' holds a value that does not fit int32"));
  EXPECT_TRUE(throws(feeding("DT_UINT64", "-1"), "does not fit uint64"));
  EXPECT_TRUE(throws(feeding("DT_FLOAT", "float64 0.1"), "input 'x' takes float32, and got float64"));
  EXPECT_TRUE(throws(feeding("DT_INT64", "0.5"), "input 'x' takes int64, and got float32"));
}

TEST(GraphTypes, ConvertedWeightsTakeTheWidthOfTheirNode) {
  io::ModelArtifacts artifacts = graph_artifacts(R"(
    factor = Const() {"dtype": "DT_INT64"}
    y = Mul(factor, factor) {"T": "DT_INT64"}
  )");
  artifacts.weights.push_back({"factor", 100'003});
  EXPECT_TRUE(are(GraphModel(artifacts).execute({}), "int64 10000600009"));
}

TEST(GraphTypes, APictureGivenAsInt32IsNotNarrowedOnItsWayToFloat) {
  const GraphModel model = graph_of(R"(
    x = Placeholder() {"dtype": "DT_UINT8"}
    flat = Squeeze(x) {"T": "DT_UINT8"}
    y = Cast(flat) {"SrcT": "DT_UINT8", "DstT": "DT_FLOAT"}
  )");
  EXPECT_TRUE(are({model(literal("[[3, 255]]")), model(literal("uint8 [[3, 255]]"))}, "[3.0, 255]; [3.0, 255]"));
  EXPECT_EQ(model.describe_plan({{"x", zeros({1, 99}, DType::Int32)}}).find("uint8"), std::string::npos);
}

TEST(GraphTypes, EveryFloatRoundsToTheHalfThatACastGives) {
  std::vector<float> values;
  for (std::uint32_t i = 0; i < 1 << 20; ++i) values.push_back(std::bit_cast<float>(i << 12 | (i % 3 == 0 ? 1 : 0)));
  std::erase_if(values, [](float value) { return std::fpclassify(value) == FP_SUBNORMAL; });
  const Tensor x = tensor(values);
  for (const auto& [name, dtype] : {std::pair("DT_HALF", DType::Float16), std::pair("DT_BFLOAT16", DType::BFloat16)}) {
    const GraphModel model = graph_of(std::string("x = Placeholder()\ny = Cast(x) {\"DstT\": \"") + name + "\"}");
    EXPECT_TRUE(is_close(model(x), cast(cast(x, dtype), DType::Float32), 0)) << name;
  }
}

}  // namespace
}  // namespace weft::test
