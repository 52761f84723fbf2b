// What weft saves: TF.js predicts the same with it or does not know its class, and version 1 still loads.
#include "layers/helpers.h"

namespace weft::test {
namespace {

TEST(StoredFormat, HidesFromTfjsWhatItWouldGetWrong) {
  struct Row {
    std::string layers;
    Shape input;
    bool for_tfjs;
  };
  const std::string words = "Embedding 'input_dim': 2, 'output_dim': 2, 'mask_zero': true; ";
  const std::string lstm = "LSTM 'units': 1, 'go_backwards': false";
  const Row rows[] = {
      {"Conv2D 'filters': 2, 'kernel_size': 1; BatchNormalization; UpSampling2D", {1, 2, 2, 1}, true},
      {words + "Dense 'units': 2; " + lstm, {1, 2}, true},
      {"UpSampling2D 'interpolation': 'bilinear'", {1, 2, 2, 1}, false},
      {"GlobalMaxPooling2D 'keepdims': true", {1, 2, 2, 1}, false},
      {"MaxPooling1D 'data_format': 'channels_first'", {1, 2, 2}, false},
      {"ReLU 'negative_slope': 0.1", {1, 2}, false},
      {"Dense 'units': 2, 'kernel_constraint': {'class_name': 'UnitNorm', 'config': {}}", {1, 2}, false},
      {words + "GlobalAveragePooling1D", {1, 2}, false},
      {words + "Conv1D 'filters': 1, 'kernel_size': 1; " + lstm, {1, 2}, false},
  };
  for (const Row& row : rows) {
    const Tensor x = abs(round(wave(row.input, 0)));
    const LayersModel model = keras_model(2, row.layers, x);
    const io::ModelArtifacts saved = model.to_artifacts();
    EXPECT_EQ(saved.topology.get_string("class_name"), row.for_tfjs ? "Sequential" : "WeftOnly>Sequential")
        << row.layers;
    EXPECT_EQ(saved.topology.get_int("weft_format"), 2);
    EXPECT_TRUE(is_close(load_layers_model(saved).predict(x), model.predict(x), 0)) << row.layers;
  }
}

TEST(StoredFormat, GivesTfjsNoTrainingConfigOfKeras) {
  const LayersModel model = keras_model(3, "Dense 'units': 1", ones({1, 1}));
  model.compile({.optimizer = "sgd", .loss = {"mse"}});
  const io::ModelArtifacts saved = model.to_artifacts();
  EXPECT_TRUE(saved.training_config.is_null());
  EXPECT_EQ(load_layers_model(saved).compile_options().loss.at(0).name, "mean_squared_error");
}

/// As version 0.1.0 saved a model from Keras 2, with its optimizer.
const std::string kVersion1 =
    "{'class_name': 'Model', 'keras_version': 'tfjs-layers 4.22.0', 'backend': 'weft', 'numbers_of': 'keras2', "
    "'training_config': {'loss': 'mean_squared_error', 'metrics': [], 'skip_masked_steps': true, 'optimizer_config': "
    "{'class_name': 'SGD', 'config': {'asKeras': true, 'momentum': 0.0, 'useNesterov': false, 'learningRate': 0.25}}}, "
    "'config': {'name': 'm', 'input_layers': [['x', 0, 0]], 'output_layers': [['y', 0, 0]], 'layers': ["
    "{'class_name': 'InputLayer', 'name': 'x', 'config': {'name': 'x', 'batch_input_shape': [null, 1]}, "
    "'inbound_nodes': []},"
    "{'class_name': 'Dense', 'name': 'd', 'inbound_nodes': [[['x', 0, 0, {}]]], 'config': {'name': 'd', 'units': 2, "
    "'use_bias': false, 'lora_rank': 1, 'never_read': 5, 'trainable': true}},"
    "{'class_name': 'Op', 'name': 'y', 'config': {'name': 'y', 'function': 'cumsum', 'trainable': true}, "
    "'inbound_nodes': [[['d', 0, 0, {'args': [{'tensor': 0}]}]]]}]}}";

TEST(StoredFormat, UpgradesVersion1) {
  const LayersModel model = model_of(kVersion1, {{"d/kernel", "[[1.0, 2]]"}});
  // TensorFlow's cumsum runs along the first axis, where that of Keras 3 would flatten.
  const Tensor x = ones({2, 1});
  EXPECT_TRUE(are({model.predict(x)}, "[[1.0, 2], [2, 4]]"));
  // The whole kernel trains, as it did.
  model.train_on_batch(x, zeros({2, 2}));
  EXPECT_TRUE(are({model.weights().at(0)}, "[[0.375, 0.75]]"));
  const io::ModelArtifacts saved = model.to_artifacts();
  EXPECT_EQ(saved.topology.get_int("weft_format"), 2);
  EXPECT_TRUE(is_close(load_layers_model(saved).predict(x), model.predict(x), 0));
}

TEST(StoredFormat, RefusesUnreadOptionsInVersion2AndAnyLaterVersion) {
  EXPECT_TRUE(throws([] { model_of("{'weft_format': 2, " + kVersion1.substr(1)); }, "never_read = 5"));
  EXPECT_TRUE(throws([] { model_of("{'weft_format': 3, " + kVersion1.substr(1)); },
                     "weft_format 3, and this weft reads 1 to 2"));
}

}  // namespace
}  // namespace weft::test
