#include "weft/json.h"

#include <cmath>

#include "support/harness.h"
#include "weft/io.h"

namespace weft::test {
namespace {

TEST(Json, WritesWhatItRead) {
  const std::string text = R"({"z":[1,-2.5,true,null,"a\"\\\n\u0001é"],"a":{},"big":9007199254740993})";
  const Json json = Json::parse(text);
  EXPECT_EQ(json.dump(), text);
  EXPECT_EQ(Json::parse(json.dump(2)), json);
  EXPECT_EQ(json.get_int("big"), 9007199254740993);
  EXPECT_EQ(Json(0.1F).dump(), "0.1");
}

TEST(Json, ReadsFilesAsEditorsSaveThem) {
  const Json clean = Json::parse(R"({"a":[1,2]})");
  EXPECT_EQ(Json::parse("\xEF\xBB\xBF{\r\n\t\"a\": [1, 2]\r\n}\r\n"), clean);
  std::string utf16 = "\xFF\xFE";
  for (const char c : clean.dump()) utf16 += {c, '\0'};
  EXPECT_EQ(Json::parse(utf16), clean);
  EXPECT_EQ(Json::parse(utf16.substr(2)), clean);
  EXPECT_TRUE(throws([&] { Json::parse(utf16 + std::string(2, '\0') + utf16); }, "UTF-16 that is damaged"));
}

TEST(Json, ReadsNumbersAsPythonWritesThem) {
  const Json json = Json::parse("[NaN, Infinity, -Infinity, 1e-07, 1e-400, 3.0]");
  EXPECT_TRUE(std::isnan(json[0].as_number()));
  EXPECT_EQ(json[1].as_number(), INFINITY);
  EXPECT_EQ(json[2].as_number(), -INFINITY);
  EXPECT_EQ(json[3].as_number(), 1e-7);
  EXPECT_EQ(json[4].as_number(), 0);
  EXPECT_EQ(json[5].as_int(), 3);
}

TEST(Json, SaysWhereTextIsWrong) {
  const std::pair<std::string, std::string> cases[] = {
      {"", "f.json: not valid JSON: it is empty"},
      {"{\"a\": [1,", "may be truncated"},
      {"{\n \"a\": oops}", "line 2, column 7"},
      {"[1, 2,\n]", "no comma may come before ']'"},
      {"// note\n[1]", "JSON has no comments"},
      {"[1] [2]", "line 1, column 5"},
      {std::string("[1]\0x", 5), "zero byte"},
      {"[1e999]", "line 1, column 2"},
      {std::string(1'000'000, '['), "deeper than the limit of 200"},
  };
  for (const auto& row : cases) EXPECT_TRUE(throws([&] { Json::parse(row.first, "f.json"); }, row.second));
}

TEST(Json, AccessorsNameTheKey) {
  const Json json = Json::parse(R"({"units": 2.5, "shape": [null, 3], "none": null})");
  EXPECT_TRUE(throws([&] { json.get_int("units"); }, "\"units\" must be"));
  EXPECT_TRUE(throws([&] { json.at("name"); }, "\"name\" is missing"));
  EXPECT_EQ(json.get_ints("shape"), (Ints{-1, 3}));
  EXPECT_EQ(json.get_int("none", 7), 7);
  EXPECT_TRUE(json["missing"]["deeper"].is_null());
}

TEST(JsonTensor, TakesItsTypeFromTheValues) {
  const std::pair<const char*, DType> cases[] = {{"[[1,2],[3,4]]", DType::Int32},
                                                 {"[1.5,2.0]", DType::Float32},
                                                 {"true", DType::Bool},
                                                 {R"([["a"],[""]])", DType::String},
                                                 {"[[],[]]", DType::Float32}};
  for (const auto& [text, dtype] : cases) {
    const Tensor values = io::tensor_from_json(Json::parse(text));
    EXPECT_EQ(values.dtype(), dtype) << text;
    EXPECT_EQ(io::tensor_to_json(values).dump(), text);
  }
}

TEST(JsonTensor, RefusesWhatIsNoTensor) {
  const std::pair<const char*, const char*> cases[] = {{"[[1,2],[3]]", "expected 2 items at [1], got [3]"},
                                                       {"[1,\"2\"]", "expected a number at [1]"},
                                                       {"[1,null]", "got null"},
                                                       {"[1,2.5]", "element 1 is 2.5, which int32 cannot hold"}};
  for (const auto& row : cases) {
    EXPECT_TRUE(throws([&] { io::tensor_from_json(Json::parse(row.first), DType::Int32, "x"); }, row.second));
  }
}

}  // namespace
}  // namespace weft::test
