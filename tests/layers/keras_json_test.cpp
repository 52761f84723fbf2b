// model.json as exported from Keras 2 and Keras 3.
#include "layers/helpers.h"

namespace weft::test {
namespace {

TEST(KerasJson, GivesTheNumbersOfItsLibraryAlsoAfterASave) {
  struct Row {
    const char* version;
    std::string layers;
    const char* input;
    const char* expected;
  };
  const std::string hard = "{'class_name': 'Activation', 'config': {'activation': 'hard_sigmoid'}}";
  const std::string grow =
      "{'class_name': 'UpSampling2D', 'config': {'size': {'class_name': '__tuple__', 'items': [1, 2]}, "
      "'interpolation': 'bilinear'}}";
  const Row rows[] = {
      {"2.15.0", hard, "[1.5]@1x1x1x1", "[0.8]@1x1x1x1"},
      {"3.4.1", hard, "[1.5]@1x1x1x1", "[0.75]@1x1x1x1"},
      {"2.15.0", grow, "[0.0, 4]@1x1x2x1", "[0.0, 1, 3, 4]@1x1x4x1"},
      {"3.4.1",
       "{'class_name': 'LeakyReLU', 'config': {'negative_slope': 0.5, 'dtype': {'class_name': 'DTypePolicy', 'config': "
       "{'name': 'mixed_float16'}}}}",
       "[-1.0]@1x1x1x1", "[-0.5]@1x1x1x1"},
  };
  for (const Row& row : rows) {
    const LayersModel model = model_of(keras_chain(row.version, "[null, 1, null, 1]", row.layers));
    EXPECT_TRUE(are({model.predict(literal(row.input))}, row.expected)) << row.layers;
    EXPECT_TRUE(are({load_layers_model(model.to_artifacts()).predict(literal(row.input))}, row.expected)) << row.layers;
  }
}

TEST(KerasJson, FindsWeightsUnderKerasNames) {
  const auto rnn = [](const std::string& name, const std::string& backwards) {
    return "{'class_name': 'SimpleRNN', 'config': {'name': '" + name +
           "', 'units': 1, 'activation': 'linear', 'use_bias': false, 'go_backwards': " + backwards + "}}";
  };
  const LayersModel model =
      model_of(keras_chain("3.4.1", "[null, 2, 1]",
                           "{'class_name': 'DepthwiseConv1D', 'config': {'name': 'block/conv', 'kernel_size': [1]}},"
                           "{'class_name': 'Bidirectional', 'config': {'name': 'both', 'layer': " +
                               rnn("forward_rnn", "false") + ", 'backward_layer': " + rnn("backward_rnn", "true") +
                               "}},"
                               "{'class_name': 'Normalization', 'config': {'name': 'norm', 'axis': null}}"),
               {{"sequential/both/backward_rnn/simple_rnn_cell/recurrent_kernel", "[[0.0]]"},
                {"sequential/both/backward_rnn/simple_rnn_cell/kernel", "[[10.0]]"},
                {"sequential/both/forward_rnn/simple_rnn_cell/kernel", "[[1.0]]"},
                {"sequential/both/forward_rnn/simple_rnn_cell/recurrent_kernel", "[[1.0]]"},
                {"sequential/block/conv/bias", "[1.0]"},
                {"sequential/block/conv/kernel", "[[[2.0]]]"},
                {"variance", "4.0"},
                {"mean", "2.0"},
                {"count", "0"}});
  EXPECT_TRUE(are({model.predict(literal("[[[1.0], [2]]]"))}, "[[3.0, 14]]"));
}

TEST(KerasJson, RunsTensorFlowOps) {
  const char* const rows[][3] = {
      {"math.truediv", "['x', 0, 0, {'y': 2, 'name': null}]", "[[0.5, -1, 1.5]]"},
      {"math.subtract", "['_CONSTANT_VALUE', -1, [1, 1, 0], {'y': ['x', 0, 0]}]", "[[0.0, 3, -3]]"},
      {"math.reduce_max", "['x', 0, 0, {'axis': -1, 'keepdims': true}]", "[[3.0]]"},
      {"math.argmin", "['x', 0, 0, {'axis': 1}]", "int64 [1]"},
      {"concat", "[['x', 0, 0, {'axis': 0}], ['x', 0, 0, {'axis': 0}]]", "[[1.0, -2, 3], [1, -2, 3]]"},
      {"__operators__.getitem",
       "['x', 0, 0, {'slice_spec': [{'class_name': '__ellipsis__'}, null, {'start': null, 'stop': null, 'step': -2}]}]",
       "[[[3.0, 1]]]"},
      {"compat.v1.pad", "['x', 0, 0, {'paddings': [[0, 0], [1, 0]], 'mode': 'REFLECT'}]", "[[-2.0, 1, -2, 3]]"},
      {"nn.leaky_relu", "['x', 0, 0, {'alpha': 0.5}]", "[[1.0, -1, 3]]"},
      {"cast", "['x', 0, 0, {'dtype': 'int64'}]", "int64 [[1, -2, 3]]"},
      {"compat.v1.shape", "['x', 0, 0, {}]", "[1, 3]"},
      {"split", "['x', 0, 0, {'num_or_size_splits': [2, 1], 'axis': 1}]", "[[1.0, -2]]"},
  };
  for (const auto& [function, node, expected] : rows) {
    const std::string layer = "{'name': 'y', 'class_name': 'TFOpLambda', 'config': {'function': '" +
                              std::string(function) + "'}, 'inbound_nodes': [" + node + "]}";
    const io::ModelArtifacts saved = model_of(keras_graph("2.15.0", layer)).to_artifacts();
    EXPECT_TRUE(are({load_layers_model(saved).predict(literal("[[1.0, -2, 3]]"))}, expected)) << function;
  }
}

TEST(KerasJson, RefusesAnIndexAtTheEdgeOfItsType) {
  const Layer item = layer_of("Op", "'function': 'get_item', 'x': {'tensor': 0}, 'key': 9223372036854775807");
  EXPECT_TRUE(throws([&] { Sequential{item}.predict(ones({1, 2})); }, "is outside axis 0"));
}

TEST(KerasJson, RunsKerasOps) {
  const std::string x = keras_tensor("x");
  const std::string rows[][4] = {
      {"Add", "", x + ", {'class_name': '__numpy__', 'config': {'value': [1.0, 2, 3]}}", "[[2.0, 0, 6]]"},
      {"Subtract", "", "1, " + x, "[[0.0, 3, -2]]"},
      {"Concatenate", "'axis': 1", "[" + x + ", " + x + "]", "[[1.0, -2, 3, 1, -2, 3]]"},
      {"GetItem", "",
       x + ", {'class_name': '__tuple__', 'config': {'value': [{'class_name': '__slice__', 'config': {'start': null}}, "
           "-1]}}",
       "[3.0]"},
      {"HardSigmoid", "", x, "[[0.6666667, 0.1666667, 1]]"},
      {"Clip", "'x_min': 0, 'x_max': 2", x, "[[1.0, 0, 2]]"},
      {"BroadcastTo", "'shape': [2, null, 3]", x, "[[[1.0, -2, 3]], [[1, -2, 3]]]"},
      {"Einsum", "'subscripts': 'ab,ab->a'", x + ", " + x, "[14.0]"},
      {"Take", "'axis': 1", x + ", [-1, 0]", "[[3.0, 1]]"},
  };
  const auto graph = [](const std::string& class_name, const std::string& config, const std::string& args) {
    return keras_graph("3.4.1", "{'name': 'y', 'class_name': '" + class_name + "', 'config': {" + config +
                                    "}, 'inbound_nodes': [{'args': [" + args + "], 'kwargs': {}}]}");
  };
  for (const auto& [class_name, config, args, expected] : rows) {
    EXPECT_TRUE(are({model_of(graph(class_name, config, args)).predict(literal("[[1.0, -2, 3]]"))}, expected))
        << class_name;
  }
  EXPECT_TRUE(throws([&] { model_of(graph("Eig", "", x)); }, "that weft lacks: eig"));
}

TEST(KerasJson, CountsTheApplicationsOfANestedModelAsKeras3Does) {
  const auto node = [](const std::string& source) {
    return "{'args': [" + source + "], 'kwargs': {'training': false, 'mask': null}}";
  };
  const std::string inner = json(keras_graph(
      "3.4.1",
      "{'name': 'y', 'class_name': 'Rescaling', 'config': {'scale': 2, 'trainable': true}, 'inbound_nodes': [" +
          node(keras_tensor("x")) + "]}"))["model_config"]["config"]
                                .dump();
  const LayersModel model =
      model_of(keras_graph("3.4.1",
                           "{'name': 'y', 'class_name': 'Functional', 'config': " + inner + ", 'inbound_nodes': [" +
                               node(keras_tensor("x")) + "," + node(keras_tensor("y")) + "]}",
                           "{'b': ['y', 1, 0], 'a': ['y', 2, 0]}"));
  EXPECT_TRUE(are(model.predict({ones({1, 3})}), "[[4.0, 4, 4]]; [[2.0, 2, 2]]"));
}

TEST(KerasJson, Keras3SpellsOutMasksAndDropsThemBesideAnInitialState) {
  const auto step = [](const std::string& name, const std::string& class_name, const std::string& config,
                       const std::string& args, const std::string& kwargs = "") {
    return "{'name': '" + name + "', 'class_name': '" + class_name + "', 'config': {" + config +
           "}, 'inbound_nodes': [{'args': [" + args + "], 'kwargs': {" + kwargs + "}}]}";
  };
  const std::string sum =
      "'units': 1, 'activation': 'linear', 'go_backwards': false, 'kernel_initializer': 'ones', "
      "'recurrent_initializer': 'ones'";
  const std::string x = keras_tensor("x"), e = keras_tensor("e");
  const std::string layers =
      step("e", "Embedding", "'input_dim': 2, 'output_dim': 1, 'mask_zero': true, 'embeddings_initializer': 'ones'",
           x) +
      "," + step("m", "NotEqual", "", x + ", 0") + "," +
      step("y", "SimpleRNN", sum, e, "'mask': " + keras_tensor("m")) + "," +
      step("z", "SimpleRNN", sum, e, "'initial_state': [" + keras_tensor("y") + "]");
  const Tensor ids = literal("[[1, 0, 1]]");
  const LayersModel both = model_of(keras_graph("3.4.1", layers, "[['y', 0, 0], ['z', 0, 0]]"));
  EXPECT_TRUE(are(both.predict({ids}), "[[2.0]]; [[5.0]]"));
  EXPECT_TRUE(throws([&] { both.to_artifacts({.portable = true}); },
                     "layer z (SimpleRNN): TF.js would hand it the mask of another layer"));
  const LayersModel portable =
      load_layers_model(model_of(keras_graph("3.4.1", layers)).to_artifacts({.portable = true}));
  EXPECT_EQ(portable.layers().size(), 3U);
  EXPECT_TRUE(are({portable.predict(ids)}, "[[2.0]]"));
}

TEST(KerasJson, OnlyTfjsAppliesConstraintsOnLoad) {
  const std::string dense =
      "{'class_name': 'Dense', 'config': {'name': 'd', 'units': 1, 'use_bias': false, 'batch_input_shape': [null, 1], "
      "'kernel_constraint': {'class_name': 'NonNeg', 'config': {}}}}";
  for (const auto& [version, expected] : {std::pair("2.2.4", "[[-1.0]]"), std::pair("tfjs-layers 1.0.0", "[[0.0]]")}) {
    const std::string topology =
        "{'keras_version': '" + std::string(version) + "', 'class_name': 'Sequential', 'config': [" + dense + "]}";
    EXPECT_TRUE(are({model_of(topology, {{"d/kernel", "[[-1.0]]"}}).weights()[0]}, expected));
  }
}

}  // namespace
}  // namespace weft::test
