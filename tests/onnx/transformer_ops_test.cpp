// The attention, quantized and fused ops. The expected samples are ONNX Runtime 1.30's.
#include <sstream>

#include "onnx/model_builder.h"
#include "weft/ops.h"

namespace weft::test {
namespace {

/// A literal, "_", or such as "int8 ~2x3" for a fixed pattern of that type and shape.
Tensor patterned_input(const std::string& text, int seed) {
  const std::size_t mark = text.find('~');
  if (mark == std::string::npos) return text == "_" ? Tensor() : literal(text);
  Shape shape;
  std::istringstream sizes(text.substr(mark + 1));
  for (std::string size; std::getline(sizes, size, 'x');) shape.push_back(std::stoll(size));
  const Tensor i = reshape(range(0, static_cast<double>(shape.elements()), 1, DType::Int32), shape);
  const Tensor codes = (i * i * 7 + i * 29 + seed * 53) % 251;
  if (mark == 0) return cast(codes - 125, DType::Float32) / 128.0F;
  return text.starts_with("uint8") ? cast(codes, DType::UInt8) : cast(codes / 2 - 62, DType::Int8);
}

Tensors patterned_inputs(const std::string& list) {
  Tensors inputs;
  std::istringstream texts(list);
  for (std::string text; std::getline(texts >> std::ws, text, ';');)
    inputs.push_back(patterned_input(text, static_cast<int>(inputs.size())));
  return inputs;
}

/// Six evenly spaced values, or all if there are no more.
Tensor samples_of(const Tensor& x) {
  return x.size() <= 6 ? flatten(x) : gather(flatten(x), range(0, 6, 1, DType::Int32) * (x.size() - 1) / 5);
}

void expect_samples(const std::vector<OnnxRow>& rows) {
  for (const OnnxRow& row : rows) {
    SCOPED_TRACE(row.op + " " + row.attributes + " of " + row.inputs);
    Tensors results = run_onnx_op(row.op, row.attributes, patterned_inputs(row.inputs),
                                  static_cast<int>(literals(row.expected).size()));
    for (Tensor& result : results) result = samples_of(result);
    EXPECT_TRUE(are(results, row.expected, 2e-5));
  }
}

TEST(OnnxRuntimeValues, Attention) {
  expect_samples({
      {"Attention", "is_causal=1", "~2x4x3x5; ~2x2x3x5; ~2x2x3x7; _; ~2x2x2x5; ~2x2x2x7",
       "[-0.4665, 0.07597, -0.25336, 0.34867, -0.29355, -0.03189]; [0.67969, 0.02344, -0.04688, 0.29688, -0.95312, "
       "-0.76562]; [-0.86719, 0.27344, 0.73438, 0.34375, 0.70312, -0.71094]"},
      {"Attention", "q_num_heads=2 kv_num_heads=1 softcap=0.5 scale=0.7", "~2x3x6; ~2x4x3; ~2x4x5; ~3x4",
       "[-0.0278, -0.44852, -0.50919, 0.6737, 0.57293, -0.36584]"},
      {"Attention", "", "~1x1x2x3; ~1x1x2x3; ~1x1x2x3; [[true, false], [false, false]]",
       "[-0.14844, 0.13281, 0.52344, 0.0, 0.0, 0.0]"},
      {"Attention", "", "~2x1x2x3; ~2x1x4x3; ~2x1x4x3; _; _; _; int64 [2, 3]",
       "[-0.45523, 0.4718, -0.09207, 0.19888, 0.23417, 0.29067]"},
      {"RotaryEmbedding", "", "~2x2x3x6; ~5x3; ~5x3; int64 [[0, 4, 2], [1, 1, 3]]",
       "[0.57831, -1.34106, 0.01373, -0.2157, -0.32495, -0.11975]"},
      {"RotaryEmbedding", "interleaved=1 num_heads=2 rotary_embedding_dim=4", "~1x3x12; ~1x3x2; ~1x3x2",
       "[0.44611, 0.29797, -1.396, 0.32996, -0.78125, -0.57031]"},
      {"com.microsoft.RotaryEmbedding", "", "~2x3x12; int64 [2]; ~6x3; ~6x3",
       "[0.78888, 0.28607, -0.45532, 0.76801, -0.37622, 0.27411]"},
      {"com.microsoft.RotaryEmbedding", "interleaved=1", "~1x2x3x4; int64 [[3, 0, 1]]; ~6x2; ~6x2",
       "[0.49664, -0.00323, 0.18372, 0.47321, 0.15247, 0.63141]"},
      {"com.microsoft.MultiHeadAttention", "num_heads=2",
       "~2x3x6; ~2x4x6; ~2x4x10; ~22; [[1, 1, 0, 1], [0, 0, 1, 1]]; ~1x2x3x4",
       "[-0.39406, 0.50395, 0.0281, 0.95701, 0.64, -0.5852]"},
      {"com.microsoft.MultiHeadAttention", "num_heads=2 unidirectional=1 scale=0.9",
       "~2x3x6; ~2x3x6; ~2x3x6; _; _; _; ~2x2x2x3; ~2x2x2x3",
       "[-0.23203, 0.06075, 0.27864, -0.49342, 0.11799, 0.22008]; [-0.45312, 0.82812, -0.02344, -0.40625, 0.46094, "
       "-0.15625]; [-0.03906, -0.71875, 0.39062, 0.00781, 0.875, 0.25781]"},
      {"com.microsoft.MultiHeadAttention", "num_heads=2", "~1x3x6; ~1x2x5x3; ~1x2x5x3; ~18",
       "[-0.11337, -0.11863, -0.2665, 0.21001, 0.00084, -0.04789]"},
      {"com.microsoft.Attention", "num_heads=2 qkv_hidden_sizes=[6,6,4]", "~2x3x5; ~5x16; ~16; [3, 2, 1, 0]",
       "[1.26715, 1.27982, -0.02683, -0.63392, 0.6042, 0.70463]"},
      {"com.microsoft.Attention", "num_heads=2 unidirectional=1", "~2x3x6; ~6x18; ~18; [4, 5]; ~2x2x2x2x3",
       "[0.23514, 0.2374, 0.02538, 0.67453, -0.02757, 0.37328]; [0.67969, 0.07874, -0.36719, 0.49377, -0.07031, "
       "0.01654]"},
      {"com.microsoft.QAttention", "num_heads=2", "uint8 ~1x3x6; int8 ~6x18; ~18; 0.01; 0.01; [2]; uint8 128; int8 0",
       "[0.60868, -0.06492, 0.60847, -0.18502, 0.0098, 0.10274]"},
  });
}

TEST(OnnxRuntimeValues, GroupQueryAttention) {
  expect_samples({
      {"com.microsoft.GroupQueryAttention", "num_heads=4 kv_num_heads=2", "~2x3x32; ~2x3x16; ~2x3x16; _; _; [2, 1]; 3",
       "[-0.14844, -0.38865, 0.31121, 0.86719, -0.32971, 0.01346]; [-0.5625, -0.15625, 0.54688, 0.10156, 0.08594, "
       "0.75]; [-0.14844, 0.25781, 0.96094, 0.51562, 0.5, -0.79688]"},
      {"com.microsoft.GroupQueryAttention", "num_heads=4 kv_num_heads=2 do_rotary=1",
       "~1x1x128; _; _; ~1x2x4x16; ~1x2x4x16; [4]; 5; ~6x8; ~6x8",
       "[-0.15443, 0.23336, -0.35037, -0.54083, 0.23796, -0.32533]; [0.26562, -0.94531, 0.20312, 0.61719, -0.83594, "
       "-0.22229]; [0.67969, -0.53125, 0.61719, -0.92969, -0.42188, -0.02344]"},
      {"com.microsoft.GroupQueryAttention", "num_heads=4 kv_num_heads=2 local_window_size=2 softcap=0.5",
       "~1x3x32; ~1x3x16; ~1x3x16; ~1x2x4x8; ~1x2x4x8; [6]; 7",
       "[0.07982, -0.22513, -0.39096, 0.45207, 0.57556, 0.23885]; [0.26562, 0.34375, 0.35156, 0.35938, 0.82812, "
       "-0.49219]; [0.67969, 0.75781, 0.76562, 0.77344, -0.71875, -0.07812]"},
      {"com.microsoft.GroupQueryAttention", "num_heads=4 kv_num_heads=2",
       "~2x1x32; ~2x1x16; ~2x1x16; ~2x2x4x8; ~2x2x4x8; [4, 1]; 5",
       "[0.2764, 0.06341, -0.2238, -0.36764, -0.71855, 0.34953]; [0.26562, -0.94531, -0.28906, 0.24219, -0.1875, 0.0]; "
       "[0.67969, -0.53125, 0.125, 0.65625, 0.22656, 0.0]"},
      {"com.microsoft.GroupQueryAttention", "num_heads=4 kv_num_heads=2",
       "~1x1x32; ~1x1x16; ~1x1x16; ~1x2x7x8; ~1x2x7x8; [3]; 4; _; _; _; ~1x1x1x4; ~4",
       "[0.11453, -0.1146, -0.21458, -0.20352, -0.05836, -0.17522]; [0.26562, 0.34375, 0.0, 0.47656, 0.0, 0.0]; "
       "[0.67969, 0.75781, 0.0, 0.89062, 0.0, 0.0]"},
      {"com.microsoft.GroupQueryAttention",
       "num_heads=4 kv_num_heads=2 do_rotary=1 rotary_interleaved=1 smooth_softmax=1",
       "~1x2x128; _; _; _; _; [1]; 2; ~6x8; ~6x8; int64 [[3, 0]]",
       "[-0.4257, 0.09231, 0.11442, 0.19992, -0.23871, 0.31812]; [-0.07275, -0.87469, 0.76538, 0.11292, 0.49445, "
       "-0.22357]; [-0.75781, 0.53125, 0.89844, -0.42188, -0.54688, 0.80469]"},
  });
}

TEST(OnnxRuntimeValues, Quantization) {
  expect_samples({
      {"QuantizeLinear", "", "[0.5, 1.5, 2.5, -0.5, -200, 200]; 1.0; int8 1", "int8 [1, 3, 3, 1, -128, 127]"},
      {"QuantizeLinear", "axis=0", "~3x5; [0.01, 0.02, 0.001]; uint8 [100, 50, 128]", "uint8 [2, 70, 28, 71, 255, 0]"},
      {"QuantizeLinear", "block_size=2 output_dtype=5", "~2x3; [[0.001, 0.002], [0.003, 0.004]]",
       "int16 [-977, -695, -152, 65, 268, -109]"},
      {"DequantizeLinear", "axis=0 block_size=2", "int8 ~3x2; ~2x2; int8 ~2x2",
       "[29.8125, 14.90625, 5.625, -1.125, 1.96875, 19.5]"},
      {"DynamicQuantizeLinear", "", "~3x7", "uint8 [0, 235, 183, 104, 255, 121]; [0.0076]; uint8 [129]"},
      {"DynamicQuantizeLinear", "", "[0.0, 0]", "uint8 [0, 0]; [1.0]; uint8 [0]"},
      {"MatMulInteger", "", "uint8 ~2x3x601; uint8 ~601x5; uint8 3; uint8 ~5",
       "[-2817935, -2731875, -5296925, -8882293, 4502380, -1332654]"},
      {"QLinearMatMul", "", "uint8 ~3x9; 0.02; uint8 120; int8 ~9x4; 0.03; int8 0; 0.17; uint8 100",
       "uint8 [104, 108, 110, 35, 89, 98]"},
      {"com.microsoft.MatMulIntegerToFloat", "", "uint8 ~3x9; int8 ~9x4; [0.001]; ~4; uint8 [120]; _; ~4",
       "[-0.40452, -10.73406, 0.1703, 20.33281, 1.07794, 3.11609]"},
      {"com.microsoft.DynamicQuantizeMatMul", "", "~3x9; int8 ~9x4; ~4; int8 ~4; ~4",
       "[-3.40758, -7.02841, -6.96815, 142.59799, -8.92382, 63.49334]"},
      {"com.microsoft.QGemm", "transB=1 alpha=0.5",
       "uint8 ~3x9; 0.02; uint8 120; int8 ~4x9; 0.03; int8 0; [500, -900, 0, 70]; 0.17; uint8 100",
       "uint8 [74, 89, 120, 126, 79, 123]"},
      {"com.microsoft.QLinearAdd", "", "uint8 ~2x5; 0.021; uint8 120; uint8 ~5; 0.013; uint8 99; 0.031; uint8 90",
       "uint8 [34, 73, 93, 81, 100, 75]"},
      {"com.microsoft.QLinearMul", "", "int8 ~2x5; 0.021; int8 0; int8 ~5; 0.013; int8 9; 0.011; int8 0",
       "int8 [-12, -28, -14, -6, -51, 2]"},
      {"com.microsoft.QLinearSigmoid", "", "int8 ~9; 0.051; int8 3; 0.00390625; int8 -128",
       "int8 [-119, -107, 32, 109, 65, 70]"},
      {"com.microsoft.QLinearLeakyRelu", "alpha=0.1", "uint8 ~9; 0.051; uint8 99; 0.047; uint8 50",
       "uint8 [39, 43, 105, 190, 132, 136]"},
      {"com.microsoft.QLinearConcat", "axis=1",
       "0.031; uint8 9; uint8 ~2x2; 0.021; uint8 20; uint8 ~2x3; 0.031; uint8 9", "uint8 [67, 92, 50, 126, 164, 83]"},
  });
}

TEST(OnnxRuntimeValues, PackedWeights) {
  expect_samples({
      {"com.microsoft.MatMulNBits", "K=41 N=5 bits=4 block_size=16", "~2x41; uint8 ~5x3x8; ~5x3; uint8 ~5x2; _; ~5",
       "[-8.659, 16.15295, -8.86761, -3.93488, -12.85809, 8.12988]"},
      {"com.microsoft.MatMulNBits", "K=32 N=3 bits=2 block_size=16", "~1x2x32; uint8 ~3x2x4; ~3x2",
       "[-0.09991, 0.56665, 0.09265, -0.41223, 2.78662, 0.30078]"},
      {"com.microsoft.MatMulNBits", "K=16 N=3 bits=8 block_size=16", "~2x16; uint8 ~3x1x16; [[0.01], [0.02], [0.03]]",
       "[2.0482, -1.04609, 1.68656, -1.85609, -1.30672, 0.97125]"},
      {"com.microsoft.MatMulBnb4", "K=21 N=3 block_size=16 quant_type=0", "~2x21; uint8 ~32; ~4",
       "[0.05191, 0.05069, 0.87913, 0.02619, -0.34221, 0.29489]"},
      {"com.microsoft.MatMulBnb4", "K=21 N=3 block_size=16 quant_type=1", "~2x21; uint8 ~32; ~4",
       "[0.03977, -0.2166, 2.16057, 0.10265, 0.2928, -0.08716]"},
      {"com.microsoft.GatherBlockQuantized", "block_size=16", "uint8 ~6x24; int64 [[1, -2]]; ~6x3; uint8 ~6x2",
       "[2.8125, 4.26562, -1.5625, 0.0, 0.82031, 0.0]"},
      {"com.microsoft.GatherBlockQuantized", "bits=8 block_size=16", "uint8 ~6x20; [5, 0]; ~6x2",
       "[4.64062, -9.53906, 25.78125, -3.26562, -5.04688, -8.23438]"},
  });
}

TEST(OnnxRuntimeValues, Fused) {
  expect_samples({
      {"SimplifiedLayerNormalization", "epsilon=0.1", "~2x3x5; ~5",
       "[0.74537, 0.43939, -0.11853, -0.11389, -0.16644, -0.68909]; [1.3569, 1.78544, 1.45798, 1.11998, 1.58914, "
       "1.5434]"},
      {"com.microsoft.SkipLayerNormalization", "", "~2x3x5; ~3x5; ~5; ~5; ~5",
       "[0.44104, 0.29252, 0.76622, 0.38235, -0.5121, -0.03959]; [-0.08437, 0.43594, 0.15, -0.31719, 0.5625, 0.24375]; "
       "[1.52479, 0.83436, 0.91595, 0.95334, 0.77387, 0.83278]; [-0.85938, 0.21875, 1.95312, -1.42969, 0.54688, "
       "0.70312]"},
      {"com.microsoft.SkipSimplifiedLayerNormalization", "epsilon=0.1", "~2x3x5; ~2x3x5; ~5; ~5",
       "[0.24575, 0.03172, 0.17537, -0.24431, 0.44016, 0.08561]; [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]; [1.30007, 1.09416, "
       "0.85793, 0.91911, 1.03615, 1.01199]; [-1.27344, -0.19531, 1.53906, -0.50781, -0.45312, -0.25781]"},
      {"com.microsoft.EmbedLayerNormalization", "",
       "[[1, 2, 0], [3, 3, 1]]; [[0, 1, 1], [0, 0, 1]]; ~4x5; ~6x5; ~2x5; ~5; ~5; [[1, 1, 0], [1, 1, 1]]",
       "[-1.25762, -0.3636, -0.70939, 0.31594, 0.35527, 0.27596]; [2, 3]; [1.33594, -0.19531, -0.21094, 0.22656, "
       "-0.33594, 0.17188]"},
      {"com.microsoft.Gelu", "", "~5", "[-0.16054, -0.16926, -0.11587, 0.11278, 0.6353]"},
      {"com.microsoft.BiasGelu", "", "~2x5; ~5", "[-0.09526, -0.16054, 0.6353, -0.15866, -0.15721, -0.14573]"},
      {"com.microsoft.FastGelu", "", "~2x5; ~5", "[-0.09547, -0.16068, 0.63522, -0.15881, -0.15723, -0.14593]"},
      {"com.microsoft.QuickGelu", "", "~5", "[-0.15574, -0.16301, -0.1137, 0.11374, 0.64159]"},
      {"com.microsoft.FusedMatMul", "transA=1 transBatchB=1 alpha=0.5", "~2x3x4; ~3x2x5",
       "[0.07712, 0.00702, 0.20847, -0.22757, 0.27185, 0.08078]"},
      {"com.microsoft.FusedGemm", "transB=1 beta=0.5 activation=LeakyRelu activation_alpha=0.2", "~2x3; ~4x3; ~4",
       "[0.63733, -0.0011, -0.12487, -0.09165, -0.08031, -0.26249]"},
  });
}

TEST(OnnxQuantization, SumsAreExactBeyondFloat32) {
  const Tensor a = cast(fill({1, 3001}, 255), DType::UInt8), b = cast(fill({3001, 2}, 127), DType::Int8);
  EXPECT_TRUE(
      are(run_onnx_op("MatMulInteger", "", {a, b, {}, literal("int8 [-128, 0]")}), "[[195140025, 97187385]]", 0));
}

TEST(OnnxQuantization, FourBitCodesSaturateAtTheirOwnEnds) {
  constexpr int kInt4 = 22;
  OnnxGraph graph;
  graph.input("x").output("y").weight("scale", 0.5F).weight(onnx_tensor("zero", literal("uint8 [1]"), kInt4, {}));
  graph.node("QuantizeLinear", "x scale zero", "codes").node("DequantizeLinear", "codes scale zero", "y");
  EXPECT_TRUE(are(graph.model()->predict({literal("[-9.0, 1.1, 9]")}), "[-4.5, 1, 3]"));
}

TEST(OnnxQuantization, PackedWeightsAreUnpackedBeforeTheRun) {
  OnnxGraph graph;
  graph.input("x")
      .output("y")
      .weight("codes", patterned_input("uint8 ~96x8x16", 0))
      .weight("scales", patterned_input("~96x8", 1));
  const auto model = graph.node("com.microsoft.MatMulNBits", "x codes scales", "y", "K=256 N=96 block_size=32").model();
  const Tensor x = random_tensor({3, 256}, 1);
  evaluate(model->predict({x}));
  EXPECT_EQ(profile([&] { return model->predict({x}); }).kernels.size(), 1);
}

TEST(OnnxAttention, LinearAttentionFollowsItsRule) {
  const std::string heads = "q_num_heads=1 kv_num_heads=1 scale=1.0",
                    inputs = "[1.0, 2]@1x2x1; [2.0, 1]@1x2x1; [3.0, 4]@1x2x1";
  const OnnxRow rows[] = {
      {"LinearAttention", heads + " update_rule=linear", inputs, "[6.0, 20]@1x2x1; [10.0]@1x1x1x1"},
      // The state goes from 2 to 1 and 2, and then to 1 and 2.5.
      {"LinearAttention", heads, inputs + "; [2.0]@1x1x1x1; [-0.6931472, -0.6931472]@1x2x1; [0.5, 0.5]@1x2x1",
       "[2.0, 5]@1x2x1; [2.5]@1x1x1x1"},
      {"LinearAttention", heads, inputs, "!do not suit the rule 'gated_delta'"},
  };
  expect_onnx_rows(rows);
}

TEST(OnnxAttention, FlexAttentionCallsItsGraphs) {
  OnnxGraph negate, graph;
  negate.input("s").output("t").node("Neg", "s", "t");
  graph.input("q").input("v").output("y").node("ai.onnx.preview.FlexAttention", "q v v", "y", "",
                                               onnx_attribute("score_mod", negate));
  const Tensors inputs = patterned_inputs("~1x2x3x4; ~1x1x5x4");
  EXPECT_TRUE(
      is_close(graph.model()->predict(inputs)[0], run_onnx_op("Attention", "", {-inputs[0], inputs[1], inputs[1]})[0]));
}

TEST(OnnxAttention, HasGradients) {
  OnnxGraph graph;
  graph.input("q").input("k").input("v").output("y").weight("mask",
                                                            literal("[[true, false, true], [false, false, false]]"));
  const auto model = graph.node("Attention", "q k v mask", "y").model(23);
  expect_gradients([&](Inputs inputs) { return model->predict(inputs)[0]; },
                   patterned_inputs("~1x2x2x3; ~1x1x3x3; ~1x1x3x2"));
}

TEST(OnnxAttention, RefusesWhatItCannotDo) {
  const std::string heads = "num_heads=4 kv_num_heads=2", step = "~1x1x64; _; _; ~1x2x4x8; ~1x2x4x8";
  const OnnxRow rows[] = {
      {"com.microsoft.GroupQueryAttention", heads, step + "; [2]; 5", "padded after its prompt"},
      {"com.microsoft.GroupQueryAttention", heads, step + "; [9]; 5", "seqlens_k 9"},
      {"com.microsoft.GroupQueryAttention", heads, step + "; [8]; 9", "cannot make 9"},
      {"com.microsoft.GroupQueryAttention", heads + " qk_output=1", step + "; [4]; 5", "'qk_output'"},
      {"com.microsoft.MultiHeadAttention", "num_heads=4", "~1x2x6; ~1x2x6; ~1x2x6", "into 4 heads"},
      {"com.microsoft.RotaryEmbedding", "", "~1x2x4; [5]; ~6x2; ~6x2", "6 is not in"},
      {"com.microsoft.MatMulNBits", "K=16 N=1 bits=3 block_size=16", "~1x16; uint8 ~6; ~1", "'bits'"},
      {"Attention", "", "~1x3x2x4; ~1x2x2x4; ~1x2x2x4", "cannot attend"},
  };
  for (const OnnxRow& row : rows) {
    EXPECT_TRUE(throws([&] { run_onnx_op(row.op, row.attributes, patterned_inputs(row.inputs)); }, row.expected));
  }
}

}  // namespace
}  // namespace weft::test
