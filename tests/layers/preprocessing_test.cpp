// Layers for audio and images, wrappers and quantized layers. The expected values are Keras 3.16's, for the same waves.
#include "layers/helpers.h"
#include "weft/train.h"

namespace weft::test {
namespace {

TEST(Preprocessing, GivesKerasValues) {
  struct Row {
    const char* layer;
    Shape shape;
    const char* expected;
  };
  const Row rows[] = {
      {"AdaptiveAveragePooling1D 'output_size': 3", {1, 5, 1}, "[0.420735, 0.630629, -0.307841]@1x3x1"},
      {"AdaptiveMaxPooling2D 'output_size': [2, 2]", {1, 3, 5, 1}, "[0.909297, 0.989358, 0.656987, 0.990607]@1x2x2x1"},
      {"Resizing 'height': 2, 'width': 2, 'antialias': true",
       {1, 5, 4, 1},
       "[-0.0380516, 0.0893275, -0.0834044, 0.0506934]@1x2x2x1"},
      {"Resizing 'height': 2, 'width': 2, 'interpolation': 'lanczos3', 'pad_to_aspect_ratio': true, 'fill_value': 1",
       {1, 5, 2, 1},
       "[0.983322, 0.728082, 0.55263, 0.985841]@1x2x2x1"},
      {"MelSpectrogram 'fft_length': 16, 'sequence_stride': 8, 'num_mel_bins': 2",
       {1, 20},
       "[10.0918, 7.07989, 8.33887, 9.64622, 12.7218, 11.6455]@1x2x3"},
      {"AutoContrast 'value_range': [-2, 2]", {1, 2, 2, 1}, "[-2, 1.70163, 2, -1.37921]@1x2x2x1"},
      {"ContrastLimitedAdaptiveHistogramEqualization 'value_range': [-1, 1], 'clip_limit': 100, 'tile_grid_size': [1, "
       "2]",
       {1, 2, 3, 1},
       "[0, 1, 0.989737, 0.5, -0.5, -0.604765]@1x2x3x1"},
      {"Pipeline 'layers': [{'class_name': 'Dropout', 'config': {'rate': 0.5}}, {'class_name': 'Activation', 'config': "
       "{'activation': 'sparsemax'}}], 'trainable': true",
       {1, 4},
       "[0, 0.466087, 0.533913, 0]@1x4"},
  };
  for (const Row& row : rows) {
    const Tensor x = wave(row.shape, 0);
    EXPECT_TRUE(are({keras_model(3, row.layer, x).predict(x)}, row.expected, 2e-5)) << row.layer;
  }
  EXPECT_TRUE(are({layer_of("STFTSpectrogram", "'mode': 'psd', 'frame_length': 4")(wave({1, 7, 1}, 0))},
                  "[1.5326, 1.5349, 0.00230021, 0.189533, 0.592665, 0.403132]@1x2x3"));
}

TEST(KerasLayers, ChangeTheirOwnWeightsInTrainingAsKerasDoes) {
  const char* const rows[][2] = {
      {"SpectralNormalization 'layer': {'class_name': 'Dense', 'config': {'units': 2}}",
       "[-0.18833, -0.713017, 0.430116, 0.0861772, -0.429756, -0.804285, 0.654332, 0.159623]@4x2"},
      {"Dense 'units': 2; BatchNormalization 'renorm': true, 'momentum': 0.5, 'renorm_momentum': 0.7, "
       "'renorm_clipping': {'rmin': 0.4, 'dmax': 0.3}",
       "[-0.304125, -0.219705, -0.257349, -0.698974, -0.313536, -0.182264, -0.249062, -0.726074]@4x2"},
      {"TernaryDense 'units': 2",
       "[0.134932, -0.194484, 0.666137, 0.265355, 0.0398979, -0.219581, 0.748636, 0.280746]@4x2"},
  };
  const Tensor x = wave({4, 3}, 0);
  for (const auto& [layers, expected] : rows) {
    LayersModel model = keras_model(3, layers, x);
    model.compile({.optimizer = train::sgd({.learning_rate = 0.1}), .loss = {"mean_squared_error"}});
    model.fit(x, wave({4, 2}, 3), {.epochs = 2, .shuffle = false});
    EXPECT_TRUE(are({load_layers_model(model.to_artifacts()).predict(x)}, expected)) << layers;
  }
}

TEST(KerasLayers, ComputeFromQuantizedWeights) {
  const std::string bias = "[0.4546487, 0.07056, -0.37840125]";
  const std::string rows[][3] = {
      {"int8", "[[127, 120, 64], [-114, -127, -127]]; " + bias + "; [301.852295, 264.880096, 909.039856]",
       "[0.466698, 0.0173371, -0.445956, 0.800642, 0.49821, -0.262601]@2x3"},
      {"int4/128", "[[119, 7], [-120, 8]]; " + bias + "; [[0.05327579, 0.06227406, 0.01401786]]; [[-1, 0, 2]]; [0, 0]",
       "[0.474184, -0.0156325, -0.446887, 0.79703, 0.50911, -0.262423]@2x3"},
      {"float8",
       "[[0.4207355, 0.4546487, 0.07056], [-0.3784012, -0.4794621, -0.1397077]]; " + bias + "; 1; [0]; 1; [0]; 1; [0]",
       "[0.433594, 0.012207, -0.453613, 0.793457, 0.488281, -0.26355]@2x3"},
      {"ternary", "[[125], [117]]; " + bias + "; 0.3239192",
       "[0.432678, 0.0485897, -0.378401, 0.745503, 0.361414, -0.378401]@2x3"},
  };
  for (const auto& [mode, weights, expected] : rows) {
    const std::string dense =
        "{'class_name': 'Dense', 'config': {'units': 3, 'dtype': {'class_name': 'QuantizedDTypePolicy', 'config': "
        "{'mode': '" +
        mode + "', 'source_name': 'float32'}}}}";
    const Layer layer("Dense", model_of(keras_chain("3.16.0", "[null, 2]", dense)).layers()[0].config());
    layer.set_weights(literals(weights));
    const Sequential model{layers::input({.shape = {2}}), layer};
    EXPECT_TRUE(are({load_layers_model(model.to_artifacts()).predict(wave({2, 2}, 1))}, expected)) << mode;
    EXPECT_TRUE(throws([&] { model.to_artifacts({.portable = true}); }, "quantization"));
    const auto predict_empty = [&] { model_of(keras_chain("3.16.0", "[null, 0]", dense)).predict(zeros({1, 0})); };
    if (mode != "float8") {
      EXPECT_TRUE(throws(predict_empty, "cannot be empty")) << mode;
    }
  }
}

// Each figure is over 8,000 draws of Keras, for these images.
TEST(Augmentation, DrawsAsKerasDoes) {
  struct Row {
    const char* class_name;
    const char* options;
    /// The mean change of a value, and the mean of its size.
    float shift, distance;
  };
  const Row rows[] = {
      {"RandomShear", "'x_factor': [0.2, 0.4]", -0.00F, 44.70F},
      {"RandomPerspective", "'factor': [1, 1]", -20.35F, 64.86F},
      {"RandomSaturation", "'factor': [0.1, 0.4]", 38.83F, 38.83F},
      {"RandomHue", "'factor': 0.5", -0.27F, 30.27F},
      {"RandomColorDegeneration", "'factor': [0.2, 0.8]", -0.07F, 22.40F},
      {"RandomGrayscale", "'factor': 0.7", -0.10F, 31.38F},
      {"RandomInvert", "'factor': [0.5, 1]", 11.49F, 95.90F},
      {"RandomPosterization", "'factor': [2, 5]", -17.91F, 17.91F},
      {"RandomSharpness", "'factor': 0.9", -2.63F, 20.64F},
      {"Solarization", "'addition_factor': 0.2, 'threshold_factor': 0.8", -40.54F, 93.51F},
      {"Equalization", "'bins': 8", 4.93F, 20.17F},
      {"RandomColorJitter", "'brightness_factor': 0.2, 'contrast_factor': 0.4", 1.47F, 25.19F},
      {"MixUp", "'alpha': 2", 0.01F, 31.03F},
      {"CutMix", "'factor': [1, 1]", 0.01F, 25.22F},
      {"Mosaic", "'offset': [0.25, 0.75]", 0.01F, 84.97F},
      {"RandomErasing", "'factor': [1, 1]", -5.80F, 16.34F},
  };
  const Tensor images = tile(round(wave({2, 4, 5, 3}, 0, 100) + 120.0F), {500, 1, 1, 1});
  for (const Row& row : rows) {
    SCOPED_TRACE(row.class_name);
    const Layer layer = layer_of(row.class_name, std::string(row.options) + ", 'seed': 1");
    const Tensor change = layer(images, {.training = true}) - images;
    // Four standard errors of 1,000 draws whose deviation is as large as their mean.
    const float margin = 0.13F * row.distance;
    EXPECT_NEAR(mean(change).item(), row.shift, margin);
    EXPECT_NEAR(mean(abs(change)).item(), row.distance, margin);
    EXPECT_TRUE(is_close(layer(images), images));
  }
}

// These draw once for the whole batch.
TEST(Augmentation, DrawsAnewInEachCallOfAPlan) {
  const char* const rows[][2] = {{"RandAugment", "'num_ops': 1"},
                                 {"AugMix", "'num_chains': 1, 'chain_depth': 1, 'all_ops': false"},
                                 {"RandomGaussianBlur", "'factor': [1, 1], 'sigma': [0.5, 1]"},
                                 {"RandomElasticTransform", "'factor': [1, 1]"}};
  const Tensor images = wave({1, 6, 6, 3}, 0, 100) + 120.0F;
  for (const auto& [class_name, options] : rows) {
    const auto augment = compile([layer = layer_of(class_name, std::string(options) + ", 'seed': 1")](const Tensor& x) {
      return layer(x, {.training = true});
    });
    const Tensor results = stack({augment(images), augment(images), augment(images), augment(images)});
    EXPECT_GT(max(moments(results, 0).variance).item(), 0.01F) << class_name;
    EXPECT_TRUE(all(logical_and(results >= 0.0F, results <= 255.0F)).item<bool>()) << class_name;
  }
}

}  // namespace
}  // namespace weft::test
