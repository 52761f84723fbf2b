// Each option of a model is read, or refused by name.
#include "layers/format/load.h"
#include "layers/helpers.h"

namespace weft::test {
namespace {

TEST(Options, ALayerRefusesWhatItDoesNotRead) {
  const char* const rows[][3] = {
      {"Dense", "'name': 'd', 'units': 1, 'unit': 2, 'fast': false",
       "layer d (Dense): weft lacks the options unit = 2, fast = false"},
      {"Dense", "'units': 1, 'kernal_regularizer': 'l2'", "kernal_regularizer"},
      {"Dense", "'units': 1, 'dtype': 'int8_from_float32'", "dtype = \"int8_from_float32\""},
      {"BatchNormalization", "'virtual_batch_size': 2", "virtual_batch_size = 2"},
      {"Conv1D", "'filters': 1, 'kernel_size': 1, 'quantization': 'int8'", "quantization = \"int8\""},
      {"DepthwiseConv2D", "'kernel_size': 1, 'groups': 2", "groups = 2"},
      {"UpSampling2D", "'interpolation': 'lanczos7'", "interpolation = \"lanczos7\""},
      {"RNN", "'cell': {'class_name': 'GRUCell', 'config': {'units': 1, 'peep': 1}}",
       "GRUCell: weft lacks the option peep"},
      {"Bidirectional", "'layer': {'class_name': 'GRU', 'config': {'units': 1, 'peep': 1}}", "peep = 1"},
      {"Op", "'function': 'resize', 'size': [1, 1], 'preserve_aspect_ratio': true", "preserve_aspect_ratio = true"},
      {"Op", "'function': 'relu', 'alpha': 0.1", "alpha = 0.1"},
      {"Sequential", "'name': 's', 'layers': [], 'depth': 2", "model s: weft lacks the option depth"},
  };
  for (const auto& row : rows) EXPECT_TRUE(throws([&] { layer_of(row[0], row[1]); }, row[2]));
  EXPECT_EQ(
      layer_of("BatchNormalization", "'name': 'b', 'renorm': false, 'renorm_momentum': 0.9, 'later': null").name(),
      "b");
}

TEST(Options, ACallRefusesWhatItsLayerDoesNotTake) {
  const SymbolicTensor x = input({.shape = {3}});
  EXPECT_TRUE(throws([&] { LayersModel({x}, {layers::relu()(x, json("{'slope': 2}"))}); },
                     "(ReLU): weft lacks the option slope = 2"));
  const auto op = [](const std::string& function, const std::string& arguments) {
    model_of(keras_graph("2.19.0", "{'name': 'y', 'class_name': 'TFOpLambda', 'config': {'function': '" + function +
                                       "'}, 'inbound_nodes': [['x', 0, 0, {" + arguments + "}]]}"));
  };
  EXPECT_TRUE(throws([&] { op("math.cumsum", "'step': 2"); }, "step = 2"));
  EXPECT_TRUE(throws([&] { op("norm", "'ord': 3, 'axis': [0, 1]"); }, "ord of a matrix = 3"));
  EXPECT_TRUE(throws([&] { op("image.transpose", ""); }, "weft lacks: image.transpose"));
}

TEST(Options, ThePartsOfTrainingRefuseWhatTheyDoNotRead) {
  const auto of = [](const std::string& name, const std::string& options) {
    return json("{'class_name': '" + name + "', 'config': {" + options + "}}");
  };
  EXPECT_TRUE(
      throws([&] { Initializer::from_json(of("Ones", "'gain': 2"))({1}); }, "Ones: weft lacks the option gain"));
  EXPECT_TRUE(throws([&] { Constraint{of("UnitNorm", "'order': 1")}(ones({1})); }, "order = 1"));
  EXPECT_TRUE(throws([&] { train::Loss::from_json(of("Hinge", "'delta': 2")); }, "delta = 2"));
  EXPECT_TRUE(throws([&] { train::Loss::from_json(of("Hinge", "'reduction': 'max'")); }, "reduction = \"max\""));
  EXPECT_TRUE(
      throws([&] { train::Metric::from_json(of("AUC", "'smooth': true")); }, "AUC: weft lacks the option smooth"));
  EXPECT_TRUE(throws([&] { train::Metric::from_json(of("Recall", "'thresholds': [0.1, 0.2]")); }, "thresholds"));
  EXPECT_TRUE(throws([&] { train::Optimizer::from_json(of("Adam", "'learning_rate': 1, 'use_sophia': true")); },
                     "use_sophia = true"));
  EXPECT_TRUE(throws([&] { train::Optimizer::from_json(of("Adam", "'learningRate': 1, 'rho': 0.5")); }, "rho = 0.5"));
  EXPECT_TRUE(
      throws([&] { train::Optimizer::from_json(of("Addons>AdamW", "'learning_rate': 1")); }, "unknown optimizer"));
  const std::string schedule = of("CosineDecay", "'initial_learning_rate': 1, 'decay_steps': 2, 'cycles': 3").dump();
  EXPECT_TRUE(throws([&] { train::Optimizer::from_json(of("SGD", "'learning_rate': " + schedule)); }, "cycles = 3"));

  const Tensor x = ones({1, 1});
  EXPECT_TRUE(
      throws([&] { keras_model(3, "Dense 'units': 1", x, "'loss': 'mse', 'magic': 1").evaluate(x, x); }, "magic = 1"));
  const std::string regularized = "Dense 'units': 1, 'kernel_regularizer': " + of("L2", "'l2': 1, 'l3': 1").dump();
  EXPECT_TRUE(throws([&] { keras_model(3, regularized, x, "'loss': 'mse'").evaluate(x, x); }, "l3 = 1"));
}

TEST(Options, FlagsMayBeNumbers) {
  const LayersModel model = keras_model(2, "Dense 'units': 1, 'use_bias': 0, 'trainable': 1", ones({1, 1}));
  EXPECT_EQ(model.trainable_weights().size(), 1U);
  EXPECT_TRUE(throws([] { layer_of("Dense", "'units': 1, 'use_bias': 2"); }, "must be true or false"));
}

TEST(Options, AUsersClassIsNotTheBuiltInOneOfItsName) {
  EXPECT_TRUE(throws(
      [] { model_of(keras_chain("3.15.1", "[null, 1]", "{'module': null, 'class_name': 'Softmax', 'config': {}}")); },
      "weft lacks: Custom>Softmax"));
}

TEST(Options, Keras1IsNamed) {
  const std::string layers =
      "[{'class_name': 'Dense', 'config': {'output_dim': 1, 'init': 'zero', 'W_regularizer': null}}]";
  EXPECT_TRUE(
      throws([&] { model_of("{'keras_version': '1.2.2', 'class_name': 'Sequential', 'config': " + layers + "}"); },
             "from Keras 1.2.2"));
  EXPECT_TRUE(throws([&] { model_of("{'class_name': 'Sequential', 'config': " + layers + "}"); }, "from Keras 1,"));
}

std::vector<std::string> obstacles_in(const std::string& topology) {
  return layer_impl::inspect({.topology = json(topology)}).unsupported;
}

TEST(Inspect, ListsAllThatWouldStopARun) {
  const auto step = [](const std::string& name, const std::string& class_name, const std::string& config,
                       const std::string& arguments = "") {
    return "{'name': '" + name + "', 'class_name': '" + class_name + "', 'config': {" + config +
           "}, 'inbound_nodes': [[['x', 0, 0, {" + arguments + "}]]]}";
  };
  const std::vector<std::string> expected = {
      "Lambda", "layer a (BatchNormalization): weft lacks the option virtual_batch_size = 2",
      "layer b (Activation): there is no activation named wobble", "layer y (Op): weft lacks the option step = 2"};
  EXPECT_EQ(obstacles_in(keras_graph("2.19.0", step("l", "Lambda", "") + "," +
                                                   step("a", "BatchNormalization", "'virtual_batch_size': 2") + "," +
                                                   step("b", "Activation", "'activation': 'wobble'") + "," +
                                                   step("y", "TFOpLambda", "'function': 'math.cumsum'", "'step': 2"))),
            expected);
  EXPECT_TRUE(obstacles_in(keras_graph("2.19.0", step("y", "ReLU", ""))).empty());
  // This one loads, as a batch of some other size might fit.
  const auto misfit =
      obstacles_in(keras_graph("2.19.0", step("y", "TFOpLambda", "'function': 'reshape'", "'shape': [7]")));
  ASSERT_EQ(misfit.size(), 1U);
  EXPECT_TRUE(misfit[0].starts_with("with a batch of 1: layer y (Op)")) << misfit[0];
  EXPECT_EQ(obstacles_in("{'keras_version': '3.15.1', 'class_name': 'Mine', 'config': {}}").size(), 1U);
}

TEST(Seeds, GiveALayerAStreamOfItsOwn) {
  const Tensor x = wave({4, 3, 8, 2}, 0);
  const char* const rows[][2] = {
      {"Dropout", "'rate': 0.5"},
      {"GaussianNoise", "'stddev': 1"},
      {"AlphaDropout", "'rate': 0.5"},
      {"RandomRotation", "'factor': 0.4"},
      {"Attention", "'dropout': 0.5"},
      {"ConvLSTM1D", "'filters': 2, 'kernel_size': 1, 'dropout': 0.5, 'dropout_for_each_gate': true"}};
  for (const auto& row : rows) {
    SCOPED_TRACE(row[0]);
    const auto two_calls = [&](int seed, std::uint64_t global) {
      const Layer layer = layer_of(row[0], row[1] + (", 'seed': " + std::to_string(seed)));
      layer(x);
      randomize(layer.weights());
      set_seed(global);
      const CompiledFunction noisy([&](const Tensors& inputs) { return layer.apply(inputs, {.training = true}); });
      return Tensors{noisy(Tensors{x})[0], noisy(Tensors{x})[0]};
    };
    const Tensors first = two_calls(1, 10), again = two_calls(1, 11);
    EXPECT_TRUE(is_close(first[0], again[0]));
    EXPECT_TRUE(is_close(first[1], again[1]));
    EXPECT_FALSE(is_close(first[0], first[1]));
    EXPECT_FALSE(is_close(first[0], two_calls(2, 10)[0]));
  }
}

TEST(Seeds, KeepTheRateAndTheMean) {
  const Layer layer = layer_of("Dropout", "'rate': 0.25, 'seed': 3");
  const Tensor first = layer(ones({100, 100}), {.training = true}),
               second = layer(ones({100, 100}), {.training = true});
  EXPECT_NEAR(mean(first).item(), 1, 0.03);
  EXPECT_NEAR(mean(first + second == 0.0F).item(), 0.25 * 0.25, 0.01);
}

TEST(Seeds, GoOnFromACheckpoint) {
  const Tensor x = wave({8, 3}, 0), y = wave({8, 1}, 1);
  const auto make = [&] {
    return keras_model(3, "Dropout 'rate': 0.5, 'seed': 1; Dense 'units': 1", x, "'loss': 'mse', 'optimizer': 'sgd'");
  };
  const TempDir dir;
  const LayersModel whole = make(), resumed = make();
  whole.fit(x, y, {.epochs = 2, .seed = 1});
  make().fit(x, y, {.epochs = 1, .seed = 1, .callbacks = {train::checkpoint({.folder = dir / "run"})}});
  resumed.fit(x, y, {.epochs = 2, .resume = dir / "run"});
  EXPECT_TRUE(is_close(resumed.weights()[0], whole.weights()[0], 0));
}

TEST(Adapters, AreAllThatTrainsOfAKernel) {
  const Tensor x = wave({4, 3}, 0);
  const LayersModel model = keras_model(3, "Dense 'name': 'd', 'units': 2, 'lora_rank': 1, 'lora_alpha': 4", x);
  const std::vector<Variable> w = model.weights();
  EXPECT_EQ(model.trainable_weights(), std::vector(w.begin() + 1, w.end()));
  const Tensor expected = matmul(x, w[0] + matmul(w[1], w[2]) * 4.0F) + w[3];
  for (const bool portable : {false, true}) {
    EXPECT_TRUE(is_close(load_layers_model(model.to_artifacts({.portable = portable})).predict(x), expected));
  }
  // Keras saves them within the kernel.
  io::ModelArtifacts merged = model.to_artifacts();
  merged.weights.erase(merged.weights.begin() + 1, merged.weights.begin() + 3);
  EXPECT_TRUE(is_close(load_layers_model(merged).predict(x), matmul(x, w[0]) + w[3]));
}

TEST(Indices, OutOfRangeAreErrorsWhereKerasHasThem) {
  const auto run = [](int major, const char* layers, const char* ids) {
    keras_model(major, layers, literal(ids)).predict(literal(ids)).to_vector();
  };
  const char* const table = "Embedding 'name': 'e', 'input_dim': 3, 'output_dim': 1";
  EXPECT_TRUE(throws([&] { run(2, table, "[[-1]]"); }, "layer e (Embedding): index -1 is not in [0, 2]"));
  EXPECT_TRUE(throws([&] { run(3, table, "[[-4]]"); }, "index -4 is not in [-3, 2]"));
  EXPECT_TRUE(
      throws([&] { run(3, "Rescaling 'scale': 2; Embedding 'input_dim': 3, 'output_dim': 1", "[[2]]"); }, "index 4"));
  EXPECT_TRUE(throws([&] { run(2, "CategoryEncoding 'num_tokens': 3", "[[3]]"); }, "index 3 is not in [0, 2]"));
  EXPECT_TRUE(throws([&] { run(3, "CategoryEncoding 'num_tokens': 3", "[[-1]]"); }, "index -1"));

  const Tensor x = ones({1, 1});
  const LayersModel model =
      keras_model(3, "Dense 'units': 2", x, "'loss': 'sparse_categorical_crossentropy', 'optimizer': 'sgd'");
  const Tensor before = model.weights()[0];
  EXPECT_TRUE(throws([&] { model.fit(x, literal("[2]")); }, "class 2 is not in [0, 1]"));
  EXPECT_TRUE(is_close(model.weights()[0], before, 0));
}

TEST(Dicts, NameTheOutputsAndTheirLosses) {
  const auto scaled = [](const std::string& name, const std::string& scale) {
    return "{'name': '" + name + "', 'class_name': 'Rescaling', 'config': {'trainable': true, 'scale': " + scale +
           "}, 'inbound_nodes': [{'args': [" + keras_tensor("x") + "], 'kwargs': {}}]}";
  };
  std::string topology =
      keras_graph("3.15.1", scaled("a", "2") + "," + scaled("b", "3"), "{'price': ['a', 0, 0], 'kind': ['b', 0, 0]}");
  topology.insert(1, "'training_config': {'loss': {'price': 'mse', 'kind': 'mae'}}, ");
  const LayersModel model = load_layers_model(model_of(topology).to_artifacts());
  const Tensor x = ones({1, 3});
  EXPECT_EQ(model.outputs()[0].name, "kind");
  EXPECT_TRUE(are(model.execute({{"x", x}}, {"price", "b"}), "[[2.0, 2, 2]]; [[3.0, 3, 3]]"));
  // Keras 3 takes the plain mean over the batches for these.
  const Tensor rows = literal("[[1.0, 1, 1], [1, 1, 1], [3, 3, 3]]"), zero = zeros({3, 3});
  const train::Logs logs = model.evaluate(rows, {zero, zero}, {.batch_size = 2});
  EXPECT_DOUBLE_EQ(logs["price_loss"], (4 + 36) / 2.0);
  EXPECT_DOUBLE_EQ(logs["kind_loss"], (3 + 9) / 2.0);
}

TEST(Initializers, HaveKerasVarianceInItsModels) {
  const std::string layer =
      "{'class_name': 'Dense', 'config': {'units': 200, 'kernel_initializer': {'class_name': 'HeNormal', 'config': "
      "{'seed': 1}}}}";
  EXPECT_NEAR(moments(model_of(keras_chain("3.15.1", "[null, 200]", layer)).weights()[0]).variance.item(), 0.01, 3e-4);
}

}  // namespace
}  // namespace weft::test
