#include "cli/command.h"
#include "onnx/model_builder.h"

namespace weft::test {
namespace {

using OnnxCommand = Command;

TEST_F(OnnxCommand, RunsInspectsAndTimesAModel) {
  OnnxGraph graph;
  graph.input("ids", DType::Int64, "length").weight("table", literal("[0.5, 2]")).node("Gather", "table ids", "y");
  dir.write("m.onnx", graph.output("y").bytes());
  dir.write("ids.json", "[1, 1, 0]");
  ASSERT_TRUE(prints("run m.onnx --input ids.json --out-dir o"));
  EXPECT_TRUE(are({tensor_in("o/0.npy")}, "[2.0, 2, 0.5]"));
  EXPECT_TRUE(prints("inspect m.onnx", {"ONNX model, 2 parameters", "Gather", "Unsupported: none"}));
  EXPECT_TRUE(prints("bench m.onnx --json --runs 2", {"median_ms"}));
  ASSERT_TRUE(prints("convert m.onnx web", {"ids (int32 [?])"}));
  ASSERT_TRUE(prints("run web --input ids.json --out-dir w"));
  EXPECT_TRUE(are({tensor_in("w/0.npy")}, "[2.0, 2, 0.5]"));

  dir.write("odd.onnx", graph.node("Odd", "y", "a").node("Even", "a", "b").bytes());
  EXPECT_TRUE(prints("inspect odd.onnx", {"Unsupported: Even, Odd"}));
  EXPECT_TRUE(fails("run odd.onnx --input ids.json", 1, {"odd.onnx", "Even; Odd"}));
}

}  // namespace
}  // namespace weft::test
