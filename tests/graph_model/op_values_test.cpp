// One node at a time, against the values that TensorFlow 2.19 gives. Attributes left out must have its defaults.
#include <sstream>

#include "cli/tfjs_ops.h"
#include "graph_model/graph_text.h"

namespace weft::test {
namespace {

struct OpRow {
  std::string op;
  std::string inputs;
  std::string_view expected;
  std::string attributes = {};
};

/// Whatever stands in for an input, the result is a value or an `Error`.
void expect_odd_inputs_are_safe(const GraphModel& model, const std::string& input,
                                const std::vector<std::string>& outputs) {
  static const Tensors odd = literals("0; -7; nan; 'a'; []; [-1, 99]; [2147483647]; [[true]]; []@0x0x0; [[9, -9]]");
  const KeepSettings keep;
  set_limits({.tensor_bytes = 1 << 20});
  for (const Tensor& value : odd) {
    const auto run = [&] {
      try {
        evaluate(model.execute({{input, value}}, outputs));
      } catch (const Error&) {
        return;
      }
    };
    EXPECT_NO_THROW(run()) << input << " = " << value;
  }
}

/// The first input is fed, and the others are weights.
void expect_op_rows(std::initializer_list<OpRow> rows) {
  for (const OpRow& row : rows) {
    std::string text, names;
    std::istringstream inputs(row.inputs);
    for (std::string input; std::getline(inputs >> std::ws, input, ';');) {
      const std::string name = "in" + std::to_string(names.size());
      text += name + " = " + input + "\n";
      names += name + ",";
    }
    text += "y = " + row.op + "(" + names + ") " + row.attributes;
    SCOPED_TRACE(text);
    std::vector<std::string> outputs(literals(row.expected).size());
    for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i] = "y:" + std::to_string(i);
    const GraphModel model = graph_of(text);
    EXPECT_NO_THROW(EXPECT_TRUE(are(model.execute({{"in0", literal(row.inputs)}}, outputs), row.expected)));
    for (const NamedTensor& input : model.weights()) expect_odd_inputs_are_safe(model, input.name, outputs);
  }
}

TEST(GraphOps, EveryOpThatTensorFlowJsLoadsIsBuiltIn) {
  std::istringstream wanted{std::string(cli::kTfjsOps)};
  const std::vector<std::string> names = graph_op_names();
  for (std::string name; wanted >> name;) EXPECT_TRUE(std::binary_search(names.begin(), names.end(), name)) << name;
}

TEST(GraphOps, FusedAndConvertedForms) {
  expect_op_rows({
      {"_FusedMatMul", "[[1.0], [-2]]; [[3.0]]; [1.0]; [0.5]", "[[4.0], [-2.5]]",
       R"({"fused_ops": ["BiasAdd", "Prelu"]})"},
      {"_FusedConv2D", kImage + "; " + kFilter + "; [-40.0]", "[-0.3, 7, 27, 37]@1x2x2x1",
       R"({"fused_ops": ["BiasAdd", "LeakyRelu"], "leakyrelu_alpha": 0.1, "padding": "valid"})"},
      {"FusedDepthwiseConv2dNative", kImage + "; " + kFilter + "; [-43.0]", "[0.0, 4, 6, 6]@1x2x2x1",
       R"({"fused_ops": ["BiasAdd", "Relu6"]})"},
      {"Conv1D", "[1.0, 2, 4]@1x3x1; [1.0, 10]@2x1x1", "[21.0, 4]@1x2x1", R"({"stride": 2, "padding": "SAME"})"},
      {"Dequantize", "[0, 255]; -1.0; 2.0", "[-1.0, 2]", R"({"T": "DT_QUINT8"})"},
      {"Prelu", "[-2.0, 3]; 0.5", "[-1.0, 3]"},
      {"Ones", "[2]", "[1, 1]", R"({"T": "DT_INT32"})"},
      {"Zeros", "[2]", "[0.0, 0]"},
  });
}

TEST(GraphOps, Arithmetic) {
  expect_op_rows({
      {"Abs", "[-1.5, 2.5, 7]", "[1.5, 2.5, 7]"},
      {"Ceil", "[-1.5, 2.5, 7]", "[-1.0, 3, 7]"},
      {"Floor", "[-1.5, 2.5, 7]", "[-2.0, 2, 7]"},
      {"Round", "[-1.5, 2.5, 7]", "[-2.0, 2, 7]"},
      {"Rint", "[-1.5, 2.5, 7]", "[-2.0, 2, 7]"},
      {"Sign", "[-1.5, 2.5, 7]", "[-1.0, 1, 1]"},
      {"Neg", "[-1.5, 2.5, 7]", "[1.5, -2.5, -7]"},
      {"Square", "[-1.5, 2.5, 7]", "[2.25, 6.25, 49]"},
      {"Reciprocal", "[-1.5, 2.5, 7]", "[-0.666667, 0.4, 0.142857]"},
      {"Exp", "[-1.5, 2.5, 7]", "[0.22313, 12.1825, 1096.63]"},
      {"Expm1", "[-1.5, 2.5, 7]", "[-0.77687, 11.1825, 1095.63]"},
      {"Erf", "[-1.5, 2.5, 7]", "[-0.966105, 0.999593, 1]"},
      {"Erfc", "[-1.5, 2.5, 7]", "[1.96611, 0.000406952, 4.18383e-23]"},
      {"Sin", "[-1.5, 2.5, 7]", "[-0.997495, 0.598472, 0.656987]"},
      {"Cos", "[-1.5, 2.5, 7]", "[0.0707372, -0.801144, 0.753902]"},
      {"Tan", "[-1.5, 2.5, 7]", "[-14.1014, -0.747022, 0.871448]"},
      {"Sinh", "[-1.5, 2.5, 7]", "[-2.12928, 6.0502, 548.316]"},
      {"Cosh", "[-1.5, 2.5, 7]", "[2.35241, 6.13229, 548.317]"},
      {"Tanh", "[-1.5, 2.5, 7]", "[-0.905148, 0.986614, 0.999998]"},
      {"Asinh", "[-1.5, 2.5, 7]", "[-1.19476, 1.64723, 2.64412]"},
      {"Atan", "[-1.5, 2.5, 7]", "[-0.982794, 1.19029, 1.4289]"},
      {"Elu", "[-1.5, 2.5, 7]", "[-0.77687, 2.5, 7]"},
      {"Selu", "[-1.5, 2.5, 7]", "[-1.36581, 2.62675, 7.35491]"},
      {"Relu", "[-1.5, 2.5, 7]", "[0, 2.5, 7]"},
      {"Relu6", "[-1.5, 2.5, 7]", "[0, 2.5, 6]"},
      {"Sigmoid", "[-1.5, 2.5, 7]", "[0.182426, 0.924142, 0.999089]"},
      {"Softplus", "[-1.5, 2.5, 7]", "[0.201413, 2.57889, 7.00091]"},
      {"Softsign", "[-1.5, 2.5, 7]", "[-0.6, 0.714286, 0.875]"},
      {"LeakyRelu", "[-1.5, 2.5, 7]", "[-0.3, 2.5, 7]"},
      {"Softmax", "[-1.5, 2.5, 7]", "[0.000201192, 0.0109847, 0.988814]"},
      {"LogSoftmax", "[-1.5, 2.5, 7]", "[-8.51125, -4.51125, -0.011249]"},
      {"OnesLike", "[-1.5, 2.5, 7]", "[1.0, 1, 1]"},
      {"ZerosLike", "[-1.5, 2.5, 7]", "[0.0, 0, 0]"},
      {"Identity", "[-1.5, 2.5, 7]", "[-1.5, 2.5, 7]"},
      {"Snapshot", "[-1.5, 2.5, 7]", "[-1.5, 2.5, 7]"},
      {"StopGradient", "[-1.5, 2.5, 7]", "[-1.5, 2.5, 7]"},
      {"Acos", "[0.25, 0.75]", "[1.31812, 0.722734]"},
      {"Asin", "[0.25, 0.75]", "[0.25268, 0.848062]"},
      {"Atanh", "[0.25, 0.75]", "[0.255413, 0.972955]"},
      {"Log", "[0.25, 0.75]", "[-1.38629, -0.287682]"},
      {"Log1p", "[0.25, 0.75]", "[0.223144, 0.559616]"},
      {"Sqrt", "[0.25, 0.75]", "[0.5, 0.866025]"},
      {"Rsqrt", "[0.25, 0.75]", "[2, 1.1547]"},
      {"Lgamma", "[0.25, 0.75]", "[1.28802, 0.203281]"},
      {"Digamma", "[0.25, 0.75]", "[-4.22745, -1.08586]"},
      {"Erfinv", "[0.25, 0.75]", "[0.225312, 0.81342]"},
      {"Ndtri", "[0.25, 0.75]", "[-0.67449, 0.67449]"},
      {"Acosh", "[1.0, 2]", "[0, 1.31696]"},
      {"IsFinite", "[1, inf, nan]", "[true, false, false]"},
      {"IsInf", "[1, inf, nan]", "[false, true, false]"},
      {"IsNan", "[1, inf, nan]", "[false, false, true]"},
      {"Add", "[-7.0, 2, 5]; [2.0, 2, -3]", "[-5.0, 4, 2]"},
      {"AddV2", "[-7.0, 2, 5]; [2.0, 2, -3]", "[-5.0, 4, 2]"},
      {"Sub", "[-7.0, 2, 5]; [2.0, 2, -3]", "[-9.0, 0, 8]"},
      {"Mul", "[-7.0, 2, 5]; [2.0, 2, -3]", "[-14.0, 4, -15]"},
      {"Div", "[-7.0, 2, 5]; [2.0, 2, -3]", "[-3.5, 1, -1.66667]"},
      {"RealDiv", "[-7.0, 2, 5]; [2.0, 2, -3]", "[-3.5, 1, -1.66667]"},
      {"FloorDiv", "[-7.0, 2, 5]; [2.0, 2, -3]", "[-4.0, 1, -2]"},
      {"FloorMod", "[-7.0, 2, 5]; [2.0, 2, -3]", "[1.0, 0, -1]"},
      {"Mod", "[-7.0, 2, 5]; [2.0, 2, -3]", "[-1.0, 0, 2]"},
      {"Maximum", "[-7.0, 2, 5]; [2.0, 2, -3]", "[2.0, 2, 5]"},
      {"Minimum", "[-7.0, 2, 5]; [2.0, 2, -3]", "[-7.0, 2, -3]"},
      {"Pow", "[-7.0, 2, 5]; [2.0, 2, -3]", "[49, 4, 0.008]"},
      {"SquaredDifference", "[-7.0, 2, 5]; [2.0, 2, -3]", "[81.0, 0, 64]"},
      {"Atan2", "[-7.0, 2, 5]; [2.0, 2, -3]", "[-1.2925, 0.785398, 2.11122]"},
      {"AddN", "[-7.0, 2, 5]; [2.0, 2, -3]", "[-5.0, 4, 2]"},
      {"Equal", "[-7.0, 2, 5]; [2.0, 2, -3]", "[false, true, false]"},
      {"NotEqual", "[-7.0, 2, 5]; [2.0, 2, -3]", "[true, false, true]"},
      {"Less", "[-7.0, 2, 5]; [2.0, 2, -3]", "[true, false, false]"},
      {"LessEqual", "[-7.0, 2, 5]; [2.0, 2, -3]", "[true, true, false]"},
      {"Greater", "[-7.0, 2, 5]; [2.0, 2, -3]", "[false, false, true]"},
      {"GreaterEqual", "[-7.0, 2, 5]; [2.0, 2, -3]", "[false, true, true]"},
      {"DivNoNan", "[0.0, 3]; [0.0, 2]", "[0, 1.5]"},
      {"MulNoNan", "[0.0, 3]; [0.0, 2]", "[0.0, 6]"},
      {"Xdivy", "[0.0, 3]; [0.0, 2]", "[0, 1.5]"},
      {"Xlogy", "[0.0, 3]; [0.0, 2]", "[0, 2.07944]"},
      {"Xlog1py", "[0.0, 3]; [0.0, 2]", "[0, 3.29584]"},
      {"Div", "[-7, 13]; [2, 3]", "[-3, 4]"},
      {"FloorDiv", "[-7, 13]; [2, 3]", "[-4, 4]"},
      {"FloorMod", "[-7, 13]; [2, 3]", "[1, 1]"},
      {"Mod", "[-7, 13]; [2, 3]", "[-1, 1]"},
      {"TruncateDiv", "[-7, 13]; [2, 3]", "[-3, 4]"},
      {"BitwiseAnd", "[-7, 13]; [2, 3]", "[0, 1]"},
      {"BitwiseOr", "[-7, 13]; [2, 3]", "[-5, 15]"},
      {"BitwiseXor", "[-7, 13]; [2, 3]", "[-5, 14]"},
      {"LeftShift", "[-7, 13]; [2, 3]", "[-28, 104]"},
      {"RightShift", "[-7, 13]; [2, 3]", "[-2, 1]"},
      {"Invert", "[0, 7, -1]", "[-1, -8, 0]"},
      {"PopulationCount", "[0, 7, -1]", "[0, 3, 32]"},
      {"LogicalAnd", "[true, true, false]; [true, false, false]", "[true, false, false]"},
      {"LogicalOr", "[true, true, false]; [true, false, false]", "[true, true, false]"},
      {"LogicalNot", "[true, false]", "[false, true]"},
      {"LeakyRelu", "[-2.0, 3]", "[-1.0, 3]", R"({"alpha": 0.5})"},
      {"ClipByValue", "[-2.0, 0.5, 3]; 0.0; 1.0", "[0, 0.5, 1]"},
      {"BiasAdd", "[1.0, 2, 3, 4]@1x2x2; [10.0, 20]", "[11.0, 12, 23, 24]@1x2x2", R"({"data_format": "NCHW"})"},
      {"Select", "[true, false]; [[1, 2], [3, 4]]; [[5, 6], [7, 8]]", "[[1, 2], [7, 8]]"},
      {"SelectV2", "[true, false]; [[1, 2], [3, 4]]; 0", "[[1, 0], [3, 0]]"},
      {"Cast", "[-1.7, 0, 2.9]", "[-1, 0, 2]", R"({"DstT": "DT_INT64"})"},
      {"Cast", "[-0.1, 0]", "[true, false]", R"({"DstT": "DT_BOOL"})"},
      {"Cast", "[300, -1]", "[44, 255]", R"({"DstT": "DT_UINT8"})"},
      {"Cast", "[2049.0, 0.1]", "[2048, 0.0999756]", R"({"DstT": "DT_HALF"})"},
      {"Bitcast", "[1.0]", "[[0, 0, 128, 63]]", R"({"T": "DT_FLOAT", "type": "DT_UINT8"})"},
      {"FakeQuantWithMinMaxVars", "[-2.0, 0.3, 0.9]; -1.0; 1.0", "[-0.857143, 0.285714, 0.857143]",
       R"({"num_bits": 3})"},
      {"Sum", "[200, 100]; 0", "44", R"({"T": "DT_UINT8"})"},
      {"RightShift", "[-5, 7]; [3, 1]", "[536870911, 3]", R"({"T": "DT_UINT32"})"},
      {"FloorDiv", "[-5, 7]; [3, 1]", "[1431655763, 7]", R"({"T": "DT_UINT32"})"},
      {"FloorMod", "[-5, 7]; [3, 1]", "[2, 0]", R"({"T": "DT_UINT32"})"},
      {"Maximum", "[-5, 7]; [3, 1]", "[-5, 7]", R"({"T": "DT_UINT32"})"},
  });
}

TEST(GraphOps, Reductions) {
  expect_op_rows({
      {"Sum", "[[1, 5], [-4, 2]]; 0", "[-3, 7]"},
      {"Mean", "[[1, 5], [-4, 2]]; 0", "[-1, 3]"},
      {"Max", "[[1, 5], [-4, 2]]; 0", "[1, 5]"},
      {"Min", "[[1, 5], [-4, 2]]; 0", "[-4, 2]"},
      {"Prod", "[[1, 5], [-4, 2]]; 0", "[-4, 10]"},
      {"ArgMax", "[[1, 5], [-4, 2]]; 0", "[0, 0]"},
      {"ArgMin", "[[1, 5], [-4, 2]]; 0", "[1, 1]"},
      {"Cumsum", "[[1, 5], [-4, 2]]; 0", "[[1, 5], [-3, 7]]"},
      {"Cumprod", "[[1, 5], [-4, 2]]; 0", "[[1, 5], [-4, 10]]"},
      {"EuclideanNorm", "[[3.0, 4], [1, 0]]; -1", "[5.0, 1]"},
      {"CumulativeLogsumexp", "[[3.0, 4], [1, 0]]; -1", "[[3, 4.31326], [1, 1.31326]]"},
      {"Sum", "[[1, 5], [-4, 2]]; [0, 1]", "[[4]]", R"({"keep_dims": true})"},
      {"Cumsum", "[1, 2, 3]; 0", "[5, 3, 0]", R"({"exclusive": true, "reverse": true})"},
      {"All", "[[true, false], [true, true]]; 1", "[false, true]"},
      {"Any", "[[true, false], [true, true]]; 1", "[true, true]"},
      {"SegmentSum", "[2.0, 3, 4]; [0, 0, 2]", "[5.0, 0, 4]"},
      {"SegmentMean", "[2.0, 3, 4]; [0, 0, 2]", "[2.5, 0, 4]"},
      {"SegmentMax", "[2.0, 3, 4]; [0, 0, 2]", "[3.0, 0, 4]"},
      {"SegmentMin", "[2.0, 3, 4]; [0, 0, 2]", "[2.0, 0, 4]"},
      {"SegmentProd", "[2.0, 3, 4]; [0, 0, 2]", "[6.0, 1, 4]"},
      {"UnsortedSegmentSum", "[2, 3, 4, 5]; [1, -1, 1, 0]; 2", "[5, 6]"},
      {"UnsortedSegmentMax", "[2, 3, 4, 5]; [1, -1, 1, 0]; 2", "[5, 4]"},
      {"UnsortedSegmentMin", "[2, 3, 4, 5]; [1, -1, 1, 0]; 2", "[5, 2]"},
      {"UnsortedSegmentProd", "[2, 3, 4, 5]; [1, -1, 1, 0]; 2", "[5, 8]"},
      {"Bincount", "[1, 1, 3]; 3; []", "[0.0, 2, 0]"},
      {"DenseBincount", "[[1, 1], [0, 2]]; 3; []", "[[0.0, 1, 0], [1, 0, 1]]", R"({"binary_output": true})"},
      {"HistogramFixedWidth", "[-5.0, 0.3, 0.6, 9]; [0.0, 1]; 2", "[2, 2]"},
  });
}

TEST(GraphOps, Shapes) {
  expect_op_rows({
      {"Rank", "[[[1], [2]]]", "3"},
      {"Shape", "[[[1], [2]]]", "[1, 2, 1]"},
      {"Size", "[[[1], [2]]]", "2"},
      {"Squeeze", "[[[1], [2]]]", "[1, 2]"},
      {"ShapeN", "[1, 2]; [[3]]", "[2]; [1, 1]"},
      {"IdentityN", "[1, 2]; 3.0", "[1, 2]; 3.0"},
      {"Reshape", "[1, 2, 3, 4]; [-1, 2]", "[[1, 2], [3, 4]]"},
      {"ExpandDims", "[1, 2]; -1", "[[1], [2]]"},
      {"EnsureShape", "[1, 2]", "[1, 2]", R"({"shape": "<-1>"})"},
      {"BroadcastArgs", "[2, 1]; [3]", "[2, 3]"},
      {"BroadcastTo", "[1, 2]; [2, 2]", "[[1, 2], [1, 2]]"},
      {"Tile", "[[1, 2]]; [2, 1]", "[[1, 2], [1, 2]]"},
      {"Transpose", "[[1, 2]]; [1, 0]", "[[1], [2]]"},
      {"Concat", "1; [[1]]; [[2, 3]]", "[[1, 2, 3]]"},
      {"ConcatV2", "[[1]]; [[2, 3]]; -1", "[[1, 2, 3]]"},
      {"Pack", "[1, 2]; [3, 4]", "[[1, 3], [2, 4]]", R"({"axis": 1})"},
      {"Unpack", "[[1, 2], [3, 4]]", "[1, 3]; [2, 4]", R"({"num": 2, "axis": 1})"},
      {"Split", "0; [1, 2, 3, 4]", "[1, 2]; [3, 4]", R"({"num_split": 2})"},
      {"SplitV", "[1, 2, 3, 4]; [1, -1]; 0", "[1]; [2, 3, 4]", R"({"num_split": 2})"},
      {"Slice", "[[1, 2, 3], [4, 5, 6]]; [1, 1]; [1, -1]", "[[5, 6]]"},
      {"StridedSlice", "[[1, 2, 3], [4, 5, 6]]; [-1, 0]; [0, 0]; [1, -2]", "[6, 4]",
       R"({"begin_mask": 2, "end_mask": 2, "shrink_axis_mask": 1})"},
      {"StridedSlice", "[[1, 2], [3, 4]]; [0, 0, 1]; [0, 0, 2]; [1, 1, 1]", "[2, 4]@2x1x1",
       R"({"ellipsis_mask": 1, "new_axis_mask": 2})"},
      {"TensorStridedSliceUpdate", "[1, 2, 3, 4]; [3]; [0]; [-2]; [8, 9]", "[1, 9, 3, 8]"},
      {"Reverse", "[[1, 2], [3, 4]]; [false, true]", "[[2, 1], [4, 3]]"},
      {"ReverseV2", "[[1, 2], [3, 4]]; [0]", "[[3, 4], [1, 2]]"},
      {"ReverseSequence", "[[1, 2, 3], [4, 5, 6]]; [2, 3]", "[[2, 1, 3], [6, 5, 4]]", R"({"seq_dim": 1})"},
      {"Roll", "[1, 2, 3]; -1; 0", "[2, 3, 1]"},
      {"Pad", "[1, 2]; [[1, 2]]", "[0, 1, 2, 0, 0]"},
      {"PadV2", "[1, 2]; [[1, 0]]; 9", "[9, 1, 2]"},
      {"MirrorPad", "[1, 2, 3]; [[2, 1]]", "[2, 1, 1, 2, 3, 3]", R"({"mode": "SYMMETRIC"})"},
      {"SpaceToBatchND", "[1, 2, 3]@1x3x1; [2]; [[1, 0]]", "[0, 2, 1, 3]@2x2x1"},
      {"BatchToSpaceND", "[1, 2, 3, 4]@2x2x1; [2]; [[0, 1]]", "[1, 3, 2]@1x3x1"},
      {"DepthToSpace", "[1, 2, 3, 4, 5, 6, 7, 8]@1x1x2x4", "[1, 2, 5, 6, 3, 4, 7, 8]@1x2x4x1", R"({"block_size": 2})"},
      {"SpaceToDepth", "[1, 2, 3, 4, 5, 6, 7, 8]@1x2x4x1", "[1, 2, 5, 6, 3, 4, 7, 8]@1x1x2x4", R"({"block_size": 2})"},
      {"Fill", "[2]; 'a'", "['a', 'a']"},
      {"Range", "5; 0; -2", "[5, 3, 1]"},
      {"Range", "0.0; 1.0; 0.25", "[0, 0.25, 0.5, 0.75]"},
      {"LinSpace", "0.0; 1.0; 3", "[0, 0.5, 1]"},
      {"OneHot", "[1, -1]; 2; 5.0; 1.0", "[[1.0, 1], [5, 1]]", R"({"axis": 0})"},
  });
}

TEST(GraphOps, Indexing) {
  expect_op_rows({
      {"Gather", "[5, 6, 7]; [[2], [0]]", "[[7], [5]]"},
      {"GatherV2", "[[1, 2], [3, 4]]; [[1], [0]]; 1", "[[2], [3]]", R"({"batch_dims": 1})"},
      {"GatherNd", "[[1, 2], [3, 4]]; [[1, 0], [0, 1]]", "[3, 2]"},
      {"ScatterNd", "[[2], [0], [2]]; [1, 2, 3]; [3]", "[2, 0, 4]"},
      {"TensorScatterUpdate", "[5, 5, 5]; [[2], [0]]; [1, 9]", "[9, 5, 1]"},
      {"TensorScatterAdd", "[5, 5, 5]; [[2], [0]]; [1, 9]", "[14, 5, 6]"},
      {"TensorScatterSub", "[5, 5, 5]; [[2], [0]]; [1, 9]", "[-4, 5, 4]"},
      {"TensorScatterMax", "[5, 5, 5]; [[2], [0]]; [1, 9]", "[9, 5, 5]"},
      {"TensorScatterMin", "[5, 5, 5]; [[2], [0]]; [1, 9]", "[5, 5, 1]"},
      {"DynamicPartition", "[5, 6, 7]; [1, 0, 1]", "[6]; [5, 7]", R"({"num_partitions": 2})"},
      {"DynamicStitch", "[1]; [0, 2]; [5]; [6, 7]", "[6, 5, 7]"},
      {"TopKV2", "[1.0, 9, 4, 9]; 3", "[9.0, 9, 4]; [1, 3, 2]"},
      {"InTopKV2", "[[1.0, 2, 2], [3, 2, 1]]; [2, 1]; 1", "[true, false]"},
      {"Unique", "[4, 2, 4, 7]", "[4, 2, 7]; [0, 1, 0, 2]"},
      {"UniqueV2", "[[1, 2], [1, 2], [0, 2]]; [0]", "[[1, 2], [0, 2]]; [0, 0, 1]"},
      {"UniqueWithCounts", "['b', 'a', 'b']", "['b', 'a']; [0, 1, 0]; [2, 1]"},
      {"ListDiff", "[1, 2, 3, 2]; [2]", "[1, 3]; [0, 2]"},
      {"LowerBound", "[[1, 3, 3]]; [[3, 0]]", "[[1, 0]]"},
      {"UpperBound", "[[1, 3, 3]]; [[3, 0]]", "[[3, 0]]"},
      {"Where", "[[true, false], [false, true]]", "[[0, 0], [1, 1]]"},
      {"Bucketize", "[-1.0, 0, 5]", "[0, 1, 2]", R"({"boundaries": [0.0, 2.0]})"},
  });
}

TEST(GraphOps, Products) {
  expect_op_rows({
      {"MatMul", "[[1.0, 2]]; [[3.0, 4], [5, 6]]", "[[11.0, 17]]", R"({"transpose_b": true})"},
      {"BatchMatMul", "[[[1.0], [2]]]; [[[3.0], [4]]]", "[11.0]@1x1x1", R"({"adj_x": true})"},
      {"BatchMatMulV2", "[[[1, 2]], [[3, 4]]]; [[5], [6]]", "[17, 39]@2x1x1"},
      {"Einsum", "[[1.0, 2], [3, 4]]; [5.0, 6]", "[23.0, 34]", R"({"equation": "ij,i->j"})"},
      {"MatrixBandPart", "[[1, 2], [3, 4]]; -1; 0", "[[1, 0], [3, 4]]"},
      {"MatrixDiag", "[[1, 2]]", "[1, 0, 0, 2]@1x2x2"},
      {"MatrixDiagV3", "[1, 2]; 1; -1; -1; 9", "[[9, 1, 9], [9, 9, 2], [9, 9, 9]]"},
      {"MatrixDiagPartV3", "[[1, 2], [3, 4]]; [0, 1]; 9", "[[9, 2], [1, 4]]"},
      {"MatrixSetDiagV3", "[[1, 2], [3, 4]]; [9]; -1", "[[1, 2], [9, 4]]"},
      {"MatrixInverse", "[[4.0, 2], [2, 5]]", "[[0.3125, -0.125], [-0.125, 0.25]]"},
      {"MatrixDeterminant", "[[4.0, 2], [2, 5]]", "16.0"},
      {"LogMatrixDeterminant", "[[4.0, 2], [2, 5]]", "1.0; 2.77259"},
      {"Cholesky", "[[4.0, 2], [2, 5]]", "[[2.0, 0], [1, 2]]"},
      {"MatrixSolve", "[[4.0, 1], [2, 5]]; [[1.0], [2]]", "[[0.166667], [0.333333]]"},
      {"MatrixTriangularSolve", "[[4.0, 1], [2, 5]]; [[1.0], [2]]", "[[0.25], [0.3]]"},
      {"Cross", "[1.0, 2, 3]; [4.0, 5, 7]", "[-1.0, 5, -3]"},
  });
}

TEST(GraphOps, Windows) {
  expect_op_rows({
      {"Conv2D", kImage + "; " + kFilter, "[37.0, 21, 23, 9]@1x2x2x1",
       R"({"strides": [1, 2, 2, 1], "padding": "SAME"})"},
      {"Conv2D", kImage + "; " + kFilter, "[58.0, 68]@1x1x2x1",
       R"({"strides": [1, 1, 1, 1], "padding": "VALID", "dilations": [1, 2, 1, 1]})"},
      {"Conv2D", kImage + "; " + kFilter, "[11.0, 67]@1x2x1x1",
       R"({"strides": [1, 2, 2, 1], "padding": "EXPLICIT", "explicit_paddings": [0, 0, 1, 0, 0, 0, 0, 0]})"},
      {"DepthwiseConv2dNative", "[1.0, 2]@1x1x1x2; [1.0, 2, 3, 4]@1x1x2x2", "[1.0, 2, 6, 8]@1x1x1x4",
       R"({"strides": [1, 1, 1, 1], "padding": "SAME"})"},
      {"Conv2DBackpropInput", "[1, 3, 3, 1]; " + kFilter + "; [1.0, 2, 3, 4]@1x2x2x1",
       "[1.0, 2, 2, 3, 4, 6, 3, 6, 4]@1x3x3x1", R"({"strides": [1, 2, 2, 1], "padding": "SAME"})"},
      {"Conv3D", "[1.0, 2, 3]@1x3x1x1x1; [1.0, 10]@2x1x1x1x1", "[21.0, 32, 3]@1x3x1x1x1",
       R"({"strides": [1, 1, 1, 1, 1], "padding": "SAME"})"},
      {"Dilation2D", kImage + "; [0.0, 9, 0, 0]@2x2x1", "[11.0, 12, 14, 15]@1x2x2x1",
       R"({"strides": [1, 1, 1, 1], "rates": [1, 1, 1, 1], "padding": "VALID"})"},
      {"MaxPool", kImage, "[5.0, 6, 8, 9]@1x2x2x1",
       R"({"ksize": [1, 2, 2, 1], "strides": [1, 2, 2, 1], "padding": "SAME"})"},
      {"AvgPool", kImage, "[3, 4.5, 7.5, 9]@1x2x2x1",
       R"({"ksize": [1, 2, 2, 1], "strides": [1, 2, 2, 1], "padding": "SAME"})"},
      {"MaxPoolWithArgmax", kImage, "[5.0, 6, 8, 9]@1x2x2x1; [4, 5, 7, 8]@1x2x2x1",
       R"({"ksize": [1, 2, 2, 1], "strides": [1, 2, 2, 1], "padding": "SAME"})"},
      {"MaxPool3D", "[1.0, 2, 4]@1x3x1x1x1", "[2.0, 4, 4]@1x3x1x1x1",
       R"({"ksize": [1, 2, 1, 1, 1], "strides": [1, 1, 1, 1, 1], "padding": "SAME"})"},
      {"AvgPool3D", "[1.0, 2, 4]@1x3x1x1x1", "[1.5, 3, 4]@1x3x1x1x1",
       R"({"ksize": [1, 2, 1, 1, 1], "strides": [1, 1, 1, 1, 1], "padding": "SAME"})"},
      {"ExtractImagePatches", kImage, "[1.0, 7, 3, 9]@1x1x2x2",
       R"({"ksizes": [1, 2, 1, 1], "strides": [1, 3, 2, 1], "rates": [1, 2, 1, 1], "padding": "VALID"})"},
      {"LRN", "[1.0, 2, 3]@1x1x1x3", "[0.260847, 0.262399, 0.414501]@1x1x1x3", R"({"depth_radius": 1, "beta": 0.75})"},
      {"FusedBatchNorm", "[1.0, 2]@1x1x2x1; [2.0]; [1.0]; [0.5]; [4.0]", "[1.49999, 2.49998]@1x1x2x1",
       R"({"is_training": false})"},
      {"FusedBatchNormV2", "[1.0, 2]@1x1x2x1; [2.0]; [1.0]; [0.5]; [4.0]", "[1.49999, 2.49998]@1x1x2x1",
       R"({"is_training": false})"},
      {"FusedBatchNormV3", "[1.0, 2]@1x1x2x1; [2.0]; [1.0]; [0.5]; [4.0]", "[1.49999, 2.49998]@1x1x2x1",
       R"({"is_training": false})"},
  });
}

TEST(GraphOps, Images) {
  expect_op_rows({
      {"ResizeBilinear", kImage + "; [2, 2]", "[1, 2.5, 5.5, 7]@1x2x2x1"},
      {"ResizeNearestNeighbor", kImage + "; [2, 2]", "[1.0, 2, 4, 5]@1x2x2x1"},
      {"ResizeBicubic", kImage + "; [2, 2]", "[1, 2.59375, 5.78125, 7.375]@1x2x2x1"},
      {"ResizeArea", kImage + "; [2, 2]", "[2.33333, 3.66667, 6.33333, 7.66667]@1x2x2x1"},
      {"ResizeBilinear", kImage + "; [1, 4]", "[4, 4.625, 5.375, 6]@1x1x4x1", R"({"half_pixel_centers": true})"},
      {"ResizeNearestNeighbor", kImage + "; [1, 4]", "[4.0, 5, 5, 6]@1x1x4x1", R"({"half_pixel_centers": true})"},
      {"ResizeBicubic", kImage + "; [1, 4]", "[3.94776, 4.55659, 5.44341, 6.05224]@1x1x4x1",
       R"({"half_pixel_centers": true})"},
      {"ResizeBilinear", kImage + "; [1, 4]", "[1, 1.66667, 2.33333, 3]@1x1x4x1", R"({"align_corners": true})"},
      {"ScaleAndTranslate", kImage + "; [1, 2]; [0.3, 0.7]; [0.0, 0]", "[4.31052, 5.78323]@1x1x2x1"},
      {"CropAndResize", kImage + "; [[0.25, 0, 0.25, 1.5]]; [0]; [1, 3]", "[2.5, 4, -1]@1x1x3x1",
       R"({"extrapolation_value": -1.0})"},
      {"ImageProjectiveTransformV3", kImage + "; [[1.0, 0, 1.5, 0, 1, 0, 0, 0]]; [1, 3]; 9.0", "[2.5, 6, 9]@1x1x3x1",
       R"({"interpolation": "BILINEAR"})"},
      {"RGBToHSV", "[0.2, 0.8, 0.4]", "[0.388889, 0.75, 0.8]"},
      {"HSVToRGB", "[0.2, 0.8, 0.4]", "[0.336, 0.4, 0.08]"},
      {"NonMaxSuppressionV2", kBoxes + "; 3; 0.5", "[1, 2]"},
      {"NonMaxSuppressionV3", kBoxes + "; 3; 0.5; 0.4", "[1]"},
      {"NonMaxSuppressionV4", kBoxes + "; 3; 0.5; 0.0", "[1, 2, 0]; 2", R"({"pad_to_max_output_size": true})"},
      {"NonMaxSuppressionV5", kBoxes + "; 3; 1.0; 0.0; 0.5", "[1, 0, 2]; [0.9, 0.355886, 0.3]; 3"},
      {"NonMaxSuppressionWithOverlaps", "[[1.0, 0.9], [0.9, 1]]; [0.1, 0.2]; 2; 0.5; 0.0", "[1]"},
  });
}

TEST(GraphOps, SparseAndRagged) {
  expect_op_rows({
      {"SparseToDense", "[[0, 1], [1, 0]]; [2, 2]; [5, 6]; -1", "[[-1, 5], [6, -1]]"},
      {"SparseFillEmptyRows", "[[1, 1]]; [5]; [2, 2]; 9", "[[0, 0], [1, 1]]; [9, 5]; [true, false]; [1]"},
      {"SparseReshape", "[[1, 1]]; [2, 3]; [3, -1]", "[[2, 0]]; [3, 2]"},
      {"SparseSegmentSum", "[1.0, 2, 4]; [0, 2, 1]; [0, 0, 2]", "[5.0, 0, 2]"},
      {"SparseSegmentMean", "[1.0, 2, 4]; [0, 2, 1]; [0, 0, 2]", "[2.5, 0, 2]"},
      {"SparseSegmentSqrtN", "[1.0, 2, 4]; [0, 2, 1]; [0, 0, 2]", "[3.53553, 0, 2]"},
      {"SparseTensorDenseMatMul", "[[1, 0]]; [2.0]; [2, 2]; [[3.0], [4]]", "[[0.0], [6]]"},
      {"SparseReduceMax", "[[0, 0], [0, 1]]; [-5, -6]; [2, 2]; [1]", "[-5, 0]"},
      {"SparseConcat", "[[1, 0]]; [[0, 0]]; [5]; [6]; [2, 1]; [2, 1]", "[[0, 1], [1, 0]]; [6, 5]; [2, 2]",
       R"({"concat_dim": 1})"},
      {"SparseSlice", "[[0], [2]]; [5, 6]; [3]; [1]; [9]", "[[1]]; [6]; [2]"},
      {"SparseAdd", "[[0], [2]]; [5, 6]; [3]; [[2]]; [1]; [3]; 0", "[[0], [2]]; [5, 7]; [3]"},
      {"SparseDenseCwiseMul", "[[1, 1]]; [5]; [2, 2]; [2, 3]", "[15]"},
      {"RaggedRange", "[0, 5]; [2, 8]; 2", "[0, 1, 3]; [0, 5, 7]"},
      {"RaggedTensorToSparse", "[0, 1, 3]; [7, 8, 9]", "[[0, 0], [1, 0], [1, 1]]; [7, 8, 9]; [2, 2]"},
      {"RaggedTensorToTensor", "[-1, -1]; [7, 8, 9]; 0; [0, 1, 3]", "[[7, 0], [8, 9]]",
       R"({"row_partition_types": ["ROW_SPLITS"]})"},
  });
}

TEST(GraphOps, Strings) {
  expect_op_rows({
      {"StringLower", "[' aB ', 'é']", "[' ab ', 'é']"},
      {"StringUpper", "[' aB ', 'é']", "[' AB ', 'é']"},
      {"StringStrip", "[' aB ', 'é']", "['aB', 'é']"},
      {"StringLength", "[' aB ', 'é']", "[4, 2]"},
      {"StringSplit", "['a b', ',c']; ' ,'", "[[0, 0], [0, 1], [1, 0]]; ['a', 'b', 'c']; [2, 2]"},
      {"StringSplitV2", "['a--b', '--']; '--'", "[[0, 0], [0, 1], [1, 0], [1, 1]]; ['a', 'b', '', '']; [2, 2]"},
      {"StringJoin", "['a', 'b']; 'c'", "['a+c', 'b+c']", R"({"separator": "+"})"},
      {"ReduceJoin", "[['a', 'b'], ['c', 'd']]; 0", "['ac', 'bd']"},
      {"Substr", "['héllo']; 1; 2", "['él']", R"({"unit": "UTF8_CHAR"})"},
      {"StringNGrams", "['a', 'b']; [0, 2]", "['^|a', 'a|b', 'b|$']; [0, 3]",
       R"({"separator": "|", "ngram_widths": [2], "left_pad": "^", "right_pad": "$", "pad_width": -1, "preserve_short_sequences": false})"},
      {"StaticRegexReplace", "['a1b22']", "['a=1b=2']", R"({"pattern": "([0-9])+", "rewrite": "=\\1"})"},
      {"RegexFullMatch", "['ab', 'abc']; 'a.'", "[true, false]"},
      {"StringToHashBucketFast", "['a', 'weft']", "[939, 495]", R"({"num_buckets": 1000})"},
      {"StringToHashBucketStrong", "['a', 'a longer text']", "[646, 109]", R"({"num_buckets": 1000, "key": [1, 2]})"},
      {"AsString", "[1.25, -3]", "['  1.2', ' -3.0']", R"({"precision": 1, "width": 5})"},
      {"StringToNumber", "['1.5', ' -2']", "[1.5, -2]"},
      {"UnicodeDecode", "['aé']", "[0, 2]; [97, 233]", R"({"input_encoding": "UTF-8"})"},
      {"EncodeBase64", "['a?>', 'ab']", "['YT8-', 'YWI']"},
  });
}

TEST(GraphOps, SpecialFunctions) {
  expect_op_rows({
      {"BesselI0", "[-0.5, 30]", "[1.06348, 7.81672e+11]"},
      {"BesselI0e", "[-0.5, 30]", "[0.645035, 0.0731459]"},
      {"BesselI1", "[-0.5, 30]", "[-0.257894, 7.68532e+11]"},
      {"BesselI1e", "[-0.5, 30]", "[-0.156421, 0.0719163]"},
      {"Igamma", "[2.0, 3]; [0.5, 9]", "[0.090204, 0.993768]"},
      {"Igammac", "[2.0, 3]; [0.5, 9]", "[0.909796, 0.0062322]"},
      {"Zeta", "[2.0, 3]; [0.5, 9]", "[4.9348, 0.00689666]"},
      {"Polygamma", "[2.0, 3]; [0.5, 9]", "[-16.8288, 0.0032344]"},
      {"Betainc", "[2.0, 3]; [0.5, 9]; [0.3, 0.8]", "[0.037841, 0.999981]"},
      {"StatelessRandomUniform", "[5]; [1, -2]", "[0.74768, 0.756626, 0.84331, 0.245186, 0.708774]"},
      {"StatelessRandomNormal", "[3]; [1, 2]", "[0.54411, 0.20738, 0.0735643]"},
  });
}

TEST(GraphOps, Gradients) {
  expect_op_rows({
      {"ReluGrad", "[2.0, 3]; [-0.5, 7]", "[0.0, 3]"},
      {"Relu6Grad", "[2.0, 3]; [-0.5, 7]", "[0.0, 0]"},
      {"EluGrad", "[2.0, 3]; [-0.5, 7]", "[1.0, 3]"},
      {"SeluGrad", "[2.0, 3]; [-0.5, 7]", "[2.5162, 3.1521]"},
      {"LeakyReluGrad", "[2.0, 3]; [-0.5, 7]", "[0.4, 3]"},
      {"SoftplusGrad", "[2.0, 3]; [-0.5, 7]", "[0.755081, 2.99727]"},
      {"SoftsignGrad", "[2.0, 3]; [-0.5, 7]", "[0.888889, 0.046875]"},
      {"SigmoidGrad", "[2.0, 3]; [-0.5, 7]", "[1.0, -42]"},
      {"TanhGrad", "[2.0, 3]; [-0.5, 7]", "[1.5, -56]"},
      {"ReciprocalGrad", "[2.0, 3]; [-0.5, 7]", "[2.0, -63]"},
      {"ConcatOffset", "1; [2, 3]; [2, 4]", "[0, 0]; [0, 3]"},
      {"MirrorPadGrad", "[1.0, 2, 4, 8, 16]; [[2, 0]]", "[4.0, 10, 17]", R"({"mode": "REFLECT"})"},
      {"ResizeNearestNeighborGrad", kImage + "; [2, 1]", "[21.0, 24]@1x2x1x1"},
      {"FusedBatchNormGrad", "[1.0, 2, 0]@1x1x3x1; [1.0, 2, 6]@1x1x3x1; [2.0]; [3.0]; [4.0]",
       "[-0.666642, 0.666667, -2.50038e-05]@1x1x3x1; [-1.99997]; [3.0]"},
  });
}

TEST(GraphOps, SpeechAndText) {
  expect_op_rows({
      {"AudioSpectrogram", "[[1.0], [2], [4], [8], [3]]", "[4.5, 3.3541, 1.5, 8.25, 6.408, 3.75]@1x2x3",
       R"({"window_size": 3, "stride": 2})"},
      {"Mfcc", "[1.0, 2, 3, 4, 5, 6, 7, 8, 9]@1x1x9; 8000", "[2.86982, -1.0141]@1x1x2",
       R"({"filterbank_channel_count": 3, "dct_coefficient_count": 2})"},
      {"CTCGreedyDecoder", "[2.0, 0, 1, 2, 1, 0, 0, 1, 2, 2, 0, 0]@4x1x3; [4]",
       "[[0, 0], [0, 1]]; [0, 0]; [1, 2]; [[-8.0]]", R"({"merge_repeated": true})"},
      {"CTCBeamSearchDecoder", "[2.0, 0, 1, 2, 1, 0, 0, 1, 2, 2, 0, 0]@4x1x3; [4]",
       "[[0, 0], [0, 1]]; [[0, 0], [0, 1], [0, 2]]; [0, 0]; [0, 1, 0]; [1, 2]; [1, 3]; [[-1.04102, -1.35554]]",
       R"({"beam_width": 9, "top_paths": 2, "merge_repeated": false})"},
  });
}

}  // namespace
}  // namespace weft::test
