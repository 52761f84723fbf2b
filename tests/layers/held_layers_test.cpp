// Custom layers that hold other layers.
#include "layers/helpers.h"
#include "weft/train.h"

namespace weft::test {
namespace {

class HeldLayers : public testing::Test {
 protected:
  ~HeldLayers() override { register_layer("Block", {}); }

  /// (10 (2 x + 1)) * 3 + 0.5, with the weights of `load`.
  static void register_block() {
    register_layer("Block", [](LayerSetup& setup) -> LayerFunction {
      const Parameter shift = setup.weight("shift", "zeros");
      const Layer chain =
          setup.hold("ffn", Sequential{layers::dense({.units = 1}), layers::dense({.units = 1, .use_bias = false})});
      const Layer last = setup.hold("last_dense", layers::dense({.units = 1, .use_bias = false}));
      return [=](LayerCall& call) { return Tensors{call.apply(last, call.apply(chain, call.inputs))[0] + shift({1})}; };
    });
  }

  static LayersModel load(const std::vector<std::string>& names) {
    return model_of(keras_chain("3.16.0", "[null, 1]", "{'class_name': 'Block', 'config': {'name': 'b'}}"),
                    {{names[0], "[0.5]"},
                     {names[1], "[[2.0]]"},
                     {names[2], "[1.0]"},
                     {names[3], "[[10.0]]"},
                     {names[4], "[[3.0]]"}});
  }
};

TEST_F(HeldLayers, TakeTheirWeightsFromEitherFileAndFromASave) {
  register_block();
  const LayersModel models[] = {
      load({"layers/block/vars/0", "layers/block/ffn/layers/dense/vars/0", "layers/block/ffn/layers/dense/vars/1",
            "layers/block/ffn/layers/dense_1/vars/0", "layers/block/last_dense/vars/0"}),
      load({"b/b/variable", "b/dense_2/kernel", "b/dense_2/bias", "b/dense_3/kernel", "b/b/dense_1/kernel"})};
  for (const LayersModel& model : models) {
    EXPECT_TRUE(are({model.predict(literal("[[1.0]]"))}, "[[90.5]]"));
    EXPECT_EQ(model.weights()[3].name(), "b/ffn/layers/dense_1/kernel");
    EXPECT_TRUE(are({load_layers_model(model.to_artifacts()).predict(literal("[[1.0]]"))}, "[[90.5]]"));
  }
  models[0].set_trainable(false);
  for (const Variable& weight : models[0].weights()) EXPECT_FALSE(weight.trainable()) << weight.name();
}

TEST_F(HeldLayers, HaveTheMasksLossesAndNumbersOfTheSameLayersInAModel) {
  const std::string embed = "Embedding 'input_dim': 3, 'output_dim': 2, 'mask_zero': true; ";
  const std::string dense =
      "'units': 2, 'activation': 'hard_sigmoid', 'activity_regularizer': "
      "{'class_name': 'L2', 'config': {'l2': 0.5}}";
  register_layer("Block", [&](LayerSetup& setup) -> LayerFunction {
    const Layer first = setup.hold("first", layer_of("Dense", dense));
    const Layer pool = setup.hold("pool", layer_of("GlobalAveragePooling1D"));
    return [=](LayerCall& call) { return call.apply(pool, call.apply(first, call.inputs)); };
  });
  const Tensor words = literal("[[1, 2, 0], [2, 0, 0]]");
  const std::string training = "'loss': 'mse', 'optimizer_config': 'sgd'";
  const LayersModel held = keras_model(3, embed + "Block", words, training);
  const LayersModel plain = keras_model(3, embed + "Dense " + dense + "; GlobalAveragePooling1D", words, training);
  for (int step = 0; step < 2; ++step)
    EXPECT_NEAR(held.train_on_batch(words, ones({2, 2}))["loss"], plain.train_on_batch(words, ones({2, 2}))["loss"],
                1e-6);
}

TEST_F(HeldLayers, AnUnknownClassSaysWhatWillWork) {
  for (const char* remedy : {"lacks: Block", "register_layer", "model.export"})
    EXPECT_TRUE(throws([] { load({"a", "b", "c", "d", "e"}); }, remedy));
}

}  // namespace
}  // namespace weft::test
