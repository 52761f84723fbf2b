// Where TensorFlow's rules are not TF.js's, or are easy to miss. The values are those of TensorFlow 2.19.
#include "graph_model/op_rows.h"

namespace weft::test {
namespace {

TEST(TensorFlowRules, WideAndNarrowIntegers) {
  expect_op_rows({
      {"Mul", "int64 [30000, 1099511627776]; int64 100003", "int64 [3000090000, 109954461312483328]"},
      {"FloorMod", "int64 [4611686018427387905, -1099511627776]; int64 97", "int64 [89, 61]"},
      {"AddV2", "uint8 [200, 3]; uint8 100", "uint8 [44, 103]"},
      {"Neg", "int8 [-128, 5]", "int8 [-128, -5]"},
      {"FloorDiv", "uint32 [4294967291, 7]; uint32 3", "uint32 [1431655763, 2]"},
      {"RightShift", "uint32 [4294967291]; uint32 3", "uint32 [536870911]"},
      {"LeftShift", "int8 [3]; int8 33", "int8 [-128]"},
      {"Maximum", "uint64 [18446744073709551615, 1]; uint64 2", "uint64 [18446744073709551615, 2]"},
      {"Max", "uint32 [4294967291, 7]; 0", "uint32 4294967291"},
      {"TopKV2", "uint32 [1, 4294967291, 7]; 2", "uint32 [4294967291, 7]; int64 [1, 2]",
       R"({"index_type": "DT_INT64"})"},
      {"ArgMax", "int64 [1152921504606846976, 1152921504606846977]; 0", "1", R"({"output_type": "DT_INT32"})"},
      {"Mean", "[1073741824, 1073741824, 1073741824]; 0", "1073741824"},
      {"Mean", "uint8 [200, 101]; 0", "uint8 150"},
      {"Mean", "[-3, -4]; 0", "-3"},
      {"SegmentMean", "[-3, -4]; [0, 0]", "[-3]"},
      {"EuclideanNorm", "[3, 5]; 0", "5"},
      {"PopulationCount", "int64 [-1, 1099511627776]", "uint8 [64, 1]"},
      {"Range", "int64 1152921504606846976; int64 1152921504606846981; int64 2",
       "int64 [1152921504606846976, 1152921504606846978, 1152921504606846980]"},
      {"Shape", "[1.0]", "int64 [1]", R"({"out_type": "DT_INT64"})"},
      {"Unique", "int64 [4294967296, 0, 4294967296]", "int64 [4294967296, 0]; int64 [0, 1, 0]",
       R"({"out_idx": "DT_INT64"})"},
      {"BatchMatMulV3", "int8 [100, 100]@1x1x2; int8 [100, 100]@1x2x1", "[20000]@1x1x1", R"({"Tout": "DT_INT32"})"},
      {"MaxPool", "[1073741825, 1073741827]@1x1x2x1", "[1073741827]@1x1x1x1",
       R"({"ksize": [1, 1, 2, 1], "strides": [1, 1, 1, 1], "padding": "VALID"})"},
      {"Conv2D", "[16777217]@1x1x1x1; [3]@1x1x1x1", "[50331651]@1x1x1x1",
       R"({"strides": [1, 1, 1, 1], "padding": "SAME"})"},
      {"SparseReshape", "int64 [1048576, 5]@1x2; int64 [2097152, 1048576]; int64 [-1]",
       "int64 [1099511627781]@1x1; int64 [2199023255552]"},
      {"SparseFillEmptyRows", "int64 [1, 1099511627776]@1x2; [5]; int64 [2, 2199023255552]; 9",
       "int64 [0, 0, 1, 1099511627776]@2x2; [9, 5]; [true, false]; int64 [1]"},
      {"SparseSegmentSum", "[1.0, 2.0]; int64 [1, 0]; int64 [0, 0]", "[3.0]"},
      {"OneHot", "int64 [4294967297, 1]; 2; 1.0; 0.0", "[0.0, 0, 0, 1]@2x2"},
      {"UnravelIndex", "int64 [1099511627781]; int64 [2097152, 1048576]", "int64 [1048576, 5]@2x1"},
      {"StringToHashBucketFast", "['a']", "int64 [3694432073954588131]", R"({"num_buckets": 4611686018427387904})"},
      {"StringToHashBucketStrong", "['a']", "int64 [2621125524705625938]",
       R"({"num_buckets": 4611686018427387904, "key": [-1, 2]})"},
      {"StringToNumber", "['9007199254740993']", "int64 [9007199254740993]", R"({"out_type": "DT_INT64"})"},
      {"AsString", "uint64 [18446744073709551615]", "['18446744073709551615']"},
      {"DecodeRaw", "['abcdefgh']", "int64 [7017280452245743464]@1x1",
       R"({"out_type": "DT_INT64", "little_endian": false})"},
  });
}

TEST(TensorFlowRules, Casts) {
  expect_op_rows(
      {
          {"Cast", "int64 [4294967301, -1]", "[5, -1]", R"({"DstT": "DT_INT32"})"},
          {"Cast", "[-1, 300]", "uint64 [18446744073709551615, 300]", R"({"DstT": "DT_UINT64"})"},
          {"Cast", "[nan, 3e+09, -2.9]", "[-2147483648, -2147483648, -2]", R"({"DstT": "DT_INT32"})"},
          {"Cast", "[3e+09, -1.0]", "uint32 [3000000000, 4294967295]", R"({"DstT": "DT_UINT32"})"},
          {"Cast", "int64 [9007199254740993]", "float64 [9007199254740992.0]", R"({"DstT": "DT_DOUBLE"})"},
          {"Cast", "[2049.0, 2051.0, 65519.0, 65520.0, 1e-07, -0.1]",
           "[2048.0, 2052.0, 65504.0, inf, 1.1920929e-07, -0.099975586]", R"({"DstT": "DT_HALF"})"},
          {"Cast", "[1.0039062, 1.0117188, 3.4e+38, 1e-30, -inf]", "[1.0, 1.015625, inf, 9.984021e-31, -inf]",
           R"({"DstT": "DT_BFLOAT16"})"},
          {"Cast", "[2051.0]", "[2050.0]", R"({"DstT": "DT_HALF", "Truncate": true})"},
          {"Cast", "float64 [0.1]", "[0.099999994]", R"({"DstT": "DT_FLOAT", "Truncate": true})"},
          {"Bitcast", "float64 [1.0]", "int64 [4607182418800017408]", R"({"T": "DT_DOUBLE", "type": "DT_INT64"})"},
          {"Bitcast", "[1.5]", "uint16 [15872]", R"({"T": "DT_HALF", "type": "DT_UINT16"})"},
          {"Bitcast", "[1, 2]@1x2", "int64 [8589934593]", R"({"T": "DT_INT32", "type": "DT_INT64"})"},
          {"AddV2", "[2048.0, 60000.0]; [1.0, 60000.0]", "[2048.0, inf]", R"({"T": "DT_HALF"})"},
          {"Mul", "[3.015625]; [3.015625]", "[9.125]", R"({"T": "DT_BFLOAT16"})"},
          {"FloorDiv", "[-1.0]; [0.099975586]", "[-10.0]", R"({"T": "DT_HALF"})"},
          {"UnsortedSegmentMax", "[1.0]; [1]; 2", "[-65504.0, 1.0]", R"({"T": "DT_HALF"})"},
      },
      0);
}

TEST(TensorFlowRules, Float64) {
  expect_op_rows(
      {
          {"Sub", "float64 [1700000000.25]; float64 1700000000.0", "float64 [0.25]"},
          {"Selu", "float64 [-1.0, 2.0]", "float64 [-1.1113307378125628, 2.101401974710961]"},
          {"Digamma", "float64 [0.3]", "float64 [-3.502524222200133]"},
          {"Igamma", "float64 [2.0]; float64 [0.5]", "float64 [0.09020401043104986]"},
          {"Zeta", "float64 [2.0]; float64 [0.5]", "float64 [4.93480220054468]"},
          {"MatrixInverse", "float64 [3.0, 1.0, 1.0, 7.0]@2x2",
           "float64 [0.35, -0.049999999999999996, -0.049999999999999996, 0.15]@2x2"},
          {"Softmax", "float64 [1.0, 2.0]", "float64 [0.26894142136999516, 0.7310585786300049]"},
          {"Bucketize", "float64 [0.1]", "[0]", R"({"boundaries": [0.1]})"},
          {"StringToNumber", "['1e-60']", "float64 [1e-60]", R"({"out_type": "DT_DOUBLE"})"},
          {"StatelessRandomUniform", "[2]; [1, 2]", "float64 [0.7524837538451801, 0.9697857725627486]",
           R"({"dtype": "DT_DOUBLE"})"},
          {"StatelessRandomNormal", "[2]; [1, 2]", "float64 [-0.1423118100189212, 0.7406072461585091]",
           R"({"dtype": "DT_DOUBLE"})"},
          {"SparseSegmentSqrtN", "float64 [1.0, 2.0]; [0, 1]; [0, 0]", "float64 [2.1213203435596424]"},
      },
      1e-12);
}

TEST(TensorFlowRules, RangesAndBins) {
  expect_op_rows({
      {"Range", "0.0; 0.3; 0.1", "[0, 0.1, 0.2]"},
      {"RaggedRange", "[0.0, 5.0]; [0.3, 0.0]; 0.1", "int64 [0, 3, 3]; [0, 0.1, 0.2]"},
      {"Bucketize", "[nan, inf, 1.0]", "[2, 2, 1]", R"({"boundaries": [0.0, 2.0]})"},
      {"UpperBound", "[0.0, 2.0]@1x2; [nan]@1x1", "[2]@1x1"},
      {"HistogramFixedWidth", "[0.6, 0.7, 0.9, inf, -inf]; [0.0, 1.0]; 10", "int64 [1, 0, 0, 0, 0, 0, 2, 0, 1, 1]",
       R"({"dtype": "DT_INT64"})"},
      {"Reshape", "[]@0x3x4; [0, -1]", "[]@0x12"},
      {"BroadcastGradientArgs", "[1, 3]; [1, 3]", "int32 []; int32 []"},
  });
}

TEST(TensorFlowRules, NanAndInfinity) {
  expect_op_rows({
      {"Sign", "[nan, -2.0]", "[nan, -1]"},
      {"ArgMax", "[nan, 1.0, 3.0]; 0", "int64 2"},
      {"ArgMin", "[nan, 1.0, 3.0]; 0", "int64 1"},
      {"Unique", "[nan, 1.0, nan, 1.0]", "[nan, 1, nan]; [0, 1, 2, 1]"},
      {"ListDiff", "[nan, 1.0]; [nan, 1.0]", "[nan]; [0]"},
      {"InTopKV2", "[3.0, nan]@1x2; [0]; 2", "[false]"},
      {"ClipByValue", "[1.0, 5.0]; nan; 3.0", "[1.0, 3]"},
      {"TensorScatterMax", "[1.0]; [0]@1x1; [nan]", "[1.0]"},
      {"SegmentMax", "[-inf, -inf]; [1, 1]", "[0, -inf]"},
      {"SoftmaxCrossEntropyWithLogits", "[-inf, 0.0]@1x2; [0.0, 1.0]@1x2", "[nan]"},
      {"ReluGrad", "[2.0]; [nan]", "[0.0]"},
      {"SqrtGrad", "[0.0]; [0.0]", "[0.0]"},
      {"Igamma", "[0.0, inf]; [0.0, 1.0]", "[0.0, 0]"},
      {"Zeta", "[2.0, 2.0, 3.0]; [inf, 0.0, 0.0]", "[0, inf, nan]"},
      {"Cholesky", "[1.0, 2.0, 2.0, 1.0]@2x2", "[nan, 0, nan, nan]@2x2"},
      {"MatrixTriangularSolve", "[0.0]@1x1; [1.0]@1x1", "[inf]@1x1"},
      {"ScaleAndTranslate", "[nan, 1.0, 2.0, 3.0]@1x1x4x1; [1, 4]; [1.0, 1.0]; [0.0, 0.0]", "[nan, nan, 2, 3]@1x1x4x1",
       R"({"kernel_type": "triangle"})"},
      {"ResizeArea", "[1.0, inf, 3.0]@1x1x3x1; [1, 3]", "[1, inf, 3]@1x1x3x1"},
  });
}

TEST(TensorFlowRules, AttributesOffTheirDefaults) {
  expect_op_rows({
      {"FusedBatchNormV3", "[1.0, 3.0]@1x1x2x1; [2.0]; [1.0]; [0.5]; [4.0]",
       "[-0.9999001, 2.9999]@1x1x2x1; [2.0]; [2.0]"},
      {"FusedBatchNormV3", "[1.0, 3.0]@1x1x2x1; [2.0]; [1.0]; [0.5]; [4.0]",
       "[-0.9999001, 2.9999]@1x1x2x1; [1.25]; [3.0]", R"({"exponential_avg_factor": 0.5})"},
      {"Equal", "[1, 2]; [1, 2, 3]", "false", R"({"incompatible_shape_error": false})"},
      {"NotEqual", "[1, 2]; [1, 2, 3]", "true", R"({"incompatible_shape_error": false})"},
      {"GatherNd", "[5, 6]; [2, 1]@2x1", "[0, 6]", R"({"bad_indices_policy": "IGNORE"})"},
      {"ScatterNd", "[2, 1, -1]@3x1; [5, 6, 7]; [2]", "[0, 6]", R"({"bad_indices_policy": "IGNORE"})"},
      {"TensorScatterUpdate", "[1, 2]@1x2; [0, 2, 0, 1]@2x2; [8, 9]", "[1, 9]@1x2",
       R"({"bad_indices_policy": "IGNORE"})"},
      {"Conv", "[1.0, 2.0, 3.0, 4.0]@2x1x1x1x2; [10.0, 100.0]@1x1x2x1", "[210.0, 430]@2x1x1x1x1",
       R"({"strides": [1, 1, 1, 1], "padding": "SAME", "batch_dims": 2})"},
      {"SparseToDense", "[1, 0]; [2]; [5, 6]; 0", "[6, 5]", R"({"validate_indices": false})"},
      {"Sum", "[1, 2]; int32 []", "[1, 2]", R"({"keep_dims": true})"},
      {"Qr", "[0.0, 1.0, 1.0, 0.0]@2x2", "[0.0, -1, -1, 0]@2x2; [-1.0, 0, 0, -1]@2x2"},
      {"Qr", "[1.0, 2.0, 0.0, 3.0, 0.0, 4.0]@3x2",
       "[1, 0, 0, 0, -0.6, -0.8, 0, -0.8, 0.6]@3x3; [1.0, 2, 0, -5, 0, 0]@3x2", R"({"full_matrices": true})"},
      {"MatrixTriangularSolve", "[4.0, 1.0, 2.0, 5.0]@2x2; [1.0, 2.0]@2x1", "[0.25, 0.35]@2x1",
       R"({"lower": false, "adjoint": true})"},
      {"SparseAdd", "int64 [0, 2]@2x1; [1.0, 6.0]; int64 [3]; int64 [2]@1x1; [-5.0]; int64 [3]; 2.0",
       "int64 [0]@1x1; [1.0]; int64 [3]"},
  });
}

TEST(TensorFlowRules, Images) {
  expect_op_rows({
      {"ResizeNearestNeighbor",
       "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25]@1x1x26x1; [1, "
       "22]",
       "[0, 1, 2, 3, 4, 5, 7, 8, 9, 10, 11, 12, 14, 15, 16, 17, 18, 20, 21, 22, 23, 24]@1x1x22x1"},
      {"ResizeNearestNeighbor", "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13]@1x1x14x1; [1, 23]",
       "[0, 0, 1, 2, 2, 3, 3, 4, 5, 5, 6, 6, 7, 8, 8, 9, 10, 10, 11, 11, 12, 13, 13]@1x1x23x1",
       R"({"half_pixel_centers": true})"},
      {"ImageProjectiveTransformV3", "[1.0, 2.0]@1x1x2x1; [1.0, 0.0, -0.5, 0.0, 1.0, 0.0, 0.0, 0.0]@1x8; [1, 2]; 9.0",
       "[9.0, 2]@1x1x2x1", R"({"interpolation": "NEAREST"})"},
      {"NonMaxSuppressionV3",
       "[0.0, 0.0, 1.0, 1.0, 0.0, 0.0, 1.0, 0.5, 0.0, 0.0, 1.0, 1.0]@3x4; [0.9, 0.8, 0.7]; 3; 0.5; 0.0", "[0, 1]"},
      {"NonMaxSuppressionV4",
       "[0.0, 0.0, 1.0, 1.0, 0.0, 0.0, 1.0, 0.5, 0.0, 0.0, 1.0, 1.0]@3x4; [0.9, 0.8, 0.7]; 3; 0.5; 0.0", "[0, 1, 0]; 2",
       R"({"pad_to_max_output_size": true})"},
      {"NonMaxSuppressionV2",
       "[0.0, 0.0, 1.0, 1.0, 0.0, 0.0, 1.0, 0.5, 0.0, 0.0, 1.0, 1.0]@3x4; [0.9, 0.8, 0.7]; 3; 1.0", "[0, 1, 2]"},
      {"NonMaxSuppressionV5",
       "[0.0, 0.0, 1.0, 1.0, 0.0, 0.0, 1.0, 0.5, 0.0, 0.0, 1.0, 1.0]@3x4; [0.9, 0.8, 0.7]; 3; 0.3; 0.0; 0.5",
       "[0, 1, 2]; [0.9, 0.6230406, 0.2005534]; 3"},
      {"CombinedNonMaxSuppression",
       "[0.0, 0.0, 1.0, 1.0, 0.0, 0.0, 1.0, 0.5, 0.0, 0.0, 1.0, 1.0]@1x3x1x4; [0.9, 0.8, 0.7]@1x3x1; 3; 2; 0.5; 0.0",
       "[0, 0, 1, 1, 0, 0, 1, 0.5]@1x2x4; [0.9, 0.8]@1x2; [0.0, 0]@1x2; [2]"},
      {"CropAndResize", "[1.0, 2.0, 3.0, 4.0]@1x4x1x1; [0.025, 0.0, 1.0, 1.0]@1x4; [0]; [4, 1]",
       "[1.075, 2.05, 3.025, -9]@1x4x1x1", R"({"extrapolation_value": -9.0})"},
  });
}

TEST(TensorFlowRules, Quantization) {
  expect_op_rows({
      {"QuantizeAndDequantizeV2", "[-1.0, 0.3, 2.0]; 0.0; 0.0", "[-1.003922, 0.2980392, 2]",
       R"({"signed_input": false})"},
      {"QuantizeAndDequantizeV2", "[-1.0, 0.3, 2.0]; 0.0; 1.0", "[0, 0.2857143, 1]",
       R"({"signed_input": false, "num_bits": 3, "range_given": true})"},
      {"QuantizeAndDequantizeV4", "[-1.25, 7.5]; 0.0; 0.0", "[0, 7.5]",
       R"({"num_bits": 3, "round_mode": "HALF_UP", "narrow_range": true})"},
      {"FakeQuantWithMinMaxArgs", "[-1.2, 2.0, 2.8]", "[-1.176471, 2.02353, 2.823529]"},
      {"FakeQuantWithMinMaxVars", "[-1.2, 2.0, 2.8]; -6.0; 6.0", "[-1.223529, 1.976471, 2.823529]"},
  });
}

TEST(TensorFlowRules, SeededDraws) {
  expect_op_rows({
      {"StatelessTruncatedNormal", "[6]; int64 [1099511627776, 7]",
       "[-1.247868, -0.356167, -0.7046892, 0.7357767, 0.04463004, -0.1537218]"},
      {"StatelessRandomUniform", "[3]; [1, 2]", "[0.54296875, 0.23535156, 0.060546875]", R"({"dtype": "DT_HALF"})"},
      {"StatelessRandomGetKeyCounter", "[1, -2]", "uint64 [6403228833514061428]; uint64 [0, 1432497372691926344]"},
      {"StatelessRandomUniformV2", "[5]; uint64 [5]; uint64 [18446744073709551615, 3]; 3",
       "[0.04033983, 0.3255453, 0.9782617, 0.7952559, 0.8398714]"},
      {"StatelessRandomUniformInt", "[2]; [1, 2]; int64 -5; int64 1152921504606846976",
       "int64 [547351118639532553, 438124133151114292]"},
      {"StatelessRandomUniformFullInt", "[2]; [1, 2]", "uint32 [1105988140, 1738052849]", R"({"dtype": "DT_UINT32"})"},
      {"StatelessMultinomial", "[0.0, 1.0, -inf, 2.0]@1x4; 8; [1, 2]", "int64 [3, 3, 1, 3, 3, 3, 3, 1]@1x8"},
      {"RandomStandardNormal", "[3]", "[0.2896221, -0.2734511, -0.2986593]",
       R"({"seed": 3, "seed2": 4, "dtype": "DT_FLOAT"})"},
      {"TruncatedNormal", "[5]", "[-1.864718, 0.802645, -0.4432172, 0.1381668, -0.4229782]",
       R"({"seed": 3, "dtype": "DT_FLOAT"})"},
      {"RandomUniformInt", "[3]; 0; 1000", "[551, 998, 290]", R"({"seed": 3})"},
      {"RandomShuffle", "[0, 1, 2, 3, 4]", "[1, 3, 2, 4, 0]", R"({"seed": 3})"},
      {"Multinomial", "[0.0, 0.0, 0.0]@1x3; 5", "int64 [0, 0, 1, 0, 0]@1x5", R"({"seed": 3})"},
  });
}

TEST(TensorFlowRules, Text) {
  expect_op_rows({
      {"StringLower", "['ΟΔΟΣ Σ ΑΣ.Α', 'İ']", "['οδος σ ασ.α', 'i̇']", R"({"encoding": "utf-8"})"},
      {"StringUpper", "['straße ﬁ é']", "['STRASSE FI É']", R"({"encoding": "utf-8"})"},
      {"StringSplitV2", "['a,b']; ','", "int64 [0, 0]@1x2; ['a,b']; int64 [1, 1]", R"({"maxsplit": 0})"},
      {"StringSplitV2", "[' a b  c ', 'a']; ''",
       "int64 [0, 0, 0, 1, 1, 0, 1, 1]@4x2; ['a', 'b  c ', 'a', '']; int64 [2, 2]", R"({"maxsplit": 1})"},
      {"Substr", "['héllo']; 1; -1", "['éllo']"},
      {"StaticRegexReplace", "['baac']", "['-b-c-']", R"({"pattern": "a*", "rewrite": "-"})"},
      {"StaticRegexReplace", "['éa']", "['-é-a-']", R"({"pattern": "|a", "rewrite": "-"})"},
      {"StaticRegexReplace", "['a-b.c d\u000be']", "['a-b._c d\u000b_e']",
       R"({"pattern": "[\\w-.]\\s|\\S\\z", "rewrite": "_\\0"})"},
      {"StaticRegexReplace", "['a,Ω!']", "['aΩ!']",
       R"({"pattern": "[[:punct:]]|\\p{Greek}", "rewrite": "", "replace_global": false})"},
      {"StaticRegexFullMatch", "['AB', 'ab.', 'a']", "[true, false, true]", R"({"pattern": "(?i)a|ab\\Q\\E"})"},
      {"StringFormat", "3; [0.1, 0.33333334]", "'class_3 [0.1 0.333333343]'", R"({"template": "class_%s %s"})"},
      {"StringFormat", "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]@3x4; ['a\"b']",
       "'[[0 ... 3]\n ...\n [8 ... 11]] [\"a\\\"b\"]'", R"({"template": "%s %s", "summarize": 1})"},
      {"AsString", "[-1.5, inf]", "['-0001.5', '    inf']", R"({"precision": 1, "width": 7, "fill": "0"})"},
      {"AsString", "float64 [1e-07]", "['1e-07']", R"({"shortest": true})"},
      {"AsString", "[true]", "['true']", R"({"width": 9})"},
      {"StringToNumber", "['0x10', '1e50', '-1e-60']", "[16, inf, -0]"},
      {"UnicodeEncode", "[97, 65535, -1]; [0, 3]", R"(['a??'])",
       R"({"output_encoding": "UTF-8", "replacement_char": 63})"},
  });
}

TEST(TensorFlowRules, Speech) {
  expect_op_rows({
      {"CTCBeamSearchDecoder",
       "[1.8, 0.4, 1.0, 2.2, 1.9, -1.0, 1.0, -0.2, -0.1, 0.4, 0.1, 1.5, 0.8, 0.1, 0.4]@5x1x3; [5]",
       "int64 [0, 0, 0, 1]@2x2; int64 [0, 0]@1x2; int64 [0, 1]; int64 [0]; int64 [1, 2]; int64 [1, 1]; [-1.881555, "
       "-2.080583]@1x2",
       R"({"beam_width": 2, "top_paths": 2})"},
  });
}

TEST(TensorFlowRules, WhatTensorFlowRefusesIsAnError) {
  expect_op_errors({
      {"UnsortedSegmentSum", "[1.0, 2.0]; [0, 2]; 2", "segment id 2 is not in"},
      {"UnsortedSegmentMax", "[1.0]; int64 [4294967296]; 2", "segment id 4294967296"},
      {"SparseSoftmaxCrossEntropyWithLogits", "[1.0, 2.0]@1x2; [2]", "label 2 is not in [0, 1]"},
      {"Bincount", "[-1]; 2; []", "a negative number has no bin"},
      {"RaggedBincount", "int64 [0, 1]; [-1]; 2; []", "a negative number has no bin"},
      {"CropAndResize", "[1.0]@1x1x1x1; [0.0, 0.0, 1.0, 1.0]@1x4; [1]; [1, 1]", "box index 1"},
      {"GatherV2", "[1, 2]; int64 [4294967296]; 0", "index 4294967296"},
      {"SparseTensorDenseMatMul", "int64 [2, 0]@1x2; [1.0]; int64 [2, 1]; [1.0]@1x1", "index 2"},
      {"SparseToDense", "[1, 0]; [2]; [5, 6]; 0", "out of order"},
      {"InvertPermutation", "[0, 0]", "not a permutation"},
      {"UnravelIndex", "[8]; [2, 4]", "outside the shape"},
      {"FloorMod", "[1]; [0]", "divided by zero"},
      {"Pow", "[2]; [-1]", "negative power"},
      {"Range", "5; 0; 1", "does not lead from 5 to 0"},
      {"HistogramFixedWidth", "[nan]; [0.0, 1.0]; 2", "cannot count NaN"},
      {"AvgPool", "[1.0, 2.0]@1x1x1x2", "must be 1 along the batch and the channels",
       R"({"ksize": [1, 1, 1, 2], "strides": [1, 1, 1, 2], "padding": "VALID"})"},
      {"StringToNumber", "['2147483648']", "not a number of type int32", R"({"out_type": "DT_INT32"})"},
  });
}

}  // namespace
}  // namespace weft::test
