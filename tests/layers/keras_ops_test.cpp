// The functions of `keras.ops`, against the values that Keras 3.16 gives in a functional model.
#include "layers/helpers.h"
#include "weft/autodiff.h"

namespace weft::test {
namespace {

/// The inputs are the positional arguments, unless the options have "args".
Tensors call_op(const std::string& function, const Tensors& values, const std::string& options) {
  Json arguments = json("{" + options + "}"), positional = Json::array();
  for (std::size_t i = 0; i < values.size(); ++i) positional.push_back(Json::object({{"tensor", i}}));
  if (!arguments.contains("args")) arguments.set("args", positional);
  LayerCall call{.training = true};
  return call.apply(Layer("Op", Json::object({{"function", function}})), values, arguments);
}

struct OpRow {
  std::string function;
  Tensors inputs;
  std::string options;
  std::string expected;
};

void expect_rows(const std::vector<OpRow>& rows) {
  for (const auto& [function, inputs, options, expected] : rows)
    EXPECT_TRUE(are(call_op(function, inputs, options), expected, 1e-4)) << function;
}

TEST(KerasOps, Elementwise) {
  expect_rows({
      {"Cbrt", {wave({4}, 1)}, "", "[0.944089, 0.968803, 0.52063, -0.911299]"},
      {"Sinc", {wave({4}, 1)}, "", "[0.180703, 0.0984057, 0.967562, 0.290985]"},
      {"I0", {wave({4}, 1)}, "", "[1.18501, 1.21764, 1.00499, 1.1484]"},
      {"Erfinv", {wave({4}, 1)}, "", "[0.997046, 1.19621, 0.125724, -0.825216]"},
      {"Lgamma", {wave({4}, 1)}, "", "[0.113966, 0.05944, 1.89204, 1.59584]"},
      {"Signbit", {wave({4}, 1)}, "", "[false, false, false, true]"},
      {"Hypot", {wave({4}, 1), wave({4}, 2)}, "", "[1.23891, 0.920183, 0.769847, 1.22159]"},
      {"Copysign", {wave({4}, 1), wave({4}, 2)}, "", "[0.841471, 0.909297, -0.14112, -0.756802]"},
      {"Logaddexp2", {wave({4}, 1), wave({4}, 2)}, "", "[1.87578, 1.57574, 0.760917, 0.145673]"},
      {"Fmod", {wave({4}, 1), wave({4}, 2)}, "", "[0.841471, 0.0625774, 0.14112, -0.756802]"},
      {"Fmax",
       {literal("[1.5, nan, -2.0, nan, nan, nan]@2x3"), wave({2, 3}, 2)},
       "",
       "[1.5, 0.14112, -0.756802, -0.958924, -0.279415, 0.656987]@2x3"},
      {"Gcd", {literal("[12, -18, 0]")}, "'args': [{'tensor': 0}, 8]", "[4, 2, 8]"},
      {"Lcm", {literal("[12, -18, 0]")}, "'args': [{'tensor': 0}, 8]", "[24, 72, 0]"},
      {"BitwiseXor", {literal("[12, -18, 0]")}, "'args': [{'tensor': 0}, 5]", "[9, -21, 5]"},
      {"NanToNum",
       {literal("[1.5, nan, -2.0, nan, nan, nan]@2x3")},
       "'nan': 3.0",
       "[1.5, 3.0, -2.0, 3.0, 3.0, 3.0]@2x3"},
  });
}

TEST(KerasOps, Arrays) {
  expect_rows({
      {"Rot90",
       {wave({2, 3}, 1)},
       "'k': 3, 'axes': [0, 1]",
       "[-0.756802, 0.841471, -0.958924, 0.909297, -0.279415, 0.14112]@3x2"},
      {"Dstack",
       {wave({2}, 1), wave({2}, 2)},
       "'args': [[{'tensor': 0}, {'tensor': 1}]]",
       "[0.841471, 0.909297, 0.909297, 0.14112]@1x2x2"},
      {"ColumnStack",
       {wave({2}, 1), wave({2}, 2)},
       "'args': [[{'tensor': 0}, {'tensor': 1}]]",
       "[0.841471, 0.909297, 0.909297, 0.14112]@2x2"},
      {"ArraySplit",
       {wave({4}, 1)},
       "'indices_or_sections': 3, 'axis': 0",
       "[0.841471, 0.909297]; [0.14112]; [-0.756802]"},
      {"Diagonal", {wave({2, 3}, 1)}, "'offset': 1, 'axis1': 0, 'axis2': 1", "[0.909297, -0.279415]"},
      {"Trace", {wave({2, 3}, 1)}, "'offset': 0, 'axis1': 0, 'axis2': 1", "-0.117453"},
      {"Tril", {wave({2, 3}, 1)}, "'k': 0", "[0.841471, 0.0, 0.0, -0.756802, -0.958924, 0.0]@2x3"},
      {"Argsort", {wave({2, 3}, 1)}, "'axis': -1", "[2, 0, 1, 1, 0, 2]@2x3"},
      {"Digitize", {wave({4}, 1)}, "'args': [{'tensor': 0}, [-0.8, 0.5]]", "[2, 2, 1, 1]"},
      {"Linspace",
       {wave({1}, 1), wave({1}, 2)},
       "'num': 3, 'endpoint': false, 'retstep': false, 'axis': 0",
       "[0.841471, 0.86408, 0.886689]@3x1"},
      {"Meshgrid",
       {wave({2}, 1), wave({1}, 2)},
       "'indexing': 'xy'",
       "[0.841471, 0.909297]@1x2; [0.909297, 0.909297]@1x2"},
      {"Vander",
       {wave({2}, 1)},
       "'N': 3, 'increasing': false",
       "[0.708073, 0.841471, 1.0, 0.826822, 0.909297, 1.0]@2x3"},
      {"UnravelIndex", {literal("[5, 2]")}, "'shape': [2, 3]", "[1, 0]; [2, 2]"},
      {"SliceUpdate",
       {wave({2, 3}, 1), wave({1, 2}, 2)},
       "'args': [{'tensor': 0}, [1, 2], {'tensor': 1}]",
       "[0.841471, 0.909297, 0.14112, -0.756802, 0.909297, 0.14112]@2x3"},
      {"ScatterUpdate",
       {wave({4}, 1), wave({2}, 2)},
       "'args': [{'tensor': 0}, [[1], [1]], {'tensor': 1}], 'reduction': 'add'",
       "[0.841471, 1.95971, 0.14112, -0.756802]"},
      {"SaturateCast", {literal("[240, -360, 0]")}, "'dtype': 'int8'", "int8 [127, -128, 0]"},
      {"Rearrange",
       {wave({1, 4}, 1)},
       "'args': [{'tensor': 0}, 'b (h w) -> b w h'], 'h': 2",
       "[0.841471, 0.14112, 0.909297, -0.756802]@1x2x2"},
      {"Select",
       {literal("[true, false]"), wave({2}, 2)},
       "'args': [[{'tensor': 0}], [{'tensor': 1}], 7.0]",
       "[0.909297, 7.0]"},
  });
}

TEST(KerasOps, Statistics) {
  expect_rows({
      {"Nanmean", {literal("[1.5, nan, -2.0, nan, nan, nan]@2x3")}, "'axis': 1, 'keepdims': false", "[-0.25, nan]"},
      {"Nanstd", {literal("[1.5, nan, -2.0, nan, nan, nan]@2x3")}, "'axis': 1, 'keepdims': false", "[1.75, nan]"},
      {"Nanmax", {literal("[1.5, nan, -2.0, nan, nan, nan]@2x3")}, "'axis': 1, 'keepdims': false", "[1.5, nan]"},
      {"Nanargmin", {literal("[1.5, nan, -2.0, nan, nan, nan]@2x3")}, "'axis': 1, 'keepdims': false", "[2, -1]"},
      {"Nanmedian", {literal("[1.5, nan, -2.0, nan, nan, nan]@2x3")}, "'axis': 1, 'keepdims': false", "[-0.25, nan]"},
      {"Nancumsum",
       {literal("[1.5, nan, -2.0, nan, nan, nan]@2x3")},
       "'axis': 1",
       "[1.5, 1.5, -0.5, 0.0, 0.0, 0.0]@2x3"},
      {"Median", {wave({4}, 1)}, "'keepdims': false", "0.491295"},
      {"Percentile",
       {wave({11}, 1)},
       "'args': [{'tensor': 0}, [30, 77]], 'method': 'higher', 'keepdims': false",
       "[-0.279415, 0.841471]"},
      {"Quantile", {wave({4}, 1)}, "'args': [{'tensor': 0}, 0.3], 'method': 'lower', 'keepdims': false", "0.0513278"},
      {"Diff", {wave({4}, 1)}, "'n': 2, 'axis': -1", "[-0.836004, -0.129745]"},
      {"Trapezoid", {wave({2, 3}, 1)}, "'dx': 0.5, 'axis': -1", "[0.700296, -0.738517]"},
      {"Corrcoef", {wave({2, 3}, 1)}, "", "[1.0, -0.977185, -0.977185, 1.0]@2x2"},
      {"Histogram", {wave({9}, 1)}, "'bins': 2", "[3.0, 6.0]; [-0.958924, 0.0152169, 0.989358]"},
      {"Bincount", {literal("[2, 0, 2]")}, "'minlength': 4, 'sparse': false", "[1, 0, 2, 0]"},
      {"SegmentMax",
       {wave({4}, 1), literal("[1, 0, 1, 0]")},
       "'num_segments': 2, 'sorted': false",
       "[0.909297, 0.841471]"},
      {"IsIn",
       {literal("[12, -18, 0]")},
       "'args': [{'tensor': 0}, [0, 12]], 'assume_unique': false, 'invert': false",
       "[true, false, true]"},
      {"CDist", {wave({2, 2}, 1), wave({1, 2}, 2)}, "", "[0.771166, 1.18168]@2x1"},
  });
}

TEST(KerasOps, LinearAlgebra) {
  expect_rows({
      {"Dot", {wave({2, 3}, 1), wave({1, 3, 2}, 2)}, "", "[0.0375577, -0.660485, 0.115631, 0.629164]@2x1x2"},
      {"Tensordot", {wave({2, 3}, 1), wave({2, 3}, 2)}, "'axes': [[1, 0], [1, 0]]", "1.59675"},
      {"Kron",
       {wave({2}, 1), wave({2, 2}, 2)},
       "",
       "[0.765147, 0.118748, 0.826822, 0.12832, -0.636827, -0.806907, -0.688159, -0.871947]@2x4"},
      {"Cross",
       {wave({2, 3}, 1), wave({2, 3}, 2)},
       "'axisa': -1, 'axisb': -1, 'axisc': -1",
       "[-0.708073, 0.765147, -0.708073, -0.708073, 0.765147, -0.708073]@2x3"},
      {"Det", {wave({2, 2}, 1)}, "", "-0.765147"},
      {"Slogdet", {wave({2, 2}, 1)}, "", "-1.0; -0.267687"},
      {"Inv", {wave({2, 2}, 1)}, "", "[0.989094, 1.1884, 0.184435, -1.09975]@2x2"},
      {"Solve", {wave({2, 2}, 1), wave({2}, 2)}, "", "[1.06709, 0.0125096]"},
      {"SolveTriangular", {wave({2, 2}, 1), wave({2}, 2)}, "'lower': false", "[1.2821, -0.186469]"},
      {"Cholesky", {literal("[4.0, 1.0, 1.0, 3.0]@2x2")}, "'upper': true", "[2.0, 0.5, 0.0, 1.65831]@2x2"},
      {"CholeskyInverse",
       {literal("[4.0, 1.0, 1.0, 3.0]@2x2")},
       "'upper': false",
       "[0.0694444, -0.0277778, -0.0277778, 0.111111]@2x2"},
      {"Qr",
       {wave({2, 2}, 1)},
       "'mode': 'reduced'",
       "[-0.986227, -0.165397, -0.165397, 0.986227]@2x2; [-0.853222, -0.771601, 0.0, -0.896774]@2x2"},
      {"LuFactor", {wave({2, 2}, 1)}, "", "[0.841471, 0.909297, 0.167706, -0.909297]@2x2; [0, 1]"},
      {"Pinv", {wave({2, 3}, 1)}, "", "[3.35193, 2.82272, -1.26911, -1.86184, -4.72333, -4.83463]@3x2"},
      {"SVD", {wave({2, 3}, 1)}, "'full_matrices': true, 'compute_uv': false", "[1.76375, 0.119829]"},
      {"MatrixRank", {wave({3, 4}, 1)}, "", "2"},
      {"MatrixPower", {wave({2, 2}, 1)}, "'n': -2", "[1.19749, -0.131503, -0.0204089, 1.42863]@2x2"},
      {"Norm", {wave({2, 3}, 1)}, "'ord': 'nuc', 'keepdims': false", "1.88358"},
  });
}

TEST(KerasOps, Signals) {
  expect_rows({
      {"FFT2",
       {wave({2, 2}, 1), wave({2, 2}, 2)},
       "'args': [[{'tensor': 0}, {'tensor': 1}]]",
       "[1.13509, 0.830096, 2.36645, -0.965749]@2x2; [-0.665309, 0.970299, 2.76614, 0.566056]@2x2"},
      {"RFFT", {wave({4}, 1)}, "", "[1.13509, 0.700351, 0.830096]; [0.0, -1.6661, 0.0]"},
      {"IRFFT",
       {wave({3}, 1), wave({3}, 2)},
       "'args': [[{'tensor': 0}, {'tensor': 1}]]",
       "[0.700296, 0.104528, -0.209001, 0.245648]"},
      {"STFT",
       {wave({4}, 1)},
       "'sequence_length': 4, 'sequence_stride': 4, 'fft_length': 4, 'window': 'hann', 'center': true",
       "[1.75077, -0.841471, -0.0678264, 0.217367, -0.14112, 0.0648725]@2x3; [0.0, 0.0, 0.0, 0.0, 0.83305, 0.0]@2x3"},
      {"ISTFT",
       {wave({3, 3}, 1), wave({3, 3}, 2)},
       "'args': [[{'tensor': 0}, {'tensor': 1}]], 'sequence_length': 4, 'sequence_stride': 2, 'fft_length': 4, "
       "'window': 'hann', 'center': true",
       "[-0.209001, 0.266009, 0.220408, -0.403897]"},
      {"Correlate", {wave({2}, 1), wave({4}, 2)}, "'mode': 'same'", "[-1.50877, -0.56941, 0.893467, 0.826822]"},
  });
}

TEST(KerasOps, Networks) {
  expect_rows({
      {"AveragePool",
       {wave({1, 3, 3, 1}, 1)},
       "'pool_size': 2, 'strides': 2, 'padding': 'same'",
       "[0.00876041, -0.0691477, 0.823172, 0.412118]@1x2x2x1"},
      {"AdaptiveMaxPool",
       {wave({1, 3, 3, 1}, 1)},
       "'output_size': 2",
       "[0.909297, 0.909297, 0.989358, 0.989358]@1x2x2x1"},
      {"DepthwiseConv",
       {wave({1, 3, 2}, 1), wave({2, 2, 2}, 2)},
       "'strides': 1, 'padding': 'valid', 'dilation_rate': 1",
       "[0.725716, 0.211462, -1.43691, -1.18384, 0.396258, -0.610086, 0.296308, 0.610564]@1x2x4"},
      {"ConvTranspose",
       {wave({1, 2, 1}, 1), wave({3, 1, 1}, 2)},
       "'strides': 2, 'padding': 'same', 'dilation_rate': 1",
       "[0.765147, 0.118748, 0.189994, 0.12832]@1x4x1"},
      {"LayerNorm",
       {wave({2, 3}, 1), wave({3}, 2)},
       "'args': [{'tensor': 0}, {'tensor': 1}, null], 'axis': -1, 'rms_scaling': false",
       "[0.552116, 0.113252, 1.06687, -0.292854, -0.145569, -1.0244]@2x3"},
      {"RMSNorm", {wave({2, 3}, 1)}, "'axis': -1", "[1.16886, 1.26307, 0.196025, -1.04603, -1.3254, -0.386199]@2x3"},
      {"BinaryCrossentropy", {wave({2}, 1), wave({2}, 2)}, "'from_logits': true", "[0.482625, 0.637874]"},
      {"MultiHot",
       {literal("[0, 2]@1x2")},
       "'num_classes': 3, 'axis': -1, 'dtype': 'float32', 'sparse': false",
       "[1.0, 0.0, 1.0]@1x3"},
      {"CTCLoss",
       {literal("[1, 1, 0]@1x3"), wave({1, 5, 3}, 2)},
       "'args': [{'tensor': 0}, {'tensor': 1}, [2], [4]], 'mask_index': 0",
       "[3.27171]"},
      {"Unfold",
       {wave({1, 1, 2, 3}, 1)},
       "'kernel_size': 2, 'dilation': 1, 'padding': 0, 'stride': 1",
       "[0.841471, 0.909297, 0.909297, 0.14112, -0.756802, -0.958924, -0.958924, -0.279415]@1x4x2"},
      {"Fold",
       {wave({1, 4, 2}, 1)},
       "'output_size': [2, 3], 'kernel_size': 2, 'dilation': 1, 'padding': 0, 'stride': 1",
       "[0.841471, 1.05042, -0.756802, -0.958924, 0.377571, 0.989358]@1x1x2x3"},
  });
}

TEST(KerasOps, Images) {
  expect_rows({
      {"RGBToHSV", {literal("[0.2, 0.9, 0.4]@1x1x3")}, "", "[0.380952, 0.777778, 0.9]@1x1x3"},
      {"CropImages",
       {wave({1, 3, 3, 1}, 1)},
       "'top_cropping': 1, 'right_cropping': 1, 'target_height': 1, 'target_width': 2",
       "[-0.756802, -0.958924]@1x1x2x1"},
      {"AffineTransform",
       {wave({2, 2, 1}, 1)},
       "'args': [{'tensor': 0}, [1.0, 0.5, 0.0, 0.0, 1.0, 0.3, 0.0, 0.0]], 'interpolation': 'bilinear', 'fill_mode': "
       "'reflect', 'fill_value': 0",
       "[0.631366, 0.409467, -0.307841, -0.756802]@2x2x1"},
      {"MapCoordinates",
       {wave({2, 3}, 1)},
       "'args': [{'tensor': 0}, [[-0.5, 1.2], [2.5, 4.0]]], 'order': 1, 'fill_mode': 'mirror', 'fill_value': 0",
       "[-0.0469806, -0.437148]"},
      {"GaussianBlur",
       {wave({2, 2, 1}, 1)},
       "'kernel_size': [3, 3], 'sigma': [1.0, 1.0]",
       "[0.24505, 0.206746, 0.1076, 0.0387672]@2x2x1"},
      {"SobelEdges",
       {wave({1, 3, 2, 1}, 1)},
       "",
       "[-5.96046e-08, 0.0, 4.47035e-08, 0.0, -5.97822, 0.0, -5.97822, 0.0, -5.96046e-08, 0.0, 4.47035e-08, "
       "0.0]@1x3x2x1x2"},
      {"SSIM",
       {wave({1, 3, 3, 1}, 1), wave({1, 3, 3, 1}, 2)},
       "'max_val': 1.0, 'filter_size': 2, 'filter_sigma': 1.5, 'k1': 0.01, 'k2': 0.03",
       "[-0.134071]"},
      {"ExtractPatches",
       {wave({1, 3, 2, 1}, 1)},
       "'size': [2, 2], 'strides': [2, 2], 'dilation_rate': 1, 'padding': 'same'",
       "[0.841471, 0.909297, 0.14112, -0.756802, -0.958924, -0.279415, 0.0, 0.0]@1x2x1x4"},
      {"ReconstructPatches",
       {wave({1, 1, 2, 4}, 1)},
       "'size': [2, 2], 'strides': [1, 1], 'padding': 'valid', 'reduction': 'mean'",
       "[0.841471, -0.0248134, -0.279415, 0.14112, -0.049908, 0.989358]@1x2x3x1"},
      {"Resize",
       {wave({1, 3, 3, 1}, 1)},
       "'size': [2, 2], 'interpolation': 'lanczos3', 'antialias': true, 'crop_to_aspect_ratio': false, "
       "'pad_to_aspect_ratio': false, 'fill_mode': 'constant', 'fill_value': 0.0",
       "[0.176627, 0.0020032, 0.0991598, 0.164643]@1x2x2x1"},
      {"ScaleAndTranslate",
       {wave({4}, 1)},
       "'args': [{'tensor': 0}, [3], [0.7], [0.2]], 'spatial_dims': [0], 'method': 'cubic', 'antialias': true",
       "[0.896168, 0.640485, -0.520479]"},
  });
}

TEST(KerasOps, CausalAttentionCountsFromTheFirstKey) {
  const Tensors operands = {zeros({1, 2, 1, 1}), ones({1, 3, 1, 1}), literal("[2.0, 4, 9]@1x3x1x1")};
  EXPECT_TRUE(are(call_op("DotProductAttention", operands, "'is_causal': true"), "[2.0, 3]@1x2x1x1"));
  // A query that sees no key takes the mean.
  EXPECT_TRUE(are(call_op("DotProductAttention", operands, "'mask': [[false, false, false], [false, true, false]]"),
                  "[5.0, 4]@1x2x1x1"));
}

TEST(KerasOps, HaveKerassGradients) {
  const auto slope = [](const char* function, const Tensor& x, const char* options) {
    return grad([&](const Tensor& given) { return sum(call_op(function, {given}, options)[0]); })(x);
  };
  EXPECT_TRUE(are({slope("ExtractPatches", ones({2, 3, 1}), "'size': 2, 'strides': 1")}, "[1.0, 2, 1, 1, 2, 1]@2x3x1"));
  EXPECT_TRUE(are({slope("Nanmax", literal("[2.0, nan, 2]"), "")}, "[0.5, 0, 0.5]"));
  // The windows have two, three and two entries.
  EXPECT_TRUE(are({slope("AdaptiveMaxPool", literal("[1.0, 2, 3, 4, 5]@1x5x1"), "'output_size': 3")},
                  "[0.0, 1, 0, 1, 1]@1x5x1"));
  EXPECT_TRUE(are({slope("Sinc", zeros({1}), "")}, "[0.0]"));
}

TEST(KerasOps, WhatWouldGiveOtherNumbersIsRefused) {
  const Tensor x = wave({2, 2}, 1), ids = literal("[0, 5]");
  EXPECT_TRUE(throws([&] { call_op("SVD", {x}, ""); }, "compute_uv = true"));
  EXPECT_TRUE(throws([&] { layer_of("Op", "'function': 'Trace', 'of_tensorflow': true"); },
                     "lacks TensorFlow's function Trace"));
  EXPECT_TRUE(throws([&] { call_op("Bincount", {ids}, ""); }, "minlength"));
  EXPECT_TRUE(throws([&] { call_op("Bincount", {ids}, "'minlength': 3"); }, "minlength"));
  EXPECT_TRUE(throws([&] { call_op("SegmentSum", {x, ids}, ""); }, "num_segments"));
  EXPECT_TRUE(throws([&] { call_op("Rearrange", {x}, "'pattern': 'a b -> a c'"); }, "has c only on its right"));
  const Tensor heads = wave({1, 2, 1, 2}, 1);
  EXPECT_TRUE(throws(
      [&] {
        call_op("DotProductAttention", {heads, heads, heads}, "'attn_logits_soft_cap': 30");
      },
      "attn_logits_soft_cap is not supported"));
}

}  // namespace
}  // namespace weft::test
