// Each class on values that can be worked out by hand.
#include "layers/helpers.h"

namespace weft::test {
namespace {

struct ValueRow {
  const char* class_name;
  const char* options;
  const char* inputs;
  const char* weights;
  const char* expected;
};

#define WEFT_SQUARE "[1.0, 2, 3, 4]@1x2x2x1"
#define WEFT_LINE "[1.0, 2, 3]@1x3x1"
#define WEFT_PAIR "[[1.0, 4]]; [[3.0, 2]]"
#define WEFT_LINEAR_CELL "'units': 1, 'activation': 'linear', 'recurrent_activation': 'linear', "

const ValueRow kValueRows[] = {
    {"Dense", "'units': 1, 'activation': 'relu'", "[[1.0, 2], [-3, 0]]", "[[2.0], [3]]; [1.0]", "[[9.0], [0]]"},
    {"EinsumDense", "'equation': 'ab,bcd->acd', 'output_shape': [1, 2], 'bias_axes': 'd'", "[[2.0]]",
     "[[[1.0, 3]]]; [1.0, 0]", "[[[3.0, 6]]]"},
    {"Embedding", "'input_dim': 3, 'output_dim': 1", "[[2, 0]]", "[[5.0], [6], [7]]", "[[[7.0], [5]]]"},
    {"Conv1D", "'filters': 1, 'kernel_size': 2, 'padding': 'causal', 'dilation_rate': 2", WEFT_LINE,
     "[10.0, 1]@2x1x1; [0.0]", "[1.0, 2, 13]@1x3x1"},
    {"Conv1D", "'filters': 2, 'kernel_size': 1, 'groups': 2, 'use_bias': false", "[[[1.0, 2, 3, 4]]]",
     "[[[1.0, 10], [2, 20]]]", "[[[5.0, 110]]]"},
    {"Conv2D", "'filters': 1, 'kernel_size': 2, 'padding': 'same'", WEFT_SQUARE, "[1.0, 1, 1, 1]@2x2x1x1; [1.0]",
     "[11.0, 7, 8, 5]@1x2x2x1"},
    {"Conv2D", "'filters': 1, 'kernel_size': 1, 'data_format': 'channels_first'", "[1.0, 2, 3, 4]@1x2x1x2",
     "[1.0, 10]@1x1x2x1; [0.0]", "[31.0, 42]@1x1x1x2"},
    {"DepthwiseConv2D", "'kernel_size': 1, 'depth_multiplier': 2, 'use_bias': false", "[1.0, 10]@1x1x1x2",
     "[1.0, 2, 3, 4]@1x1x2x2", "[1.0, 2, 30, 40]@1x1x1x4"},
    {"SeparableConv1D", "'filters': 1, 'kernel_size': 2", WEFT_LINE, "[1.0, 1]@2x1x1; [[[2.0]]]; [1.0]",
     "[7.0, 11]@1x2x1"},
    {"Conv1DTranspose", "'filters': 1, 'kernel_size': 3, 'strides': 2, 'use_bias': false", "[1.0, 10]@1x2x1",
     "[1.0, 2, 3]@3x1x1", "[1.0, 2, 13, 20, 30]@1x5x1"},
    {"MaxPooling2D", "", WEFT_SQUARE, "", "[4.0]@1x1x1x1"},
    {"AveragePooling1D", "'pool_size': 2, 'padding': 'same'", WEFT_LINE, "", "[1.5, 3]@1x2x1"},
    {"GlobalAveragePooling2D", "'keepdims': true", WEFT_SQUARE, "", "[2.5]@1x1x1x1"},
    {"GlobalMaxPooling1D", "", WEFT_LINE, "", "[[3.0]]"},
    {"BatchNormalization", "'epsilon': 0, 'axis': 1", "[[[1.0, 3], [1, 3]]]", "[1.0, 2]; [0.0, 1]; [1.0, 0]; [4.0, 1]",
     "[[[0.0, 1], [3, 7]]]"},
    {"LayerNormalization", "'epsilon': 0", "[[1.0, 3]]", "[2.0, 2]; [0.0, 1]", "[[-2.0, 3]]"},
    {"GroupNormalization", "'groups': 2, 'epsilon': 0, 'center': false, 'scale': false", "[[1.0, 3, 20, 10]]", "",
     "[[-1.0, 1, 1, -1]]"},
    {"RMSNormalization", "'epsilon': 0", "[[1.0, 7]]", "[5.0, 10]", "[[1.0, 14]]"},
    {"UnitNormalization", "", "[[3.0, 4]]", "", "[[0.6, 0.8]]"},
    {"Normalization", "'mean': [1, 2], 'variance': [4, 16]", "[[3.0, 0]]", "", "[[1.0, -0.5]]"},
    {"Normalization", "'invert': true", "[[1.0]]", "[1.0]; [4.0]; 0.0", "[[3.0]]"},
    {"SimpleRNN", WEFT_LINEAR_CELL "'return_sequences': true, 'go_backwards': true", WEFT_LINE,
     "[[1.0]]; [[2.0]]; [0.0]", "[3.0, 8, 17]@1x3x1"},
    {"LSTM", WEFT_LINEAR_CELL "'return_state': true", "[[[1.0]]]; [[1.0]]; [[10.0]]",
     "[[1.0, 2, 3, 4]]; [[1.0, 0, 0, 0]]; [0.0, 0, 0, 1]", "[[130.0]]; [[130.0]]; [[26.0]]"},
    {"GRU", WEFT_LINEAR_CELL "'use_bias': false", "[[[1.0]]]; [[2.0]]", "[[0.5, 3, 1]]; [[0.0, 0, 2]]", "[[7.5]]"},
    {"GRU", WEFT_LINEAR_CELL "'reset_after': true", "[[[1.0]]]; [[2.0]]",
     "[[0.5, 3, 1]]; [[0.0, 0, 2]]; [[0.0, 0, 0], [0, 0, 1]]", "[[9.0]]"},
    {"Bidirectional",
     "'layer': {'class_name': 'SimpleRNN', 'config': {" WEFT_LINEAR_CELL
     "'use_bias': false, 'return_sequences': true}}",
     WEFT_LINE, "[[1.0]]; [[1.0]]; [[1.0]]; [[1.0]]", "[[[1.0, 6], [3, 5], [6, 3]]]"},
    {"TimeDistributed", "'layer': {'class_name': 'Flatten', 'config': {}}", WEFT_SQUARE, "", "[[[1.0, 2], [3, 4]]]"},
    {"MultiHeadAttention", "'num_heads': 1, 'key_dim': 1, 'use_bias': false, 'causal': true", WEFT_LINE,
     "[[[0.0]]]; [[[1.0]]]; [[[1.0]]]; [[[2.0]]]", "[2.0, 3, 4]@1x3x1"},
    {"Attention", "", "[[[1.0]]]; [[[0.0], [1.0986123]]]", "", "[[[0.8239592]]]"},
    {"Activation", "'activation': 'hardSigmoid'", "[[-3.0, 1]]", "", "[[0.0, 0.7]]"},
    {"Activation", "'activation': 'gelu'", "[[1.0]]", "", "[[0.8413447]]"},
    {"Activation", "'activation': 'gelu_new'", "[[1.0]]", "", "[[0.841192]]"},
    {"ReLU", "'max_value': 2, 'negative_slope': 0.5, 'threshold': 1", "[[0.0, 1.5, 3]]", "", "[[-0.5, 1.5, 2]]"},
    {"LeakyReLU", "", "[[-1.0, 1]]", "", "[[-0.3, 1]]"},
    {"PReLU", "'shared_axes': [1]", "[[[-1.0, -1], [2, -2]]]", "[[0.5, 2]]", "[[[-0.5, -2], [2, -4]]]"},
    {"ELU", "'alpha': 2", "[[-0.6931472]]", "", "[[-1.0]]"},
    {"ThresholdedReLU", "", "[[1.0, 2]]", "", "[[0.0, 2]]"},
    {"Softmax", "'axis': 1", "[[[0.0], [1.0986123]]]", "", "[[[0.25], [0.75]]]"},
    {"Add", "", WEFT_PAIR, "", "[[4.0, 6]]"},
    {"Subtract", "", WEFT_PAIR, "", "[[-2.0, 2]]"},
    {"Multiply", "", "[[[1.0, 2], [3, 4]]]; [[2.0, 10]]", "", "[[[2.0, 20], [6, 40]]]"},
    {"Average", "", WEFT_PAIR, "", "[[2.0, 3]]"},
    {"Maximum", "", WEFT_PAIR, "", "[[3.0, 4]]"},
    {"Minimum", "", WEFT_PAIR, "", "[[1.0, 2]]"},
    {"Concatenate", "", WEFT_PAIR, "", "[[1.0, 4, 3, 2]]"},
    {"Dot", "'axes': 1", WEFT_PAIR, "", "[[11.0]]"},
    {"Flatten", "'data_format': 'channels_first'", "[[[1.0, 2], [3, 4]]]", "", "[[1.0, 3, 2, 4]]"},
    {"Reshape", "'target_shape': [-1]", WEFT_SQUARE, "", "[[1.0, 2, 3, 4]]"},
    {"Permute", "'dims': [2, 1]", WEFT_LINE, "", "[[[1.0, 2, 3]]]"},
    {"RepeatVector", "'n': 2", "[[1.0, 2]]", "", "[[[1.0, 2], [1, 2]]]"},
    {"ZeroPadding1D", "'padding': [0, 1]", WEFT_LINE, "", "[1.0, 2, 3, 0]@1x4x1"},
    {"Cropping2D", "'cropping': [[1, 0], [0, 1]]", WEFT_SQUARE, "", "[3.0]@1x1x1x1"},
    {"UpSampling1D", "", "[1.0, 2]@1x2x1", "", "[1.0, 1, 2, 2]@1x4x1"},
    {"UpSampling2D", "'size': [1, 2], 'interpolation': 'bilinear'", "[0.0, 4]@1x1x2x1", "", "[0.0, 2, 4, 4]@1x1x4x1"},
    {"Rescaling", "'scale': [2, 3], 'offset': 1", "[[1, 2]]", "", "[[3.0, 7]]"},
    {"Resizing", "'height': 1, 'width': 3", "[0.0, 4]@1x1x2x1", "", "[0.0, 2, 4]@1x1x3x1"},
    {"CenterCrop", "'height': 1, 'width': 1, 'exact_window': true", "[1.0, 2, 3]@1x1x3x1", "", "[2.0]@1x1x1x1"},
    {"CategoryEncoding", "'num_tokens': 3, 'output_mode': 'count'", "[[2, 0, 2]]", "", "[[1.0, 0, 2]]"},
    {"Discretization", "'bin_boundaries': [0, 1]", "[[-1.0, 0, 5]]", "", "[[0, 1, 2]]"},
    {"Dropout", "'rate': 0.9", "[[1.0, 2]]", "", "[[1.0, 2]]"},
};

TEST(LayerValues, Rows) {
  for (const ValueRow& row : kValueRows) {
    SCOPED_TRACE(std::string(row.class_name) + " " + row.options);
    const Layer layer = layer_of(row.class_name, row.options);
    if (*row.weights != '\0') layer.set_weights(literals(row.weights));
    EXPECT_TRUE(are(layer.apply(literals(row.inputs)), row.expected));
    keep_layer_sample(layer, literals(row.inputs));
  }
}

TEST(LayerValues, BadOptionsAndInputsAreNamed) {
  // Here `expected` is part of the message.
  const ValueRow rows[] = {
      {"Dense", "'name': 'head', 'units': 0", "[[1.0]]", "", "layer head (Dense): units must be positive, got 0"},
      {"Dense", "'units': 1, 'activation': 'rellu'", "[[1.0]]", "", "no activation named rellu"},
      {"Dense", "'units': 2000000000", "[[1.0, 2]]", "", "limits().tensor_bytes"},
      {"Dense", "'units': 1", "[[1.0, 2]]", "[[1.0]]; [0.0]",
       "has shape [1,1], but this input needs one of shape [2,1]"},
      {"Conv2D", "'filters': 1, 'kernel_size': 1", "[[1.0]]", "", "an input of rank 4, but got the shape [1,1]"},
      {"Conv1D", "'filters': 3, 'kernel_size': 1, 'groups': 2", WEFT_LINE, "", "3 filters cannot form 2 groups"},
      {"Conv1D", "'filters': 1, 'kernel_size': 1, 'padding': 'full'", WEFT_LINE, "",
       "must be one of valid, same, causal"},
      {"LSTM", "'units': 1", WEFT_LINE "; [[1.0]]", "", "it takes 2 initial states, but got 1"},
      {"Dropout", "'rate': 1.5", "[[1.0]]", "", "rate must be"},
      {"Cropping1D", "'cropping': 2", WEFT_LINE, "", "cannot cut 4"},
      {"Denser", "", "[[1.0]]", "", "no class of layer named Denser"},
  };
  for (const ValueRow& row : rows) {
    EXPECT_TRUE(throws(
        [&] {
          const Layer layer = layer_of(row.class_name, row.options);
          if (*row.weights != '\0') layer.set_weights(literals(row.weights));
          layer.apply(literals(row.inputs));
        },
        row.expected));
  }
}

float deviation_of(const Tensor& x) { return sqrt(moments(x).variance).item(); }

TEST(LayerTraining, NoiseKeepsTheMeanAndActsOnlyInTraining) {
  const Tensor x = ones({20, 10, 40});
  const std::pair<Layer, float> rows[] = {{layers::dropout(0.5F), 1},
                                          {layers::spatial_dropout1d(0.5F), 1},
                                          {layers::gaussian_dropout(0.5F), 1},
                                          {layers::gaussian_noise(0.5F), 0.5F}};
  set_seed(1);
  for (const auto& [layer, deviation] : rows) {
    const Tensor y = layer(x, {.training = true});
    EXPECT_NEAR(mean(y).item(), 1, 0.12) << layer.name();
    EXPECT_NEAR(deviation_of(y), deviation, 0.05) << layer.name();
    EXPECT_TRUE(is_close(layer(x), x));
  }
  EXPECT_NEAR(deviation_of(layers::alpha_dropout(0.3F)(random_normal({8000}), {.training = true})), 1, 0.05);
  EXPECT_EQ(max(moments(rows[1].first(x, {.training = true}), 1).variance).item(), 0);
}

TEST(LayerTraining, AugmentationMovesPixelsButKeepsAFlatImageFlat) {
  const std::pair<const char*, const char*> rows[] = {
      {"RandomFlip", ""},
      {"RandomRotation", "'factor': 0.2"},
      {"RandomZoom", "'height_factor': 0.3"},
      {"RandomTranslation", "'height_factor': 0.3, 'width_factor': 0.3"},
      {"RandomContrast", "'factor': 0.5"}};
  const Tensor images = random_tensor({8, 6, 6, 1}, 1, 0, 255);
  const Tensor flat = fill({2, 6, 6, 1}, 7.0F);
  set_seed(1);
  for (const auto& [class_name, options] : rows) {
    const Layer layer = layer_of(class_name, options);
    EXPECT_FALSE(is_close(layer(images, {.training = true}), images, 1e-2)) << class_name;
    EXPECT_TRUE(is_close(layer(flat, {.training = true}), flat)) << class_name;
    EXPECT_TRUE(is_close(layer(images), images)) << class_name;
  }
  const Tensor window = layer_of("RandomCrop", "'height': 2, 'width': 2")(literal(kImage), {.training = true});
  EXPECT_TRUE(are({window - min(window)}, "[0.0, 1, 3, 4]@1x2x2x1"));
}

TEST(LayerTraining, BatchNormalizationTracksStatisticsUnlessFrozen) {
  const Layer layer = layers::batch_normalization({.momentum = 0.5F, .epsilon = 0});
  const Tensor x = literal("[[0.0], [4]]");
  EXPECT_TRUE(are({layer(x, {.training = true})}, "[[-1.0], [1]]"));
  layer.set_trainable(false);
  EXPECT_TRUE(is_close(layer(x, {.training = true}), layer(x)));
  EXPECT_TRUE(are({layer.weights()[2], layer.weights()[3]}, "[1.0]; [2.5]"));
}

TEST(Initializers, HaveTheirSpread) {
  // Truncation at two deviations leaves 0.88 of the spread.
  const std::pair<Initializer, double> rows[] = {
      {"random_normal", 0.05},
      {"truncatedNormal", 0.044},
      {"random_uniform", 0.0289},
      {"glorot_uniform", 0.1},
      {"glorot_normal", 0.088},
      {"he_uniform", 0.2},
      {"he_normal", 0.176},
      {"lecun_uniform", 0.1414},
      {"leCunNormal", 0.1244},
      {initializers::variance_scaling({.scale = 6, .mode = initializers::Fan::Out, .uniform = true}), 0.2}};
  set_seed(1);
  for (const auto& [initializer, deviation] : rows)
    EXPECT_NEAR(deviation_of(initializer({50, 150})) / deviation, 1, 0.04) << initializer.config;
  const Tensor basis = initializers::orthogonal(2)({3, 7});
  EXPECT_TRUE(is_close(matmul(basis, basis, false, true), eye(3) * 4.0F));
  EXPECT_TRUE(are({initializers::identity(2)({2, 2}), initializers::constant(3)({1})}, "[[2.0, 0], [0, 2]]; [3.0]"));
  const Initializer seeded = initializers::random_normal({.seed = 5});
  EXPECT_TRUE(is_close(seeded({4}), seeded({4}), 0));
  const Layer lstm = layers::lstm({.units = 1, .unit_forget_bias = true});
  lstm(literal(WEFT_LINE));
  EXPECT_TRUE(are({lstm.weights()[2]}, "[0.0, 1, 0, 0]"));
}

TEST(Constraints, ProjectAndPenalize) {
  const Tensor w = literal("[[3.0, 0.3], [-4, 0.4]]");
  EXPECT_TRUE(are({constraints::max_norm(1)(w), constraints::unit_norm()(w), constraints::non_neg()(w),
                   constraints::min_max_norm(1, 3, 0.5F)(w), Regularizer{1, 0.5F}(w)},
                  "[[0.6, 0.3], [-0.8, 0.4]]; [[0.6, 0.6], [-0.8, 0.8]]; [[3.0, 0.3], [0, 0.4]]; [[2.4, 0.45], [-3.2, "
                  "0.6]]; 20.325"));
}

}  // namespace
}  // namespace weft::test
