#include <thread>

#include "layers/format/load.h"
#include "layers/helpers.h"

namespace weft::test {
namespace {

Layer dense_of(const char* kernel, std::string name = {}) {
  const Tensor value = literal(kernel);
  const Layer layer = layers::dense({.units = value.dim(1), .use_bias = false, .name = std::move(name)});
  layer.set_weights({value});
  return layer;
}

// Each step adds its input and 100 to the state, so a step that should be skipped shows.
Layer running_sum(const std::string& options = "'return_sequences': true") {
  const Layer layer = layer_of("SimpleRNN", "'units': 1, 'activation': 'linear', " + options);
  layer.set_weights(literals("[[1.0]]; [[1.0]]; [100.0]"));
  return layer;
}

TEST(Sequential, LearnsItsInputFromItsFirstCall) {
  Sequential model;
  model.add(layers::dense({.units = 3, .name = "hidden"}));
  EXPECT_TRUE(model.weights().empty());
  EXPECT_TRUE(throws([&] { model.to_artifacts(); }, "weight hidden/kernel does not exist yet"));
  EXPECT_EQ(model.predict(ones({2, 4})).shape(), (Shape{2, 3}));
  model.add(layers::dense({.units = 1}));
  EXPECT_EQ(model.predict(ones({5, 4})).shape(), (Shape{5, 1}));
  EXPECT_EQ(load_layers_model(model.to_artifacts()).inputs()[0].shape, (Shape{-1, 4}));
  EXPECT_EQ(model.inputs()[0].name, "hidden_input");
  EXPECT_TRUE(throws([&] { model.add(model); }, "cannot hold itself"));
}

TEST(Functional, SharesLayersAndAnswersByName) {
  const SymbolicTensor a = input({.shape = {1}, .name = "a"}), b = input({.shape = {1}, .name = "b"});
  const Layer twice = dense_of("[[2.0]]", "twice");
  const SymbolicTensor left = twice(a);
  const LayersModel model({a, b}, {layers::subtract("gap")({left, twice(b)}), twice(left)});
  EXPECT_EQ(model.weights().size(), 1U);
  EXPECT_TRUE(are(model.predict(literals("[[5.0]]; [[1.0]]")), "[[8.0]]; [[20.0]]"));
  EXPECT_TRUE(are(model.execute({{"b", literal("[[1]]")}, {"a", literal("[[5.0]]")}}, {"gap"}), "[[8.0]]"));
  EXPECT_TRUE(
      are(model.predict(literals("[[1.0], [2], [3]]; [[0.0], [0], [1]]"), 2), "[[2.0], [4], [4]]; [[4.0], [8], [12]]"));
  EXPECT_TRUE(throws([&] { model.execute({{"c", 1.0F}}); }, "no input named c; its inputs are a, b"));
  EXPECT_TRUE(throws([&] { model.execute({{"a", ones({1, 1})}}); }, "no value was given for input b"));
  EXPECT_TRUE(throws([&] { model.predict(Tensors{ones({1, 2}), ones({1, 1})}); }, "input a takes the shape [-1,1]"));
  EXPECT_TRUE(throws([&] { LayersModel({a}, {twice(b)}); }, "depend on b, which is not among the model's inputs"));
  EXPECT_TRUE(
      throws([&] { LayersModel({a}, {layers::relu({}, "twice")(left)}); }, "two layers of one model are named twice"));
}

TEST(Functional, ReusesAFrozenPartOfAnotherModel) {
  const Sequential base{layers::input({.shape = {1}}), dense_of("[[2.0]]", "features"), dense_of("[[5.0]]")};
  const LayersModel trunk(base.symbolic_inputs(), {base.symbolic_output("features")});
  trunk.set_trainable(false);
  const Sequential model{trunk, dense_of("[[3.0]]", "head")};
  EXPECT_TRUE(are({model.predict(ones({1, 1}))}, "[[6.0]]"));
  base.layer("features").set_weights({literal("[[4.0]]")});
  EXPECT_TRUE(are({model.predict(ones({1, 1}))}, "[[12.0]]"));
  for (const LayersModel& form : {LayersModel(model), load_layers_model(model.to_artifacts())}) {
    ASSERT_EQ(form.trainable_weights().size(), 1U);
    EXPECT_EQ(form.trainable_weights()[0].name(), "head/kernel");
  }
}

TEST(Functional, OpenSizesStayOpen) {
  const SymbolicTensor x = layers::conv2d({.filters = 4, .kernel_size = 3})(input({.shape = {-1, 8, 3}}));
  EXPECT_EQ(x.shape(), (Shape{-1, -1, 6, 4}));
}

TEST(Functional, ALongChainNeedsNoDeepStack) {
  const SymbolicTensor first = input({.shape = {1}});
  const Layer step = layers::dropout(0);
  SymbolicTensor x = first;
  for (int i = 0; i < 20000; ++i) x = step(x);
  EXPECT_TRUE(are({load_layers_model(LayersModel({first}, {x}).to_artifacts())(ones({1, 1}))}, "[[1.0]]"));
}

TEST(Masks, SkipStepsThroughTheLayersThatKeepThem) {
  const Tensor x = literal("[0.0, 1, 0, 2]@1x4x1");
  const auto after_masking = [&](const Layer& between, const Layer& last) {
    return Sequential{layers::masking(), between, last}.predict(x);
  };
  EXPECT_TRUE(are({after_masking(dense_of("[[1.0]]"), running_sum())}, "[0.0, 101, 101, 203]@1x4x1"));
  EXPECT_TRUE(are({after_masking(layers::relu(), running_sum("'go_backwards': true"))}, "[[203.0]]"));
  EXPECT_TRUE(
      are({after_masking(layers::dropout(0.5F), running_sum("'return_sequences': true, 'zero_output_for_mask': true"))},
          "[0.0, 101, 0, 203]@1x4x1"));
  EXPECT_TRUE(are({after_masking(layers::reshape({4, 1}), running_sum("'go_backwards': true"))}, "[[403.0]]"));
  EXPECT_TRUE(
      are({after_masking(Sequential{layers::relu()}, layer_of("GlobalAveragePooling1D", "'skip_masked': true"))},
          "[[1.5]]"));
}

TEST(Masks, PaddingChangesNothing) {
  const Sequential model{layers::input({.shape = {-1}, .dtype = DType::Int32}),
                         layers::embedding({.input_dim = 5, .output_dim = 4, .mask_zero = true}),
                         layers::multi_head_attention({.num_heads = 2, .key_dim = 2}),
                         layers::bidirectional(layers::gru({.units = 3, .return_sequences = true})),
                         layers::lstm({.units = 2})};
  randomize(model.weights());
  EXPECT_TRUE(is_close(model.predict(literal("[[0, 3, 1, 0, 4, 0]]")), model.predict(literal("[[3, 1, 4]]"))));
  EXPECT_TRUE(throws([&] { model.predict(literal("[[5]]")); }, "(Embedding): index 5 is not in [0, "));
}

TEST(Stateful, CarriesOnUntilReset) {
  const Sequential model{layers::input({.shape = {2, 1}, .batch_size = 1}), running_sum("'stateful': true")};
  const Tensor x = literal("[[[1.0], [2]]]");
  EXPECT_TRUE(are({model.predict(x), model.predict(x), model(x)}, "[[203.0]]; [[406.0]]; [[609.0]]"));
  model.reset_states();
  EXPECT_TRUE(are({model.predict(x)}, "[[203.0]]"));
  EXPECT_TRUE(throws([&] { model.predict(ones({3, 2, 1})); }, "stateful, with states of shape [1,1]"));
}

TEST(CustomLayers, AreBuiltSavedAndLoaded) {
  register_layer("Gain", [](LayerSetup& setup) -> LayerFunction {
    const Parameter gain = setup.weight("gain", initializers::constant(3));
    return [gain, shift = setup.config().get_number("shift")](LayerCall& call) {
      return Tensors{call.input() * gain({call.input().dim(-1)}) + shift};
    };
  });
  const Sequential model{layers::input({.shape = {2}}), layer_of("Gain", "'shift': 1, 'name': 'mine'")};
  const io::ModelArtifacts saved = model.to_artifacts();
  EXPECT_TRUE(are({load_layers_model(saved).predict(literal("[[1.0, 2]]"))}, "[[4.0, 7]]"));
  EXPECT_TRUE(throws([&] { model.to_artifacts({.portable = true}); }, "layer mine (Gain): TF.js has no such class"));
  register_layer("Gain", {});
  EXPECT_TRUE(throws([&] { load_layers_model(saved); }, "that weft lacks: Gain"));
  EXPECT_EQ(layer_impl::inspect(saved).unsupported, std::vector<std::string>{"Gain"});
}

TEST(Summary, ListsShapesAndCounts) {
  const Sequential model({layers::input({.shape = {-1, 3}, .name = "x"}), layers::dense({.units = 2, .name = "d"}),
                          layers::batch_normalization({.name = "bn"})},
                         "net");
  EXPECT_EQ(model.summary(),
            "Model: net\n"
            "Layer (class)            Output shape   Parameters\n"
            "--------------------------------------------------\n"
            "x (InputLayer)           [null,null,3]           0\n"
            "d (Dense)                [null,null,2]           8\n"
            "bn (BatchNormalization)  [null,null,2]           8\n"
            "--------------------------------------------------\n"
            "Total params: 16\nTrainable params: 12\nNon-trainable params: 4\n");
}

TEST(Predict, ThreadsShareOneModel) {
  const Sequential model{layers::dense({.units = 40}), layers::softmax()};
  const Tensor x = random_tensor({3, 20}, 1);
  Tensors results(4);
  {
    std::vector<std::jthread> threads;
    for (Tensor& result : results) threads.emplace_back([&] { result = model.predict(x); });
  }
  for (const Tensor& result : results) EXPECT_TRUE(is_close(result, model(x)));
}

}  // namespace
}  // namespace weft::test
