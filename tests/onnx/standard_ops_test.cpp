#include "onnx/model_builder.h"
#include "weft/image_io.h"
#include "weft/ops.h"

namespace weft::test {
namespace {

TEST(OnnxStandardOps, Values) {
  const OnnxRow rows[] = {
      {"Add", "", "[1, 2]; 3", "[4, 5]"},
      {"Div", "", "int64 [7, -7]; int64 2", "int64 [3, -3]"},
      {"Mod", "", "[-7, 7]; [3, -3]", "[2, -2]"},
      {"Mod", "fmod=1", "[-7.5, 7]; [3.0, -3]", "[-1.5, 1]"},
      {"Pow", "", "[2, 9]; [3.0, 0.5]", "[8, 3]"},
      {"Pow", "", "[2.0]; int64 [-1]", "[0.5]"},
      {"Mean", "", "[1.0, 2]; [3.0, 4]; 5.0", "[3.0, 3.6666667]"},
      {"Max", "", "[1, 5]; [3, 2]; 4", "[4, 5]"},
      {"Clip", "", "[-2.0, 0, 9]; _; 3.0", "[-2.0, 0, 3]"},
      {"Clip", "min=-1.0", "[-2.0, 9]", "[-1.0, 9]", 9},
      {"IsInf", "detect_negative=0", "[inf, -inf, 1]", "[true, false, false]"},
      {"BitShift", "direction=RIGHT", "uint8 [200]; uint8 [3]", "uint8 [25]"},
      {"Shrink", "bias=1.0 lambd=1.5", "[-2.0, 1, 3]", "[-1.0, 0, 2]"},
      {"Celu", "alpha=2.0", "[-2.0, 1]", "[-1.2642411, 1]"},
      {"Selu", "", "[-1.0, 1]", "[-1.1113307, 1.050701]"},
      {"PRelu", "", "[-2, 3]; [4]", "[-8, 3]"},
      {"Cast", "to=10", "[0.1, 70000]", "[0.0999755859, inf]"},
      {"Cast", "to=8", "[0.5, nan, -inf]", "['0.5', 'NaN', '-INF']"},
      {"Cast", "to=1", "['1e2', '+INF']", "[100.0, inf]"},
      {"Cast", "to=7", "['12.9', '-3']", "int64 [12, -3]"},
      {"Cast", "to=6", "['x']", "!'x' is not a number"},
      {"CastLike", "", "[1.9]; int8 [0]", "int8 [1]"},
      {"BitCast", "to=6", "[1.0]", "[1065353216]"},
      {"BitCast", "to=4", "float16 [1.0]", "uint16 [15360]"},
      {"BitCast", "to=7", "[1.0]", "!cannot be read as int64"},
      {"Constant", "value_ints=[1,2]", "", "int64 [1, 2]"},
      {"ConstantOfShape", "", "int64 [1, 2]", "[[0.0, 0]]"},
      {"EyeLike", "k=1 dtype=6", "[[0.0, 0, 0], [0, 0, 0]]", "[[0, 1, 0], [0, 0, 1]]"},
      {"Range", "", "int64 10; int64 4; int64 -4", "int64 [10, 6]"},
      {"Range", "", "0.0; 1.0; 0.0", "!must not be 0"},
      {"Dropout", "", "[1.0, 2]; 0.5", "[1.0, 2]; [true, true]"},
      {"Shape", "start=-1", "[[1, 2, 3], [4, 5, 6]]", "int64 [3]"},
      {"Reshape", "", "[[1, 2, 3], [4, 5, 6]]; int64 [0, -1, 1]", "[1, 2, 3, 4, 5, 6]@2x3x1"},
      {"Reshape", "", "[]@0x6; int64 [0, 2, -1]", "[]@0x2x3"},
      {"Flatten", "axis=2", "[[1, 2, 3], [4, 5, 6]]", "[1, 2, 3, 4, 5, 6]@6x1"},
      {"Unsqueeze", "", "[1, 2]; int64 [-1, 0]", "[1, 2]@1x2x1"},
      {"Squeeze", "axes=[0]", "[[[1]]]", "[[1]]", 11},
      {"Expand", "", "[[1], [2]]; int64 [1, 2]", "[[1, 1], [2, 2]]"},
      {"Concat", "axis=1", "[]; [[1.0, 2]]", "[[1.0, 2]]"},
      {"Split", "num_outputs=2", "[1, 2, 3]", "[1, 2]; [3]"},
      {"Split", "split=[1,2] axis=1", "[[1, 2, 3], [4, 5, 6]]", "[[1], [4]]; [[2, 3], [5, 6]]", 11},
      {"Slice", "", "[[1, 2, 3], [4, 5, 6]]; int64 [-1]; int64 [-9223372036854775807]; int64 [1]; int64 [-2]",
       "[[3, 1], [6, 4]]"},
      {"Slice", "", "[1, 2, 3]; [-9]; [-9]; _; [-1]", "[1]"},
      {"Slice", "", "[1, 2]; [0, 0]; [1, 1]; [0, -1]", "!not distinct"},
      {"Pad", "", "[1, 2, 3]; int64 [-1, 2]; 9", "[2, 3, 9, 9]"},
      {"Pad", "mode=reflect", "[1, 2, 3]; int64 [4, 1]", "[1, 2, 3, 2, 1, 2, 3, 2]"},
      {"Pad", "mode=wrap", "[[1, 2, 3], [4, 5, 6]]; int64 [1, 0]; _; int64 [1]", "[[3, 1, 2, 3], [6, 4, 5, 6]]"},
      {"Pad", "mode=edge pads=[2,1]", "[1.0, 2]", "[1.0, 1, 1, 2, 2]", 10},
      {"Pad", "", "[1, 2]; int64 [-2, -1]", "!remove more"},
      {"CenterCropPad", "", "[[1, 2, 3], [4, 5, 6]]; int64 [3, 2]", "[[1, 2], [4, 5], [0, 0]]"},
      {"Trilu", "upper=0", "[[1, 2, 3], [4, 5, 6]]; int64 -1", "[[0, 0, 0], [4, 0, 0]]"},
      {"Gather", "axis=1", "[[1, 2, 3], [4, 5, 6]]; int64 -1", "[3, 6]"},
      {"Gather", "", "['a', 'b']; [[-1, 0]]", "[['b', 'a']]"},
      {"Gather", "", "[1, 2]; int64 [0, 2]", "!index 2 is not in [-2, 1]"},
      {"GatherElements", "axis=1", "[[1, 2, 3], [4, 5, 6]]; [[-1, 0]]", "[[3, 1]]"},
      {"GatherND", "batch_dims=1", "[[1, 2, 3], [4, 5, 6]]; int64 [[-1], [0]]", "[3, 4]"},
      {"ScatterND", "reduction=mul", "[[1, 2, 3], [4, 5, 6]]; int64 [[1, -1], [1, 2]]; [2, 10]",
       "[[1, 2, 3], [4, 5, 120]]"},
      {"ScatterElements", "axis=1 reduction=add", "[[1, 2, 3], [4, 5, 6]]; [[0, 0], [-1, 1]]; [[10, 20], [30, 40]]",
       "[[31, 2, 3], [4, 45, 36]]"},
      {"ScatterElements", "", "[1, 2]; [2]; [0]", "!index 2 is not in"},
      {"TensorScatter", "axis=1 mode=circular", "[[1, 2, 3], [4, 5, 6]]; [[7, 8], [9, 0]]; int64 [2, 0]",
       "[[8, 2, 7], [9, 0, 6]]"},
      {"OneHot", "axis=0", "int64 [-1, 5, 0]; 2; [0.5, 3]", "[[0.5, 0.5, 3], [3, 0.5, 0.5]]"},
      {"Compress", "axis=1", "[[1, 2, 3], [4, 5, 6]]; [false, true]", "[[2], [5]]"},
      {"NonZero", "", "[[0, 1], [2, 0]]", "int64 [[0, 1], [1, 0]]"},
      {"TopK", "largest=0", "uint8 [3, 0, 255, 0]; int64 [3]", "uint8 [0, 0, 3]; int64 [1, 3, 0]"},
      {"Unique", "", "[3, 1, 3, 2]", "[1, 2, 3]; int64 [1, 3, 0]; int64 [2, 0, 2, 1]; int64 [1, 1, 2]"},
      {"ReduceMean", "keepdims=0", "int64 [[1, 2], [-3, -4]]; int64 [1]", "int64 [1, -3]"},
      {"ReduceSum", "axes=[0]", "[[1, 2, 3], [4, 5, 6]]", "[[5, 7, 9]]", 11},
      {"ReduceSumSquare", "noop_with_empty_axes=1", "[2.0, 3]", "[4.0, 9]"},
      {"ReduceL2", "keepdims=0", "[3.0, 4]", "5.0"},
      {"ReduceMax", "keepdims=0", "[]", "-inf"},
      {"ArgMax", "axis=1 select_last_index=1", "[[5, 5, 1]]", "int64 [[1]]"},
      {"CumSum", "exclusive=1 reverse=1", "[1, 2, 3]; 0", "[5, 3, 0]"},
      {"Softmax", "", "[0.0, 0, 0, 0]@1x2x2", "[0.5, 0.5, 0.5, 0.5]@1x2x2"},
      {"Softmax", "", "[0.0, 0, 0, 0]@1x2x2", "[0.25, 0.25, 0.25, 0.25]@1x2x2", 11},
      {"Hardmax", "", "[[1.0, 3, 3]]", "[[0.0, 1, 0]]"},
      {"MatMul", "", "[1, 2]; [[1, 2, 3], [4, 5, 6]]", "[9, 12, 15]"},
      {"Gemm", "transB=1 alpha=2.0 beta=0.5", "[[1.0, 2]]; [[3.0, 4], [5, 6]]; [2.0, 4]", "[[23.0, 36]]"},
      {"Einsum", "equation=ij->j", "[[1, 2, 3], [4, 5, 6]]", "[5, 7, 9]"},
      {"Det", "", "[[[0.0, 2], [3, 4]], [[1, 2], [2, 4]]]", "[-6.0, 0]"},
      {"LayerNormalization", "epsilon=0.0", "[[1.0, 5]]; [2.0, 3]; [1.0, 1]", "[[-1.0, 4]]; [[3.0]]; [[0.5]]"},
      {"RMSNormalization", "epsilon=0.0", "[[1.0, 7]]; [5.0, 10]", "[[1.0, 14]]"},
      {"GroupNormalization", "num_groups=1 epsilon=0.0", "[1.0, 3]@1x2x1; [2.0, 3]; [0.0, 1]", "[-2.0, 4]@1x2x1"},
      {"LpNormalization", "p=1", "[[1.0, -3], [0, 0]]", "[[0.25, -0.75], [0, 0]]"},
      {"NegativeLogLikelihoodLoss", "ignore_index=-1", "[[-1.0, -2], [-3, -4], [-5, -6]]; int64 [1, -1, 0]; [1.0, 3]",
       "2.75"},
      {"SoftmaxCrossEntropyLoss", "reduction=none", "[[0.0, 0]]; [1]", "[0.6931472]; [[-0.6931472, -0.6931472]]"},
      {"SoftmaxCrossEntropyLoss", "", "[[0.0, 0]]; [2]", "!label 2 is not in [0, 1]"},
      {"RNN", "activations=[Relu,Relu] direction=bidirectional",
       "[1.0, 2, 3]@3x1x1; [1.0, 1]@2x1x1; [2.0, 10]@2x1x1; _; [2]", "[1.0, 21, 4, 2, 0, 0]@3x2x1x1; [4.0, 21]@2x1x1"},
      {"RNN", "activations=[Relu] layout=1 clip=5.0", "[1.0, 2, 3]@1x3x1; [1.0]@1x1x1; [2.0]@1x1x1",
       "[1.0, 4, 5]@1x3x1x1; [5.0]@1x1x1"},
      {"RNN", "", "[1.0]@1x1x1; [1.0]@1x1x1; [1.0]@1x1x1; _; [0]; [5.0]@1x1x1", "[0.0]@1x1x1x1; [0.0]@1x1x1"},
      {"GRU", "activations=[Affine,Relu] activation_alpha=[0.5] linear_before_reset=1",
       "[1.0]@1x1x1; [0.5, 1, 2]@1x3x1; [0.0, 0, 3]@1x3x1; [0.0, 0, 1, 0, 0, 4]@1x6; _; [2.0]@1x1x1", "[6.5]@1x1x1x1"},
      {"LSTM", "activations=[Relu,Relu,Relu]",
       "[1.0]@1x1x1; [1.0, 2, 3, 4]@1x4x1; [0.0, 0, 0, 1]@1x4x1; _; _; [1.0]@1x1x1; [2.0]@1x1x1; [1.0, 1, 0]@1x3",
       "[483.0]@1x1x1x1; [483.0]@1x1x1; [21.0]@1x1x1"},
      {"DFT", "onesided=1", "[1.0, 2, 3, 4]@1x4x1", "[10.0, 0, -2, 2, -2, 0]@1x3x2"},
      {"DFT", "onesided=1 inverse=1", "[10.0, 0, -2, 2, -2, 0]@1x3x2", "[1.0, 2, 3, 4]@1x4x1"},
      {"DFT", "", "float64 [1.0]@1x1x1", "!float64 is not supported"},
      {"STFT", "", "[1.0, 2, 3]@1x3x1; 1; [1.0, 2]", "[5.0, 0, -3, 0, 8, 0, -4, 0]@1x2x2x2"},
      {"HannWindow", "", "4", "[0.0, 0.5, 1, 0.5]"},
      {"BlackmanWindow", "periodic=0", "3", "[0.0, 1, 0]"},
      {"MelWeightMatrix", "", "1; 8; 8; 0.0; 4.0", "[0.0, 1, 0, 0, 0]@5x1"},
      {"CausalConvWithState", "", "[1.0, 2]@1x1x2; [10.0, 1]@1x1x2; [0.5]; [3.0]@1x1x1",
       "[31.5, 12.5]@1x1x2; [2.0]@1x1x1"},
      {"StringConcat", "", "['a', 'b']; 'c'", "['ac', 'bc']"},
      {"StringSplit", "maxsplit=1", "[' a  b c', '']", "[['a', 'b c'], ['', '']]; int64 [2, 0]"},
      {"StringSplit", "delimiter=/", "['a//b/']", "[['a', '', 'b', '']]; int64 [4]"},
      {"StringNormalizer", "stopwords=[the] case_change_action=UPPER", "['The', 'cat']", "['CAT']"},
      {"StringNormalizer", "case_change_action=UPPER", "['é']", "!is not ASCII"},
      {"RegexFullMatch", "pattern=a+b?", "['aab', 'aabb', '']", "[true, false, false]"},
      {"TfIdfVectorizer",
       "mode=TF min_gram_length=1 max_gram_length=2 max_skip_count=1 ngram_counts=[0,1] ngram_indexes=[1,0] "
       "pool_int64s=[7,7,8]",
       "[7, 7, 8]", "[2.0, 2]"},
      {"ai.onnx.ml.LabelEncoder", "keys_strings=[a,b] values_int64s=[5,6]", "['b', 'z']", "int64 [6, -1]", 4},
      {"ai.onnx.ml.ArrayFeatureExtractor", "", "[[1, 2, 3], [4, 5, 6]]; int64 [2]", "[[3], [6]]", 1},
      {"ai.onnx.ml.Binarizer", "threshold=1.0", "[1.0, 2]", "[0.0, 1]", 1},
      {"ai.onnx.preview.training.Momentum", "alpha=0.5 beta=2.0 mode=standard norm_coefficient=0.0",
       "0.1; int64 1; [1.0]; [2.0]; [4.0]", "[0.4]; [6.0]"},
      {"ai.onnx.preview.training.Adagrad", "epsilon=0.0", "1.0; int64 0; [1.0]; [3.0]; [16.0]", "[0.4]; [25.0]"},
      {"ai.onnx.preview.training.Adam", "alpha=0.5 beta=0.0 epsilon=0.0", "1.0; int64 1; [1.0]; [2.0]; [4.0]; [9.0]",
       "[-2.0]; [3.0]; [4.0]"},
      {"OptionalHasElement", "", "_", "false"},
      {"Relu", "", "[1.0]; [1.0]", "!more than 1 inputs"},
      {"Add", "", "[1.0]", "!too few"},
  };
  expect_onnx_rows(rows);
}

TEST(OnnxStandardOps, RandomOpsDrawAnewUnlessSeeded) {
  const auto model = OnnxGraph().node("RandomNormal", "", "y", "shape=[4000] mean=3.0 scale=0.5").output("y").model();
  const Tensor first = model->predict({})[0];
  EXPECT_NEAR(mean(first).item(), 3, 0.05);
  EXPECT_NEAR(moments(first).variance.item(), 0.25, 0.05);
  EXPECT_FALSE(is_close(model->predict({})[0], first));
  const Tensors dropped = run_onnx_op("Dropout", "seed=1", {ones({4000}), 0.75F, true}, 2);
  EXPECT_NEAR(mean(dropped[1]).item(), 0.25, 0.05);
  EXPECT_TRUE(is_close(dropped[0], cast(dropped[1], DType::Float32) * 4.0F));
}

TEST(OnnxStandardOps, TreesFindTheirLeaves) {
  const auto forest = [](const std::string& false_leaves) {
    return OnnxGraph()
        .input("x")
        .node("ai.onnx.ml.TreeEnsemble", "x", "y",
              "n_targets=2 tree_roots=[0] nodes_featureids=[0,1] nodes_truenodeids=[0,1] nodes_trueleafs=[1,1] "
              "nodes_falsenodeids=[1,0] leaf_targetids=[0,1] nodes_falseleafs=" +
                  false_leaves,
              onnx_attribute("nodes_modes", literal("uint8 [0, 6]")) +
                  onnx_attribute("nodes_splits", literal("[0.5, 0]")) +
                  onnx_attribute("membership_values", literal("[3.0, 4, nan]")) +
                  onnx_attribute("leaf_weights", literal("[10.0, 20]")))
        .output("y")
        .model(5);
  };
  const Tensor x = literal("[[0.5, 4], [1, 4], [nan, 5]]");
  EXPECT_TRUE(are(forest("[0,1]")->predict({x}), "[[10.0, 0], [0, 20], [10, 0]]"));
  EXPECT_TRUE(throws([&] { forest("[0,0]")->predict({x}); }, "a tree has a cycle"));
}

TEST(OnnxStandardOps, DecodesAPicture) {
  const std::string png = io::encode_png(literal("[1, 2, 3]@1x1x3"));
  const Tensor bytes = tensor(png.data(), png.size(), DType::UInt8, {-1});
  EXPECT_TRUE(are(run_onnx_op("ImageDecoder", "pixel_format=BGR", {bytes}), "uint8 [3, 2, 1]@1x1x3"));
  EXPECT_TRUE(are(run_onnx_op("ImageDecoder", "pixel_format=Grayscale", {bytes}), "uint8 [2]@1x1x1"));
}

}  // namespace
}  // namespace weft::test
