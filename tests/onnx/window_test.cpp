#include "onnx/model_builder.h"
#include "weft/autodiff.h"
#include "weft/ops.h"

namespace weft::test {
namespace {

const std::string kLine = "[1.0, 2, 3, 4, 5]@1x1x5";
const std::string kSquare = "[1.0, 2, 3, 4]@1x1x2x2";
const std::string kPlane = "[1.0, 2, 3, 4, 5, 6, 7, 8, 9]@1x1x3x3";
const std::string kRamp = "[0.0, 4, 8, 12]@1x1x4";

Tensor apply_op(std::string_view op, std::string_view attributes, const Tensors& inputs) {
  return run_onnx_op(op, attributes, inputs)[0];
}

}  // namespace

TEST(OnnxWindows, Convolutions) {
  const std::string taps = "; [1.0, 10]@1x1x2";
  const OnnxRow rows[] = {
      {"Conv", "", kPlane + "; " + kSquare + "; [0.5]", "[37.5, 47.5, 67.5, 77.5]@1x1x2x2"},
      {"Conv", "auto_pad=SAME_UPPER strides=[2]", kLine + taps, "[21.0, 43, 5]@1x1x3"},
      {"Conv", "auto_pad=SAME_LOWER strides=[2]", kLine + taps, "[10.0, 32, 54]@1x1x3"},
      {"Conv", "dilations=[3] pads=[1,0]", kLine + taps, "[30.0, 41, 52]@1x1x3"},
      {"Conv", "group=2", "[1.0, 2, 3, 4]@1x2x2; [1.0, 2, 3, 4]@4x1x1", "[1.0, 2, 2, 4, 9, 12, 12, 16]@1x4x2"},
      {"Conv", "group=2", kLine + taps, "!do not make 2 groups"},
      {"Conv", "kernel_shape=[3]", kLine + taps, "!kernel_shape is [3]"},
      {"ConvTranspose", "strides=[3] output_padding=[1]", "[1.0, 2]@1x1x2" + taps + "; [1.0]",
       "[2.0, 11, 1, 3, 21, 1]@1x1x6"},
      {"ConvTranspose", "pads=[1,0]", "[1.0, 2]@1x1x2" + taps, "[12.0, 20]@1x1x2"},
      {"ConvTranspose", "auto_pad=SAME_UPPER", "[1.0, 2]@1x1x2" + taps, "[1.0, 12]@1x1x2"},
      {"ConvTranspose", "output_shape=[5]", "[1.0, 2]@1x1x2" + taps, "[1.0, 12, 20, 0, 0]@1x1x5"},
      {"ConvInteger", "pads=[1,0]", "uint8 [3, 5]@1x1x2; uint8 [1, 2, 3, 4]@2x1x2; uint8 2; uint8 [0, 4]",
       "[2, 7, 0, -1]@1x2x2"},
      {"QLinearConv", "", "uint8 [11, 13, 255]@1x1x3; 0.5; uint8 10; int8 [2]@1x1x1; 1.0; int8 0; 2.0; uint8 200; [0]",
       "uint8 [200, 202, 255]@1x1x3"},
      {"DeformConv", "",
       kSquare + "; [2.0]@1x1x1x1; [0.5, 0, 0, 0, 0, 0.5, -1, 0]@1x2x2x2; [1.0]; [1.0, 1, 1, 0.5]@1x1x2x2",
       "[5.0, 3, 1, 5]@1x1x2x2"},
      {"Col2Im", "pads=[1,0]", "[1.0, 2, 3, 10, 20, 30]@1x2x3; int64 [3]; int64 [2]", "[12.0, 23, 30]@1x1x3"},
  };
  expect_onnx_rows(rows);
}

TEST(OnnxWindows, IntegerSumsStayExactPastFloat32) {
  for (const std::int64_t channels : {1001, 33001}) {
    const Tensor values = fill({1, channels, 1}, scalar(255, DType::UInt8));
    EXPECT_EQ(apply_op("ConvInteger", "", {values, values}).item<std::int32_t>(), channels * 255 * 255);
    // Constant weights are looked at, and need no splitting if they are small.
    for (const int level : {-1, -127}) {
      OnnxGraph graph;
      graph.input("x", DType::UInt8).weight("w", fill(values.shape(), scalar(level, DType::Int8)));
      graph.node("ConvInteger", "x w", "y").output("y", DType::Int32);
      EXPECT_EQ(graph.model()->predict({values})[0].item<std::int32_t>(), channels * 255 * level);
    }
  }
}

TEST(OnnxWindows, IntegerFiltersAreConvolvedDirectly) {
  OnnxGraph graph;
  graph.input("x", DType::UInt8).weight("w", cast(random_tensor({32, 32, 3, 3}, 1, -100, 100), DType::Int8));
  graph.node("ConvInteger", "x w", "y").output("y", DType::Int32);
  const std::string plan = graph.model()->describe_plan({{"x", zeros({1, 32, 26, 26}, DType::UInt8)}});
  EXPECT_EQ(plan.find("winograd"), std::string::npos) << plan;
}

TEST(OnnxWindows, Pools) {
  const OnnxRow rows[] = {
      {"MaxPool", "kernel_shape=[2] strides=[2] ceil_mode=1", kLine, "[2.0, 4, 5]@1x1x3"},
      {"MaxPool", "kernel_shape=[1] strides=[2] ceil_mode=1", kRamp, "[0.0, 8]@1x1x2"},
      {"MaxPool", "kernel_shape=[2] dilations=[2]", "int8 [-5, 1, -7, 0]@1x1x4", "int8 [-5, 1]@1x1x2"},
      {"MaxPool", "kernel_shape=[2,2]", "[1.0, 4, 3, 2, 1, 2, 5, 0]@1x2x2x2", "[4.0, 5]@1x2x1x1; int64 [1, 6]@1x2x1x1"},
      {"MaxPool", "kernel_shape=[2,2] storage_order=1", "[1.0, 4, 3, 2]@1x1x2x2", "[4.0]@1x1x1x1; int64 [2]@1x1x1x1"},
      {"AveragePool", "kernel_shape=[3] strides=[3] pads=[1,0]", kLine, "[1.5, 4]@1x1x2"},
      // The last window reaches past the padding, and that part is not counted.
      {"AveragePool", "kernel_shape=[3] strides=[2] pads=[1,0] ceil_mode=1 count_include_pad=1", kLine,
       "[1.0, 3, 4.5]@1x1x3"},
      {"LpPool", "kernel_shape=[2] p=1 pads=[0,1]", "[3.0, -4]@1x1x2", "[7.0, 4]@1x1x2"},
      {"GlobalLpPool", "", "[3.0, -4]@1x1x2", "[5.0]@1x1x1"},
      {"GlobalAveragePool", "", kPlane, "[5.0]@1x1x1x1"},
      {"GlobalMaxPool", "", kPlane, "[9.0]@1x1x1x1"},
      {"MaxUnpool", "kernel_shape=[2] strides=[2]", "[5.0, 6]@1x1x2; int64 [1, 2]@1x1x2", "[0.0, 5, 6, 0]@1x1x4"},
      {"MaxUnpool", "kernel_shape=[2] strides=[2]", "[5.0, 6]@1x1x2; int64 [1, 2]@1x1x2; int64 [1, 1, 5]",
       "!runtimes differ"},
  };
  expect_onnx_rows(rows);
}

TEST(OnnxWindows, Normalizations) {
  const std::string pairs = "[1.0, 3, 2, 6]@1x2x2; [2.0, 1]; [0.0, 5]";
  const OnnxRow rows[] = {
      {"BatchNormalization", "epsilon=0.0", pairs + "; [1.0, 0]; [1.0, 4]", "[0.0, 4, 6, 8]@1x2x2"},
      {"BatchNormalization", "epsilon=0.0 training_mode=1 momentum=0.5", pairs + "; [1.0, 0]; [1.0, 2]",
       "[-2.0, 2, 4, 6]@1x2x2; [1.5, 2]; [1.0, 3]"},
      {"InstanceNormalization", "epsilon=0.0", pairs, "[-2.0, 2, 4, 6]@1x2x2"},
      {"LRN", "size=2 alpha=2.0 beta=0.5 bias=0.0", "[3.0, 4]@1x2x1x1", "[0.6, 1]@1x2x1x1"},
  };
  expect_onnx_rows(rows);
}

TEST(OnnxWindows, Resizing) {
  const std::string to_two = kRamp + "; _; _; int64 [1, 1, 2]", doubled = "[0.0, 4]@1x1x2; _; [1.0, 1, 2]";
  const OnnxRow rows[] = {
      {"Resize", "", to_two, "[0.0, 8]@1x1x2"},
      {"Resize", "nearest_mode=round_prefer_ceil", to_two, "[4.0, 12]@1x1x2"},
      {"Resize", "mode=linear", doubled, "[0.0, 1, 3, 4]@1x1x4"},
      {"Resize", "mode=linear coordinate_transformation_mode=asymmetric", doubled, "[0.0, 2, 4, 4]@1x1x4"},
      {"Resize", "mode=linear coordinate_transformation_mode=align_corners", to_two, "[0.0, 12]@1x1x2"},
      {"Resize", "mode=linear coordinate_transformation_mode=align_corners", kLine + "; _; [1.0, 1, 0.5]",
       "!runtimes differ"},
      {"Resize", "mode=linear antialias=1", to_two, "[2.5, 9.5]@1x1x2"},
      {"Resize", "mode=cubic", to_two, "[1.625, 10.375]@1x1x2"},
      {"Resize", "mode=linear coordinate_transformation_mode=tf_crop_and_resize axes=[2] extrapolation_value=-1.0",
       kRamp + "; [0.5, 1.5]; _; int64 [3]", "[6.0, 12, -1]@1x1x3"},
      {"Resize", "axes=[2,3] keep_aspect_ratio_policy=not_larger", "[1, 2]@1x1x1x2; _; _; int64 [2, 9]",
       "[1, 1, 2, 2, 1, 1, 2, 2]@1x1x2x4"},
      {"Resize", "", kRamp, "!either scales or sizes"},
      {"Upsample", "scales=[1.0,1.0,1.5]", "[1.0, 2]@1x1x2", "[1.0, 1, 2]@1x1x3", 7},
      {"DepthToSpace", "blocksize=2", "[0, 1, 2, 3, 4, 5, 6, 7]@1x8x1x1", "[0, 2, 4, 6, 1, 3, 5, 7]@1x2x2x2"},
      {"DepthToSpace", "blocksize=2 mode=CRD", "[0, 1, 2, 3, 4, 5, 6, 7]@1x8x1x1", "[0, 1, 2, 3, 4, 5, 6, 7]@1x2x2x2"},
      {"SpaceToDepth", "blocksize=2", "[0, 2, 4, 6, 1, 3, 5, 7]@1x2x2x2", "[0, 1, 2, 3, 4, 5, 6, 7]@1x8x1x1"},
  };
  expect_onnx_rows(rows);
}

TEST(OnnxWindows, SamplingAndBoxes) {
  const std::string grid = kSquare + "; [0.0, 0, 1, -0.5, 1.5, 0.5]@1x1x3x2";
  const std::string boxes = "[0.0, 0, 1, 1, 0, 0.1, 1, 1, 2, 2, 3, 3]@1x3x4; [0.8, 0.9, 0.3]@1x1x3; int64 [5]; [0.5]";
  const OnnxRow rows[] = {
      {"GridSample", "", grid, "[2.5, 1, 0]@1x1x1x3"},
      {"GridSample", "padding_mode=border", grid, "[2.5, 2, 4]@1x1x1x3"},
      {"GridSample", "padding_mode=reflection align_corners=1", grid, "[2.5, 2.5, 3.25]@1x1x1x3"},
      {"AffineGrid", "", "[2.0, 0, 1, 0, 1, 3]@1x2x3; int64 [1, 1, 1, 2]", "[0.0, 3, 2, 3]@1x1x2x2"},
      {"RoiAlign", "output_width=2", kPlane + "; [[1.0, 0, 3, 2]]; int64 [0]", "[3.5, 4.5]@1x1x1x2"},
      {"RoiAlign", "", kPlane + "; [[1.0, 0, 3, 2]]; int64 [1]", "!batch index 1"},
      {"NonMaxSuppression", "", boxes, "int64 [[0, 0, 1], [0, 0, 2]]"},
      {"NonMaxSuppression", "", boxes + "; [0.3]", "int64 [[0, 0, 1]]"},
  };
  expect_onnx_rows(rows);
}

TEST(OnnxWindows, ANetworkHasNoTransposesBetweenLayersAndHasGradients) {
  OnnxGraph graph;
  graph.input("x").output("y");
  graph.weight("w", random_tensor({4, 4, 3, 3}, 1)).weight("c", random_tensor({4}, 2, 0.5, 1));
  graph.weight("twice", literal("[1.0, 1, 2, 2]")).weight("wide", random_tensor({2, 8, 1, 1}, 3));
  graph.node("Conv", "x w c", "a", "pads=[1,1,1,1]")
      .node("BatchNormalization", "a c c c c", "b")
      .node("Tanh", "b", "t");
  graph.node("AveragePool", "t", "p", "kernel_shape=[2,2] strides=[2,2]").node("InstanceNormalization", "p c c", "n");
  graph.node("Resize", "n _ twice", "r", "mode=linear").node("GlobalAveragePool", "r", "g").node("Mul", "t g", "m");
  graph.node("Concat", "m r", "both", "axis=1").node("Conv", "both wide", "y");
  const std::shared_ptr<Model> model = graph.model();
  const Tensor x = random_tensor({1, 4, 6, 8}, 4);
  const std::string plan = model->describe_plan({{"x", x}});
  int transposes = 0;
  for (std::size_t at = 0; (at = plan.find("Transpose", at + 1)) != std::string::npos;) ++transposes;
  EXPECT_EQ(transposes, 2) << plan;
  expect_gradients([&](Inputs in) { return model->predict(in)[0]; }, {x});
}

}  // namespace weft::test
