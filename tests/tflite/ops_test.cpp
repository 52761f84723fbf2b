#include "weft/ops.h"
#include "tflite/model_writer.h"

namespace weft::test {
namespace {

std::string c_struct(const std::vector<std::int32_t>& fields) {
  return {reinterpret_cast<const char*>(fields.data()), fields.size() * sizeof(std::int32_t)};
}

const std::string kLiteFilter = "[1.0, 2, 3, 4]@1x2x2x1";

}  // namespace

TEST(TfliteOps, Floats) {
  const LiteRow rows[] = {
      {"CONV_2D", "1 0 2 1 1", kImage + "; " + kLiteFilter + "; [-20.0]", "[17.0, 1, 47, 13, 3, 0]@1x3x2x1"},
      {"CONV_2D", "1 1 1 1 0 2 1", kImage + "; " + kLiteFilter + "; [0.0]", "[43.0, 73]@1x2x1x1"},
      {"DEPTHWISE_CONV_2D", "2 1 1 1 2", "[1.0, 10]@1x1x1x2; [1.0, 2, 3, 4]@1x1x1x4; [0.0, 0, 0, 1]",
       "[1.0, 2, 30, 41]@1x1x1x4"},
      {"TRANSPOSE_CONV", "49 0 2 2", "[1, 2, 4, 1]; " + kLiteFilter + "; [1.0, 10]@1x1x2x1",
       "[1.0, 2, 10, 20, 3, 4, 30, 40]@1x2x4x1"},
      {"FULLY_CONNECTED", "8 3 0 1", "[1.0, 2, 3, 4]@1x2x2; [[1.0, 1]]; [0.5]", "[3.5, 6]@1x2x1"},
      {"FULLY_CONNECTED", "8 0 1", "[[1.0]]; [[1.0]]; [0.5]", "[[0.0]]", "", "option weights_format is not supported"},
      {"BATCH_MATMUL", "101 1 0", "[[1.0, 2]]; [[3.0, 4]]", "[[3.0, 4], [6, 8]]"},
      {"AVERAGE_POOL_2D", "5 0 2 2 2 2", kImage, "[3.0, 4.5, 7.5, 9]@1x2x2x1"},
      {"MAX_POOL_2D", "5 1 1 1 3 1 3", kImage, "[3.0, 6, 6]@1x3x1x1"},
      {"RESIZE_BILINEAR", "15 0 0 0 1", "[0.0, 4]@1x1x2x1; [1, 4]", "[0.0, 1, 3, 4]@1x1x4x1"},
      {"SOFTMAX", "9 0.5", "[[0.0, 2.1972246]]", "[[0.25, 0.75]]"},
      {"DIV", "29", "[7, -7]; [2, 2]", "[3, -3]"},
      {"MEAN", "27 1", "[[1.0, 2], [3, 6]]; [1, -1]", "[[1.5], [4.5]]"},
      {"SUM", "27", "[1.0, 2]; int32 []", "[1.0, 2]"},
      {"ARG_MAX", "40 4", kMatrix + "; 1", "int64 [2, 2]"},
      {"RESHAPE", "17 3,-1", kMatrix, "[[1, 2], [3, 4], [5, 6]]"},
      {"STRIDED_SLICE", "32 0 0 0 0 0 1", kMatrix + "; [1, 1]; [1, 2]; [1, 1]", "[[5, 6]]"},
      {"SPLIT_V", "79 2", kMatrix + "; [1, -1]; 1", "[[1], [4]]; [[2, 3], [5, 6]]"},
      {"SELECT", "", "[true, false]; [[1, 2], [3, 4]]; [[5, 6], [7, 8]]", "[[1, 2], [7, 8]]"},
      {"DYNAMIC_UPDATE_SLICE", "", kMatrix + "; [[8, 9]]; [1, 5]", "[[1, 2, 3], [4, 8, 9]]"},
      {"GATHER", "23 1", kMatrix + "; [3]", "[[0], [0]]", "", "index 3 is not in [0, 2]"},
      {"RANGE", "", "5; 0; -2", "[5, 3, 1]"},
      {"NON_MAX_SUPPRESSION_V4", "", kBoxes + "; 3; 0.5; 0.0", "[1, 2, 0]; 2"},
      {"RELU@1", "", "[1.0]", "[1.0]", "", "RELU: a custom op has this name"},
      {"@1", "", "[1.0]", "[1.0]", "", "a custom op has no name"},
      {"RELU", "10 1", "[1.0]", "[1.0]", "", "option axis is not supported"},
      {"ADD", "11 5", "[1.0]; [1.0]", "[1.0]", "", "fused activation 5"},
  };
  expect_lite_rows(rows);
}

TEST(TfliteOps, Quantized) {
  const LiteRow rows[] = {
      {"QUANTIZE", "", "[0.3, -0.8, 100, -100]", "int8 [4, 1, 127, -128]", "_ 0.5/3"},
      {"QUANTIZE", "", "int8 [-128, 5]", "uint8 [0, 133]", "0.5/0 0.5/128"},
      {"DEQUANTIZE", "", "uint8 [0, 200]", "[-50.0, 50]", "0.5/100"},
      {"DEQUANTIZE", "", "float16 [0.5, -3]", "[0.5, -3]"},
      // The padding holds the zero point, each channel has its scale, and RELU6 ends at level 60.
      {"CONV_2D", "1 0 1 1 3", "int8 [12, 30]@1x1x2x1; int8 [1, 2, -3, 0]@2x1x2x1; [1, 37]",
       "int8 [-67, -84, -89, -110]@1x1x2x2", "0.1/10 1,0.85/0/0 0.1,0.085/0 0.1/-110"},
      {"FULLY_CONNECTED", "8 3", "uint8 [[130, 120], [255, 0]]; uint8 [[110, 90]]; [3]", "uint8 [[15], [65]]",
       "0.1/128 0.1/100 0.01/0 0.1/5"},
      {"ADD", "11", "int8 [10, 127]; int8 [3, 127]", "int8 [11, 127]", "0.5/0 0.2/1 0.5/0"},
      {"AVERAGE_POOL_2D", "5 1 2 1 2 1", "int8 [2, 3, -2, -3]@1x1x4x1", "int8 [3, -3]@1x1x2x1", "0.5/7 0.5/7"},
      {"PAD", "", "int8 [1]; [[1, 0]]", "int8 [-9, 1]", "0.5/-9 _ 0.5/-9"},
      {"CONCATENATION", "10", "uint8 [10]; uint8 [10]", "uint8 [10, 20]", "1/0 2/0 1/0"},
      {"LOGISTIC", "", "int8 [0, 127, -11]", "int8 [0, 127, -64]", "0.1/0 0.00390625/-128"},
      {"CAST", "", "uint8 [7]", "[7.0]", "0.5/3"},
      // With float inputs, these are rounded too: 0.304 becomes 30 steps of 0.01.
      {"FULLY_CONNECTED", "8 0 0 0 1", "[[0.304, 2.55]]; int8 [[100, 0]]; [1.0]", "[[16.0]]", "_ 0.5/0"},
      {"FULLY_CONNECTED", "8", "[[0.304, -1.27]]; int8 [[100, 0]]; [1.0]", "[[16.0]]", "_ 0.5/0"},
      {"EMBEDDING_LOOKUP", "", "[1]; int8 [[1, 2], [3, 4]]", "[[6.0, 8]]", "_ 0.5,2/0/0"},
  };
  expect_lite_rows(rows);
}

TEST(TfliteOps, MediaPipe) {
  const std::string pool = c_struct({1, 2, 1, 2, 1, 0, 0, 0, 0, 0});
  const std::string shift = "[1.0, 0, 0, 0.5, 0, 1, 0, 1, 0, 0, 1, 0, 0, 0, 0, 1]@1x4x4";
  const LiteRow rows[] = {
      {"Convolution2DTransposeBias", c_struct({1, 2, 2}), "[1.0, 10, 0, 0]@1x2x2x1; " + kLiteFilter + "; [1.0]",
       "[2.0, 3, 11, 21, 4, 5, 31, 41, 1, 1, 1, 1, 1, 1, 1, 1]@1x4x4x1"},
      {"MaxPoolingWithArgmax2D", pool, "[1.0, 2, 4, 3]@1x1x4x1", "[2.0, 4]@1x1x2x1; [1.1, 0.1]@1x1x2x1"},
      {"MaxUnpooling2D", pool, "[2.0, 4]@1x1x2x1; [1.1, 0.1]@1x1x2x1", "[0.0, 2, 4, 0]@1x1x4x1"},
      {"Resampler", "", kImage + "; [0.5, 1, 2.5, 0]@1x1x2x2", "[4.5, 1.5]@1x1x2x1"},
      {"TransformLandmarks@2", "", "[1.0, 2, 3]@1x1x3; " + shift, "[1.5, 3, 3]@1x1x3"},
      {"TransformLandmarks", "", "[1.0, 2, 3]@1x1x3; " + shift, "[0.0]", "", "version 1 is not supported"},
      {"TransformTensorBilinear@2", flex_map("output_height=1 output_width=3"), kImage + "; " + shift,
       "[4.5, 5.5, 0]@1x1x3x1"},
      // The landmarks point down the image, so the crop is turned by a right angle.
      {"Landmarks2TransformMatrix@2",
       flex_map("left_rotation_idx=0 output_height=2 output_width=4 right_rotation_idx=1 scale_x=1.0 scale_y=1.0 "
                "subset_idxs=0,2 target_rotation_radians=0.0"),
       "[1.0, 0, 0, 1, 8, 0, 7, 8, 0]@1x3x3", "[0.0, -3, 0, 7, 2, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1]@1x4x4"},
  };
  expect_lite_rows(rows);
}

TEST(TfliteOps, DetectionPostProcess) {
  const std::string inputs =
      "[0.0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0]@1x3x4; [1.0, 0.9, 0.2, 1, 0.1, 0.8, 1, 0.1, 0.25]@1x3x3; "
      "[[0.5, 0.5, 1, 1], [0.5, 0.5, 1, 1], [0.5, 5.5, 1, 1]]";
  const auto options = [](const std::string& regular, const std::string& more = "") {
    return flex_map(
        "h_scale=5.0 max_classes_per_detection=1 max_detections=3 nms_iou_threshold=0.5 nms_score_threshold=0.25 "
        "num_classes=2 use_regular_nms=" +
        regular + " w_scale=5.0 x_scale=10.0 y_scale=10.0" + more);
  };
  const LiteRow rows[] = {
      {"TFLite_Detection_PostProcess", options("0"), inputs,
       "[0.0, 0, 1, 1, 0, 5, 1, 6, 0, 0, 0, 0]@1x3x4; [[0.0, 1, 0]]; [[0.9, 0.25, 0]]; [2.0]"},
      {"TFLite_Detection_PostProcess", options("1"), inputs,
       "[0.0, 0, 1, 1, 0, 0.1, 1, 1.1, 0, 5, 1, 6]@1x3x4; [[0.0, 1, 1]]; [[0.9, 0.8, 0.25]]; [3.0]"},
      {"TFLite_Detection_PostProcess", options("1", " zoom=2"), inputs, "0.0; 0.0; 0.0; 0.0", "",
       "option zoom is not supported"},
  };
  expect_lite_rows(rows);
}

TEST(TfliteOps, LstmHasTheGatesOfTheBasicCell) {
  constexpr int kUnits = 3, kSteps = 6;
  const Tensor x = random_tensor({2, kSteps, 4}, 1), kernel = random_tensor({4 + kUnits, 4 * kUnits}, 2),
               bias = random_tensor({4 * kUnits}, 3);
  LiteModel model;
  std::vector<int> inputs(24, -1);
  inputs[0] = model.input("x", DType::Float32, {-1, kSteps, 4});
  for (int gate = 0; gate < 4; ++gate) {
    const int column = std::array{0, 2, 1, 3}[gate] * kUnits;
    inputs[1 + gate] = model.weight(transpose(slice(kernel, {0, column}, {4, kUnits})));
    inputs[5 + gate] = model.weight(transpose(slice(kernel, {4, column}, {kUnits, kUnits})));
    inputs[12 + gate] = model.weight(slice(bias, column, kUnits));
  }
  for (const int state : {18, 19})
    inputs[state] = model.variable(state == 18 ? "h" : "c", DType::Float32, {2, kUnits}, "", {{5, flat(1)}});
  const int y = model.variable("y", DType::Float32, {2, kSteps, kUnits});
  model.node("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, {y}, "71 4");
  model.end_subgraph({y});

  const auto outputs_from = [&](LstmState state) {
    Tensors outputs;
    for (const Tensor& step : unstack(x, 1))
      outputs.push_back((state = basic_lstm_cell(0.0F, kernel, bias, step, state)).h);
    return stack(outputs, 1);
  };
  const Tensor expected = outputs_from({zeros({2, kUnits}), zeros({2, kUnits})});
  const std::shared_ptr<Model> loaded = model.load();
  for (int call = 0; call < 2; ++call) EXPECT_TRUE(is_close(loaded->predict({x})[0], expected));
  EXPECT_TRUE(is_close(loaded->predict({slice_axis(x, 0, 0, 1)})[0], slice_axis(expected, 0, 0, 1)));

  const Tensor c = random_tensor({2, kUnits}, 4), h = random_tensor({2, kUnits}, 5);
  EXPECT_TRUE(is_close(loaded->execute({{"x", x}, {"c", c}, {"h", h}})[0], outputs_from({.c = c, .h = h})));
}

}  // namespace weft::test
