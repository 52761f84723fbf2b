#include "layers/helpers.h"

namespace weft::test {
namespace {

TEST(Saving, WritesTheNamesOfTfjs) {
  const Sequential model{
      layers::input({.shape = {3, 2}}),
      layers::bidirectional(layers::gru({.units = 2, .use_bias = false, .return_sequences = true, .name = "gru"}),
                            layers::MergeMode::Sum, "both"),
      layers::time_distributed(layers::dense({.units = 1, .use_bias = false}), "each")};
  std::string names;
  for (const io::Weight& weight : model.to_artifacts().weights) names += weight.name + " ";
  EXPECT_EQ(names,
            "both/forward_gru/kernel both/forward_gru/recurrent_kernel both/backward_gru/kernel "
            "both/backward_gru/recurrent_kernel each/kernel ");

  const TempDir dir;
  const Tensor x = random_tensor({2, 3, 2}, 1);
  model.save(dir / "plain");
  model.save(dir / "small", {.quantization = io::Quantization::Float16});
  EXPECT_TRUE(is_close(load_layers_model(dir / "plain").predict(x), model.predict(x), 0));
  EXPECT_TRUE(is_close(load_layers_model(dir / "small").predict(x), model.predict(x), 5e-3));
  EXPECT_TRUE(throws([&] { model.save(dir / "model.keras"); }, "came from Keras"));
}

TEST(Saving, KeepsNestedModelsApartAndSharedLayersShared) {
  const Layer shared = layers::dense({.units = 2, .name = "shared"});
  const auto block = [&](const char* name) {
    return Sequential({shared, layers::dense({.units = 2, .name = "head"})}, name).as_layer();
  };
  const SymbolicTensor x = input({.shape = {2}});
  const Layer first = block("first");
  const LayersModel model({x}, {first(block("second")(first(shared(x))))});
  randomize(model.weights());
  for (const bool portable : {false, true}) {
    io::ModelArtifacts saved = model.to_artifacts({.portable = portable});
    std::reverse(saved.weights.begin(), saved.weights.end());
    const LayersModel loaded = load_layers_model(saved);
    EXPECT_EQ(loaded.weights().size(), 6U);
    EXPECT_TRUE(is_close(loaded.predict(ones({1, 2})), model.predict(ones({1, 2}))));
  }
}

TEST(Saving, LoadWeightsChangesAllOrNothing) {
  const auto make = [](std::int64_t units) {
    return Sequential{layers::input({.shape = {2}}), layers::dense({.units = 2, .name = "a"}),
                      layers::dense({.units = units, .name = "b"})};
  };
  const TempDir dir;
  const Sequential source = make(1), same = make(1), other = make(3);
  source.save(dir / "model");
  same.load_weights(dir / "model");
  EXPECT_TRUE(is_close(same.predict(ones({1, 2})), source.predict(ones({1, 2}))));
  const Tensor before = other.weights()[0];
  EXPECT_TRUE(throws([&] { other.load_weights(dir / "model"); },
                     "weight b/kernel has shape [2,1] in the file, but [2,3] in the model"));
  EXPECT_TRUE(is_close(other.weights()[0], before, 0));
}

TEST(Portable, RewritesLayersToPredictTheSame) {
  const std::pair<const char*, const char*> rows[] = {
      {"Conv2D", "'filters': 6, 'kernel_size': 2, 'groups': 2, 'activation': 'hard_swish'"},
      {"Conv2D", "'filters': 8, 'kernel_size': 2, 'groups': 4, 'dilation_rate': [2, 3], 'padding': 'same'"},
      {"Dense", "'units': 2, 'activation': 'gelu_new'"},
      {"Normalization", ""},
      {"LayerScale", ""},
      {"ReLU", "'negative_slope': 0.1"},
      {"SpatialDropout2D", "'rate': 0.5"},
      {"GlobalMaxPooling2D", "'keepdims': true"},
      {"Conv1D", "'filters': 2, 'kernel_size': 3, 'padding': 'causal', 'dilation_rate': 2"},
      {"SeparableConv1D", "'filters': 2, 'kernel_size': 2"},
      {"Conv1DTranspose", "'filters': 2, 'kernel_size': 3, 'strides': 2"},
      {"MaxPooling1D", "'data_format': 'channels_first'"},
      {"SeparableConv2D", "'filters': 2, 'kernel_size': 2, 'data_format': 'channels_first', 'activation': 'softmax'"},
      {"Cropping1D", "'cropping': [1, 2]"},
      {"UpSampling1D", "'size': 3"},
  };
  for (const auto& [class_name, options] : rows) {
    SCOPED_TRACE(std::string(class_name) + " " + options);
    const Shape shape = std::string_view(class_name).find("1D") != std::string::npos ? Shape{5, 4} : Shape{5, 5, 4};
    const Sequential model{layers::input({.shape = shape}), layer_of(class_name, options)};
    randomize(model.weights());
    const LayersModel portable = load_layers_model(model.to_artifacts({.portable = true}));
    const Tensor x = random_tensor(Shape{2}.append(shape), 1);
    EXPECT_TRUE(is_close(portable.predict(x), model.predict(x)));
    EXPECT_EQ(portable.outputs()[0].name, model.outputs()[0].name);
    EXPECT_NE(portable.layers().back().config(), model.layers().back().config());
  }
}

TEST(Portable, KeepsOrRefusesACallInTraining) {
  const SymbolicTensor x = input({.shape = {3}});
  const Json training = json("{'training': true}");
  const LayersModel normalizing({x}, {layers::batch_normalization()(x, training)});
  randomize(normalizing.weights());
  const Tensor rows = random_tensor({4, 3}, 1);
  EXPECT_TRUE(is_close(load_layers_model(normalizing.to_artifacts({.portable = true})).predict(rows),
                       normalizing.predict(rows)));
  const LayersModel dropping({x}, {layers::dropout(0.5F)(x, training)});
  EXPECT_TRUE(throws([&] { dropping.to_artifacts({.portable = true}); }, "TF.js cannot call it with training = true"));
}

TEST(Portable, ListsEachLayerThatHasNoForm) {
  const Sequential model{
      layers::input({.shape = {3, 2}}), layers::multi_head_attention({.num_heads = 1, .key_dim = 2, .name = "look"}),
      layers::bidirectional(layers::gru({.units = 1, .reset_after = true}), layers::MergeMode::Sum, "both")};
  EXPECT_TRUE(throws([&] { model.to_artifacts({.portable = true}); },
                     "layer look (MultiHeadAttention): TF.js has no such class\n  layer both (Bidirectional): in its "
                     "GRU, TF.js lacks reset_after true"));
}

std::string graph_with(const std::string& layers, const std::string& output = "['a', 0, 0]") {
  return "{'class_name': 'Model', 'config': {'input_layers': [['x', 0, 0]], 'output_layers': [" + output +
         "], 'layers': [" + "{'name': 'x', 'class_name': 'InputLayer', 'config': {'batch_input_shape': [null, 1]}}, " +
         layers + "]}}";
}

std::string dense_from(const std::string& name, const std::string& source) {
  return "{'name': '" + name + "', 'class_name': 'Dense', 'config': {'units': 1}, 'inbound_nodes': [[" + source + "]]}";
}

TEST(Loading, TakesLayersInAnyOrder) {
  const LayersModel model =
      model_of(graph_with(dense_from("a", "['b', 0, 0]") + "," + dense_from("b", "['x', 0, 0]")),
               {{"b/bias", "[1.0]"}, {"a/kernel", "[[2.0]]"}, {"b/kernel", "[[3.0]]"}, {"a/bias", "[0.0]"}});
  EXPECT_TRUE(are({model.predict(ones({1, 1}))}, "[[8.0]]"));
}

TEST(Loading, RefusesBrokenModels) {
  const std::string good = dense_from("a", "['x', 0, 0]");
  const std::pair<std::string, const char*> rows[] = {
      {graph_with(dense_from("a", "['b', 0, 0]") + "," + dense_from("b", "['a', 0, 0]")),
       "cycle: layer a depends on itself"},
      {graph_with(dense_from("a", "['nobody', 0, 0]")), "a layer \"nobody\", which it does not have"},
      {graph_with(good, "['a', 4, 0]"), "application 4 of layer a"},
      {graph_with(good, "['a', 0, 2]"), "layer a has 1 outputs"},
      {graph_with(good, "['a', 0, -1]"), "negative index"},
      {graph_with(good + "," + good), "two layers of one model are named a"},
      {graph_with(dense_from("a", "")), "it was given no inputs"},
      {graph_with("{'name': 'a', 'class_name': 'Lambda', 'config': {}}"), "A Lambda layer holds Python code"},
      {"{'class_name': 'MyModel', 'config': {}}", "class MyModel, whose code is not in the file"},
      {"{'keras_version': '2.1.0', 'class_name': 'Model', 'config': []}", "the config of the model has no layers"},
      {graph_with("{'name': 'a', 'class_name': 'Bidirectional', 'config': {'layer': {'class_name': 'Bidirectional', "
                  "'config': {'layer': {'class_name': 'GRU', 'config': {'units': 1}}}}}}"),
       "cannot wrap another Bidirectional"},
      {"{'class_name': 'Sequential', 'config': [{'class_name': 'UpSampling2D', 'config': {'batch_input_shape': "
       "[null, 9223372036854775807, 1, 1]}}]}",
       "too large"},
      {"{'node': []}", "not a layers model"},
  };
  for (const auto& row : rows) EXPECT_TRUE(throws([&] { model_of(row.first); }, row.second));
  EXPECT_TRUE(throws([&] { model_of(graph_with(good), {{"a/kernel", "[[1.0]]"}}); }, "lacks the weights a/bias"));
  EXPECT_TRUE(throws(
      [&] {
        model_of(graph_with(good), {{"a/kernel", "[[1.0]]"}, {"a/bias", "[1.0]"}, {"z/bias", "[1.0]"}});
      },
      "takes the weights z/bias"));
  EXPECT_TRUE(throws(
      [&] {
        model_of(graph_with(good), {{"a/kernel", "[[1.0, 2]]"}, {"a/bias", "[1.0]"}});
      },
      "a/kernel has shape [1,2]"));
}

TEST(Loading, RefusesASmallFileThatUnfoldsIntoAHugeModel) {
  // Each level applies the one within it twice.
  std::string layer = "'class_name': 'ReLU', 'config': {}";
  for (int level = 0; level < 40; ++level) {
    const std::string model =
        graph_with("{'name': 'a', " + layer + ", 'inbound_nodes': [[['x', 0, 0]], [['a', 0, 0]]]}", "['a', 1, 0]");
    layer = model.substr(1, model.size() - 2);
  }
  EXPECT_TRUE(throws([&] { model_of("{" + layer + "}"); }, "limits().model_nodes"));
}

TEST(Loading, RefusesSharedModelsThatNestWithoutEnd) {
  // The file is flat, but each model holds the one before it.
  const auto model = [](int level, const std::string& layers) {
    const std::string id = std::to_string(level);
    return "{'class_name': 'Sequential', 'shared_object_id': " + id + ", 'config': {'name': 'm" + id +
           "', 'layers': [" + layers + "]}}";
  };
  std::string models = model(0, "{'class_name': 'ReLU', 'config': {}}");
  for (int level = 1; level < 300; ++level) models.append(",").append(model(level, model(level - 1, "")));
  EXPECT_TRUE(throws([&] { model_of(graph_with(models, "['x', 0, 0]")); }, "limits().nesting"));
}

// Any one value of a saved model may be replaced, and the result either loads or throws `Error`.
TEST(Loading, SurvivesChangedValues) {
  const SymbolicTensor x = input({.shape = {4, 2}});
  const SymbolicTensor y =
      Sequential{layers::conv1d({.filters = 2, .kernel_size = 2}), layers::batch_normalization()}.as_layer()(x);
  const io::ModelArtifacts saved =
      LayersModel({x}, {layers::bidirectional(layers::lstm({.units = 1}))(layers::add()({y, y}))}).to_artifacts();
  const Json replacements = json("[null, -1, 1e18, 'x', [], {}]");
  io::ModelArtifacts changed = saved;
  int refused = 0;
  const std::function<void(Json&)> visit = [&](Json& value) {
    const Json original = value;
    for (const Json& replacement : replacements.items()) {
      value = replacement;
      try {
        load_layers_model(changed);
      } catch (const Error&) {
        ++refused;
      }
    }
    value = original;
    for (std::size_t i = 0; i < value.size(); ++i)
      visit(value.is_array() ? value.mutable_items()[i] : value.mutable_members()[i].second);
  };
  visit(changed.topology);
  EXPECT_GT(refused, 300);
}

}  // namespace
}  // namespace weft::test
