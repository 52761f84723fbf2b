// The expected values are what Keras 3.15 and tf-keras 2.19 give on TensorFlow 2.19, for the same waves.
#include "layers/helpers.h"

namespace weft::test {
namespace {

class KerasValues : public testing::Test {
 protected:
  const Tensor kVectors = wave({4, 3}, 0), kLarge = wave({4, 3}, 0, 60), kTiny = wave({1, 3}, 1, 1e-8F);
  const Tensor kSteps = wave({2, 3, 2}, 0), kImages = wave({2, 2, 2, 2}, 0);
  const Tensor kWords = literal("[[1, 2, 0], [2, 0, 0]]"), kStrays = literal("[[-1, 2, -3]]"),
               kTokens = literal("[[1, 1, 7]]");
  const Tensor kSentences = literal("[1, 2, 2, 0, 0, 0, 1, 1, 0, 0, 2, 1]@2x3x2");
  const Tensor kOperand = literal("[[1.5, -2, 0.25], [-0.5, 3, 0.75]]");
  const std::string kEmbed = "Embedding 'input_dim': 3, 'output_dim': 2, 'mask_zero': true; ";
  const std::string kRead = "SimpleRNN 'units': 1, 'go_backwards': false";
  const std::string kSoftmax = "Dense 'units': 3, 'activation': 'softmax'";
  const std::string kSigmoid = "Dense 'units': 3, 'activation': 'sigmoid'";
  const std::string kLinear = "Dense 'units': 3, 'activation': 'linear'";
};

TEST_F(KerasValues, OfLayers) {
  struct Row {
    int major;
    Tensor x;
    std::string layers;
    const char* expected;
  };
  const Row rows[] = {
      {2, kImages, "LayerNormalization 'axis': [3, 1]",
       "[0.584267, 0.74988, 0.958542, -0.142272, -0.431933, -0.0845743, -0.475777, -0.725619, 0.966935, 0.145839, "
       "0.163746, -0.496033, -0.488716, -0.547667, -0.295432, -0.767719]@2x2x2x2"},
      {3, kTiny, "UnitNormalization", "[0.67484, 0.729235, 0.113175]@1x3"},
      {2, kTiny, "UnitNormalization", "[0.00841471, 0.00909297, 0.0014112]@1x3"},
      {2, kWords, kEmbed + "Normalization 'mean': 1, 'variance': 2; " + kRead, "[-0.56776, -0.559309]@2x1"},
      {3, kWords, kEmbed + "Normalization 'mean': 1, 'variance': 2; " + kRead, "[-0.742279, -0.721559]@2x1"},
      {2, kWords, kEmbed + "Rescaling 'scale': 2; " + kRead, "[0.0192413, 0.0696421]@2x1"},
      {3, kWords, kEmbed + "Rescaling 'scale': 2; " + kRead, "[-0.695702, -0.682666]@2x1"},
      {2, kWords, kEmbed + "Identity; " + kRead, "[-0.192064, -0.166925]@2x1"},
      {3, kWords, kEmbed + "Identity; " + kRead, "[-0.559022, -0.541479]@2x1"},
      {3, kSentences,
       "TimeDistributed 'layer': {'class_name': 'Embedding', 'config': {'input_dim': 3, 'output_dim': 2, 'mask_zero': "
       "true}}; TimeDistributed 'layer': {'class_name': 'GlobalAveragePooling1D', 'config': {}}; Flatten",
       "[-0.204451, -0.259054, -0.0293633, 0.15747, 0.420735, 0.454649, 0.07056, -0.378401, 0.420735, 0.454649, "
       "-0.204451, -0.259054]@2x6"},
      {2, kSentences,
       kEmbed +
           "TimeDistributed 'layer': {'class_name': 'SimpleRNN', 'config': {'units': 1, 'go_backwards': false}}; " +
           kRead,
       "[0.472612, 0.421574]@2x1"},
      {3, kStrays, "Embedding 'input_dim': 3, 'output_dim': 1", "[0.07056, 0.07056, 0.420735]@1x3x1"},
      {3, kTokens, "CategoryEncoding 'num_tokens': 3, 'output_mode': 'count'", "[0.0, 2, 0]@1x3"},
      {3, kTokens, "CategoryEncoding 'num_tokens': 2, 'output_mode': 'one_hot'", "[0.0, 1, 0, 1, 0, 0]@1x3x2"},
      {2, kVectors, "Discretization 'bin_boundaries': [0, 0.5], 'output_mode': 'count'",
       "[0.0, 1, 2, 2, 1, 0, 1, 0, 2, 2, 1, 0]@4x3"},
      {3, kVectors, "Discretization 'bin_boundaries': [0, 0.5], 'output_mode': 'count'",
       "[0.0, 1, 2, 2, 1, 0, 1, 0, 2, 2, 1, 0]@4x3"},
      {3, kSteps, "Normalization 'axis': [1, 2], 'mean': [1, 2], 'variance': [2, 3]",
       "[-0.707107, -0.668877, -0.0641364, -1.07322, -1.24225, -1.70834, -0.904683, -0.775389, -0.00752486, -0.916764, "
       "-1.09179, -1.73205]@2x3x2"},
      {3, kSteps, "MultiHeadAttention 'num_heads': 1, 'key_dim': 2, 'sliding_window': 2",
       "[0.520007, -0.0386641, 0.49119, 0.0602522, 0.417846, 0.0262062, 0.551585, -0.0180348, 0.489333, 0.0551794, "
       "0.412854, 0.00652397]@2x3x2"},
      {3, kSteps, "MultiHeadAttention 'num_heads': 1, 'key_dim': 2, 'use_gate': true",
       "[-0.37018, -0.507338, -0.373608, -0.511443, -0.371625, -0.522053, -0.369691, -0.509716, -0.375682, -0.509286, "
       "-0.375189, -0.523728]@2x3x2"},
  };
  for (const Row& row : rows) {
    const LayersModel model = load_layers_model(keras_model(row.major, row.layers, row.x).to_artifacts());
    EXPECT_TRUE(are({model.predict(row.x)}, row.expected)) << row.major << ' ' << row.layers;
  }
}

LayersModel keras_op(const std::string& class_name, const std::string& config) {
  return model_of(keras_graph("3.15.1", "{'name': 'y', 'module': 'keras.src.ops', 'class_name': '" + class_name +
                                            "', 'config': {" + config + "}, 'inbound_nodes': [{'args': [" +
                                            keras_tensor("x") + "], 'kwargs': {}}]}"));
}

TEST_F(KerasValues, OfKerasOps) {
  const char* const rows[][3] = {
      {"Celu", "'alpha': 2", "[1.5, -1.26424, 0.25, -0.442398, 3, 0.75]@2x3"},
      {"SoftShrink", "'threshold': 1", "[0.5, -1, 0, 0, 2, 0]@2x3"},
      {"HardShrink", "'threshold': 1", "[1.5, -2, 0, 0, 3, 0]@2x3"},
      {"Squareplus", "'b': 1", "[1.65139, 0.118034, 0.640388, 0.309017, 3.08114, 1]@2x3"},
      {"Glu", "'axis': 0", "[0.566311, -1.90515, 0.169795]@1x3"},
      {"Gelu", "'approximate': true", "[1.39957, -0.0454023, 0.149675, -0.154286, 2.99636, 0.579961]@2x3"},
      {"Softmax", "'axis': null", "[0.156101, 0.00471385, 0.0447238, 0.021126, 0.699598, 0.0737371]@2x3"},
      {"LogSoftmax", "'axis': null", "[-1.85725, -5.35725, -3.10725, -3.85725, -0.35725, -2.60725]@2x3"},
      {"Cumsum", "'axis': null", "[1.5, -0.5, -0.25, -0.75, 2.25, 3]"},
      {"Cumsum", "'axis': 1, 'dtype': 'int32'", "[1, -1, -1, 0, 3, 3]@2x3"},
      {"Max", "'axis': 1, 'initial': 2", "[2.0, 3]"},
      {"Min", "'axis': 0, 'initial': 0", "[-0.5, -2, 0]"},
      {"Sum", "'axis': []", "[1.5, -2, 0.25, -0.5, 3, 0.75]@2x3"},
      {"Argmax", "'axis': null, 'keepdims': true", "[4]@1x1"},
      {"Norm", "'ord': 0, 'axis': 1", "[3.0, 3]"},
      {"Norm", "'ord': -1, 'axis': 1", "[0.193548, 0.272727]"},
      {"Norm", "'ord': 1, 'axis': null", "5.0"},
      {"Norm", "'ord': -1, 'axis': [1, 0]", "3.75"},
      {"Normalize", "'axis': 1, 'order': 2, 'epsilon': 3",
       "[0.5, -0.666667, 0.0833333, -0.159617, 0.957704, 0.239426]@2x3"},
      {"Moveaxis", "'source': [0, 1], 'destination': [1, 0]", "[1.5, -0.5, -2, 3, 0.25, 0.75]@3x2"},
      {"Roll", "'shift': 1, 'axis': null", "[0.75, 1.5, -2, 0.25, -0.5, 3]@2x3"},
      {"Repeat", "'repeats': [0, 2, 1], 'axis': 1", "[-2, -2, 0.25, 3, 3, 0.75]@2x3"},
      {"Round", "'decimals': 1", "[1.5, -2, 0.2, -0.5, 3, 0.8]@2x3"},
  };
  for (const auto& [name, config, expected] : rows) {
    EXPECT_TRUE(are({keras_op(name, config).predict(kOperand)}, expected)) << name << ' ' << config;
  }
}

TEST_F(KerasValues, OfCastsToHalfPrecision) {
  const Tensor x = literal("[[3387.6, 2049, 65520], [1e-7, -0.1, 0]]");
  EXPECT_TRUE(are({keras_op("Cast", "'dtype': 'float16'").predict(x)},
                  "[[3388, 2048, inf], [1.1920929e-7, -0.0999755859375, 0]]", 0));
  EXPECT_TRUE(are({keras_op("Cast", "'dtype': 'bfloat16'").predict(x)},
                  "[[3392, 2048, 65536], [1.00117177e-7, -0.10009765625, 0]]", 0));
}

TEST_F(KerasValues, OfTensorFlowOps) {
  const std::string rows[][3] = {
      {"nn.silu", "'beta': 2", "[1.42886, -0.0359724, 0.155615, -0.134471, 2.99258, 0.613181]@2x3"},
      {"nn.gelu", "", "[1.39979, -0.0455003, 0.149677, -0.154269, 2.99595, 0.580029]@2x3"},
      {"nn.softmax", "'axis': null", "[0.759473, 0.0229341, 0.217593, 0.0265916, 0.880594, 0.092814]@2x3"},
      {"compat.v1.nn.softmax", "'dim': 0", "[0.880797, 0.00669285, 0.377541, 0.119203, 0.993307, 0.622459]@2x3"},
      {"math.l2_normalize", "'dim': 0", "[0.948683, -0.5547, 0.316228, -0.316228, 0.83205, 0.948683]@2x3"},
      {"math.cumsum", "'exclusive': true", "[0, 0, 0, 1.5, -2, 0.25]@2x3"},
      {"math.reduce_sum", "'axis': []", "[1.5, -2, 0.25, -0.5, 3, 0.75]@2x3"},
      {"compat.v1.math.reduce_max", "'reduction_indices': 1, 'keep_dims': true", "[1.5, 3]@2x1"},
      {"compat.v1.expand_dims", "'dim': 1", "[1.5, -2, 0.25, -0.5, 3, 0.75]@2x1x3"},
      {"math.atan2", "'x': 2.0", "[0.643501, -0.785398, 0.124355, -0.244979, 0.982794, 0.358771]@2x3"},
      {"linalg.normalize", "'ord': 1, 'axis': 1", "[0.4, -0.533333, 0.0666667, -0.117647, 0.705882, 0.176471]@2x3"},
      {"norm", "'ord': 1", "8.0"},
      {"reverse", "'axis': []", "[1.5, -2, 0.25, -0.5, 3, 0.75]@2x3"},
      {"clip_by_value", "'clip_value_min': [0.0, -1, 0.5], 'clip_value_max': 1.0", "[1, -1, 0.5, 0, 1, 0.75]@2x3"},
      {"math.count_nonzero", "'axis': 1, 'dtype': 'float32'", "[3.0, 3]"},
  };
  for (const auto& [function, arguments, expected] : rows) {
    const LayersModel model =
        model_of(keras_graph("2.19.0", "{'name': 'y', 'class_name': 'TFOpLambda', 'config': {'function': '" + function +
                                           "'}, 'inbound_nodes': [['x', 0, 0, {" + arguments + "}]]}"));
    EXPECT_TRUE(are({model.predict(kOperand)}, expected)) << function << ' ' << arguments;
  }
}

/// A wave of phase 5, classes in turn as numbers or as one-hot rows, or where that wave is positive.
enum TargetKind : std::uint8_t { kReal, kClass, kHot, kBits };

Tensor targets_for(const Shape& output, TargetKind kind) {
  const Shape samples = output.drop_last(1);
  const Tensor classes =
      reshape(range(0, static_cast<double>(samples.elements()), 1, DType::Int32) % output.back(), samples);
  const Tensor choices[] = {wave(output, 5), classes, one_hot(classes, output.back()), wave(output, 5) > 0.0F};
  return cast(choices[kind], DType::Float32);
}

/// The loss and the metrics on the same batch, and then the first value that the model predicts.
Tensor figures_of(const LayersModel& model, const Tensor& x, const Tensor& y) {
  std::vector<float> figures;
  for (const auto& [name, value] : model.evaluate(x, y)) figures.push_back(static_cast<float>(value));
  figures.push_back(model.predict(x).data()[0]);
  return tensor(figures);
}

// Four steps, by default of SGD at 0.125, with a save after the first.
TEST_F(KerasValues, AfterTraining) {
  struct Row {
    int major;
    Tensor x;
    std::string layers;
    TargetKind targets;
    std::string training;
    const char* expected;
  };
  const Row rows[] = {
      {2, kWords, kEmbed + "BatchNormalization 'momentum': 0.5; Dense 'units': 1", kReal, "'loss': 'mse'",
       "[0.428531, -0.366296]"},
      {3, kWords, kEmbed + "BatchNormalization 'momentum': 0.5; Dense 'units': 1", kReal, "'loss': 'mse'",
       "[0.428531, -0.366296]"},
      {2, kImages, "BatchNormalization 'momentum': 0.5", kReal, "'loss': 'mse'", "[0.522838, 0.190256]"},
      {3, kImages, "BatchNormalization 'momentum': 0.5", kReal, "'loss': 'mse'", "[0.527833, 0.187476]"},
      {2, kImages, "TimeDistributed 'layer': {'class_name': 'BatchNormalization', 'config': {'momentum': 0.5}}", kReal,
       "'loss': 'mse'", "[0.527833, 0.187476]"},
      {3, kImages, "TimeDistributed 'layer': {'class_name': 'BatchNormalization', 'config': {'momentum': 0.5}}", kReal,
       "'loss': 'mse'", "[0.540346, 0.226358]"},
      {2, kVectors, "Dense 'units': 2, 'activity_regularizer': {'class_name': 'L2', 'config': {'l2': 0.25}}", kReal,
       "'loss': 'mse'", "[0.602021, 0.0232609]"},
      {3, kVectors, "Dense 'units': 2, 'activity_regularizer': {'class_name': 'L2', 'config': {'l2': 0.25}}", kReal,
       "'loss': 'mse'", "[0.602021, 0.0232609]"},
      {2, kVectors, "Dense 'units': 2; ActivityRegularization 'l1': 0.25", kReal, "'loss': 'mse'",
       "[0.69129, 0.0160777]"},
      {3, kVectors, "Dense 'units': 2; ActivityRegularization 'l1': 0.25", kReal, "'loss': 'mse'",
       "[0.69129, 0.0160777]"},
      {2, kSteps,
       "TimeDistributed 'layer': {'class_name': 'Dense', 'config': {'units': 1, 'activity_regularizer': {'class_name': "
       "'L2', 'config': {'l2': 0.25}}}}",
       kReal, "'loss': 'mse'", "[0.527156, 0.229793]"},
      {3, kSteps,
       "TimeDistributed 'layer': {'class_name': 'Dense', 'config': {'units': 1, 'activity_regularizer': {'class_name': "
       "'L2', 'config': {'l2': 0.25}}}}",
       kReal, "'loss': 'mse'", "[0.549605, 0.309012]"},
      {2, kVectors,
       "Dense 'units': 2, 'trainable': false, 'kernel_regularizer': {'class_name': 'L2', 'config': {'l2': 0.25}}; "
       "Dense 'units': 1",
       kReal, "'loss': 'mse'", "[0.766432, -0.00388198]"},
      {3, kVectors,
       "Dense 'units': 2, 'trainable': false, 'kernel_regularizer': {'class_name': 'L2', 'config': {'l2': 0.25}}; "
       "Dense 'units': 1",
       kReal, "'loss': 'mse'", "[0.571108, -0.00388198]"},
      {3, kVectors,
       "Dense 'units': 2, 'kernel_constraint': {'class_name': 'MaxNorm', 'config': {'max_value': 0.5, 'axis': null}}",
       kReal, "'loss': 'mse'", "[0.561465, 0.0518351]"},
      {2, kWords, kEmbed + "GlobalMaxPooling1D", kReal, "'loss': 'mse'", "[0.58548, 0.184154]"},
      {2, kLarge, kSoftmax, kClass, "'loss': 'sparse_categorical_crossentropy'", "[158.57, 0]"},
      {3, kLarge, kSoftmax, kClass, "'loss': 'sparse_categorical_crossentropy'", "[158.57, 0]"},
      {2, kVectors, kSigmoid, kHot, "'loss': 'categorical_crossentropy'", "[0.949887, 0.616458]"},
      {3, kVectors, kSigmoid, kHot, "'loss': 'categorical_crossentropy'", "[0.949887, 0.616458]"},
      {3, kVectors, kSoftmax, kBits, "'loss': 'binary_crossentropy'", "[0.638291, 0.424293]"},
      {3, kVectors, kSoftmax, kBits, "'loss': 'categorical_crossentropy'", "[1.32599, 0.35724]"},
      {2, kVectors, kSoftmax, kHot,
       "'loss': {'class_name': 'CategoricalCrossentropy', 'config': {'from_logits': true}}", "[0.949887, 0.474258]"},
      {2, kVectors, kSigmoid, kBits, "'loss': {'class_name': 'BinaryCrossentropy', 'config': {'from_logits': true}}",
       "[0.638291, 0.574049]"},
      {2, kVectors, kSigmoid, kBits,
       "'loss': {'class_name': 'BinaryFocalCrossentropy', 'config': {'from_logits': true, 'gamma': 1.5}}",
       "[0.244844, 0.587699]"},
      {3, kVectors, kSigmoid, kBits,
       "'loss': {'class_name': 'BinaryFocalCrossentropy', 'config': {'from_logits': true, 'gamma': 1.5}}",
       "[0.293152, 0.599314]"},
      {2, kLarge, kSoftmax, kHot,
       "'loss': {'class_name': 'CategoricalFocalCrossentropy', 'config': {'alpha': [0.125, 0.25, 0.5]}}",
       "[2.51845, 1]"},
      {3, kLarge, kSoftmax, kHot,
       "'loss': {'class_name': 'CategoricalFocalCrossentropy', 'config': {'alpha': [0.125, 0.25, 0.5]}}",
       "[2.51845, 1]"},
      {2, kSteps, kLinear, kHot,
       "'loss': {'class_name': 'CategoricalCrossentropy', 'config': {'from_logits': true, 'axis': 1, "
       "'label_smoothing': 0.25}}",
       "[1.04099, 0.221661]"},
      {3, kSteps, kLinear, kHot,
       "'loss': {'class_name': 'CategoricalCrossentropy', 'config': {'from_logits': true, 'axis': 1, "
       "'label_smoothing': 0.25}}",
       "[1.04099, 0.221661]"},
      {2, kVectors, kSoftmax, kClass,
       "'loss': {'class_name': 'SparseCategoricalCrossentropy', 'config': {'ignore_class': 1}}, 'metrics': "
       "['accuracy']",
       "[0.862062, 0.5, 0.465462]"},
      {3, kVectors, kSoftmax, kClass,
       "'loss': {'class_name': 'SparseCategoricalCrossentropy', 'config': {'ignore_class': 1}}, 'metrics': "
       "['accuracy']",
       "[0.862062, 0.5, 0.465462]"},
      {2, kVectors, kLinear + "; Rescaling 'scale': 1e-5", kReal, "'loss': 'cosine_similarity'",
       "[-0.243635, 2.15815e-06]"},
      {3, kVectors, kLinear + "; Rescaling 'scale': 1e-5", kReal, "'loss': 'cosine_similarity'",
       "[-0.243635, 2.15815e-06]"},
      {3, kVectors, kLinear, kReal, "'loss': {'class_name': 'MeanSquaredError', 'config': {'reduction': 'none'}}",
       "[0.0168822, -0.820145]"},
      {2, kWords, kEmbed + kSigmoid, kBits,
       "'loss': 'mse', 'metrics': [{'class_name': 'MeanAbsoluteError', 'config': {'name': 'm0'}}, {'class_name': "
       "'Recall', 'config': {'name': 'm1'}}, {'class_name': 'RootMeanSquaredError', 'config': {'name': 'm2'}}]",
       "[0.275096, 0.517719, 0, 0.524496, 0.570181]"},
      {3, kWords, kEmbed + kSigmoid, kBits,
       "'loss': 'mse', 'metrics': [{'class_name': 'MeanAbsoluteError', 'config': {'name': 'm0'}}, {'class_name': "
       "'Recall', 'config': {'name': 'm1'}}, {'class_name': 'RootMeanSquaredError', 'config': {'name': 'm2'}}]",
       "[0.275096, 0.517719, 0.111111, 0.518218, 0.570181]"},
      {3, kVectors, kSigmoid, kHot,
       "'loss': 'mse', 'metrics': [{'class_name': 'AUC', 'config': {'name': 'm0', 'curve': 'PR'}}, {'class_name': "
       "'AUC', 'config': {'name': 'm1', 'curve': 'PRGAIN'}}, {'class_name': 'AUC', 'config': {'name': 'm2', "
       "'num_thresholds': 9, 'summation_method': 'minoring'}}, {'class_name': 'AUC', 'config': {'name': 'm3', "
       "'thresholds': [0.6, 0.4], 'summation_method': 'majoring'}}]",
       "[0.238012, 0.590445, 0.385417, 0.3125, 0.9375, 0.605585]"},
      {3, kVectors, kSigmoid, kHot,
       "'loss': 'mse', 'metrics': [{'class_name': 'AUC', 'config': {'name': 'm0', 'label_weights': [1, 2, 4]}}, "
       "{'class_name': 'AUC', 'config': {'name': 'm1', 'multi_label': true, 'label_weights': [1, 2, 4]}}, "
       "{'class_name': 'Precision', 'config': {'name': 'm2', 'top_k': 2}}, {'class_name': 'Recall', 'config': {'name': "
       "'m3', 'class_id': 0, 'thresholds': [0.4]}}]",
       "[0.238012, 0.70625, 0.72619, 0.375, 1, 0.605585]"},
      {3, kVectors, kLinear, kReal,
       "'loss': 'mse', 'metrics': [{'class_name': 'R2Score', 'config': {'name': 'm0', 'class_aggregation': "
       "'variance_weighted_average'}}]",
       "[0.232312, 0.518944, -0.0875259]"},
      {2, kSteps, kLinear, kReal,
       "'loss': 'mse', 'metrics': [{'class_name': 'CosineSimilarity', 'config': {'name': 'm0', 'axis': 1}}]",
       "[0.610329, 0.0288352, 0.00403854]"},
      {2, kVectors, kLinear, kReal,
       "'loss': 'mse', 'optimizer': {'class_name': 'RMSprop', 'config': {'learning_rate': 0.125, 'name': 'o', 'decay': "
       "0.25, 'epsilon': 0.1}}",
       "[0.0264223, -0.685763]"},
      {2, kVectors, kLinear, kReal,
       "'loss': 'mse', 'optimizer': {'class_name': 'RMSprop', 'config': {'learning_rate': 0.125, 'name': 'o', 'decay': "
       "0, 'epsilon': 0.1, 'momentum': 0.5}}",
       "[0.0213324, -1.11641]"},
      {2, kVectors, kLinear, kReal,
       "'loss': 'mse', 'optimizer': {'class_name': 'Adagrad', 'config': {'learning_rate': 0.125, 'name': 'o', 'decay': "
       "0, 'epsilon': 0.1}}",
       "[0.160509, -0.19675]"},
      {2, kVectors, kLinear, kReal,
       "'loss': 'mse', 'optimizer': {'class_name': 'Nadam', 'config': {'learning_rate': 0.125, 'name': 'o', 'decay': "
       "0.004}}",
       "[0.0453946, -0.51568]"},
      {3, kVectors, kLinear, kReal,
       "'loss': 'mse', 'optimizer': {'class_name': 'Adam', 'config': {'learning_rate': 0.125, "
       "'gradient_accumulation_steps': 2, 'clipnorm': 0.25, 'weight_decay': 0.5}}",
       "[0.112886, -0.284069]"},
      {3, kVectors, kLinear, kReal,
       "'loss': 'mse', 'optimizer': {'class_name': 'SGD', 'config': {'learning_rate': 0.125, "
       "'gradient_accumulation_steps': 3, 'momentum': 0.5}}",
       "[0.463154, 0.280053]"},
      {3, kVectors, kLinear, kReal,
       "'loss': 'mse', 'optimizer': {'class_name': 'LossScaleOptimizer', 'config': {'inner_optimizer': {'class_name': "
       "'Adam', 'config': {'learning_rate': 0.125}}}}",
       "[0.0474972, -0.868735]"},
  };
  const std::string sgd = "'optimizer': {'class_name': 'SGD', 'config': {'learning_rate': 0.125}}, ";
  for (const Row& row : rows) {
    SCOPED_TRACE(std::to_string(row.major) + ' ' + row.layers + ' ' + row.training);
    const bool has_optimizer = row.training.find("'optimizer'") != std::string::npos;
    const LayersModel first = keras_model(row.major, row.layers, row.x, (has_optimizer ? "" : sgd) + row.training);
    const Tensor y = targets_for(first.predict(row.x).shape(), row.targets);
    first.train_on_batch(row.x, y);
    const LayersModel model = load_layers_model(first.to_artifacts());
    for (int step = 1; step < 4; ++step) model.train_on_batch(row.x, y);
    EXPECT_TRUE(are({figures_of(model, row.x, y)}, row.expected, 1e-4));
  }
}

TEST_F(KerasValues, HoldAfterCompile) {
  const std::string layers = kEmbed + "Rescaling 'scale': 200; " + kSoftmax;
  const LayersModel saved =
      keras_model(3, layers, kWords,
                  "'loss': 'sparse_categorical_crossentropy', 'metrics': ['accuracy'], 'optimizer': {'class_name': "
                  "'Adam', 'config': {'learning_rate': 0.001, 'epsilon': 0.1}}");
  const LayersModel compiled = keras_model(3, layers, kWords);
  compiled.compile({.optimizer = train::adam({.epsilon = 0.1F}),
                    .loss = {"sparse_categorical_crossentropy"},
                    .metrics = {"accuracy"}});
  const Tensor y = targets_for({2, 3, 3}, kClass);
  for (const LayersModel& model : {saved, compiled}) model.train_on_batch(kWords, y);
  EXPECT_GT(compiled.evaluate(kWords, y)["loss"], -std::log(1e-7));
  EXPECT_TRUE(is_close(figures_of(compiled, kWords, y), figures_of(saved, kWords, y)));
  EXPECT_TRUE(is_close(compiled.weights().back(), saved.weights().back()));
}

TEST_F(KerasValues, LossScalingSkipsAStepThatOverflows) {
  const LayersModel model = keras_model(3, kLinear, kVectors,
                                        "'loss': 'mse', 'optimizer': {'class_name': 'LossScaleOptimizer', 'config': "
                                        "{'inner_optimizer': {'class_name': 'Adam', 'config': {'learning_rate': 1}}}}");
  const Tensor before = model.weights()[0];
  model.train_on_batch(kVectors * 1e38F, kVectors);
  EXPECT_TRUE(is_close(model.weights()[0], before, 0));
  EXPECT_EQ(model.compile_options().optimizer.iterations(), 0);
}

}  // namespace
}  // namespace weft::test
