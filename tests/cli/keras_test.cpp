// The way back to Keras. weft's reader stands in for Keras here.
#include <fmt/format.h>

#include "cli/command.h"
#include "layers/format/files.h"
#include "weft/layers.h"

namespace weft::test {
namespace {

class KerasOutput : public Command {
 protected:
  KerasOutput() {
    dir.write("bare.json", R"({"weightsManifest": [], "modelTopology": {"keras_version": "3.15.0", "model_config": {
      "module": "keras", "class_name": "Sequential", "config": {"name": "net", "layers": [
        {"class_name": "InputLayer", "config": {"name": "x", "batch_shape": [null, 3]}},
        {"class_name": "Dense", "config": {"name": "first", "units": 4, "activation": "tanh"}},
        {"class_name": "BatchNormalization", "config": {"name": "norm"}},
        {"class_name": "Dense", "config": {"name": "last", "units": 1, "lora_rank": 2}}]},
      "compile_config": {"loss": "mse", "optimizer": {"class_name": "Adam", "config": {"learning_rate": 0.05}}}}}})");
    io::save_tensor(x, dir / "x.npy");
    io::save_tensor(random_tensor({8, 1}, 2), dir / "y.npy");
  }

  Tensor prediction_of(const std::string& file) const { return load_layers_model(dir / file).predict(x); }

  const Tensor x = random_tensor({8, 3}, 1);
  const std::string train = " --x x.npy --y y.npy --epochs 3 --no-shuffle --quiet --save ";
};

TEST_F(KerasOutput, HoldsWhatWasTrainedAlsoAfterWeftsOwnFormat) {
  ASSERT_TRUE(prints("convert bare.json start.keras --initialize"));
  ASSERT_TRUE(prints("train --init-lora start.keras" + train + "own"));
  ASSERT_TRUE(prints("train --init-lora start.keras --seed 1" + train + "out/direct.keras"));
  ASSERT_TRUE(prints("convert own later.keras", {"Saved later.keras"}));
  EXPECT_FALSE(is_close(prediction_of("own"), prediction_of("start.keras"), 1e-3));
  EXPECT_TRUE(is_close(prediction_of("later.keras"), prediction_of("own")));
  EXPECT_FALSE(is_close(prediction_of("out/direct.keras"), prediction_of("start.keras"), 1e-3));
  EXPECT_TRUE(exists("out/direct.report.html"));

  ASSERT_TRUE(prints("convert own own.weights.h5"));
  const LayersModel model = load_layers_model(dir / "start.keras");
  model.load_weights(dir / "own.weights.h5");
  EXPECT_TRUE(is_close(model.predict(x), prediction_of("own")));
}

TEST_F(KerasOutput, HasKerasNamesAndTheOptimizersState) {
  ASSERT_TRUE(prints("convert bare.json start.keras --initialize"));
  ASSERT_TRUE(prints("train --init-lora start.keras" + train + "trained.keras"));
  std::vector<std::string> names;
  for (const io::Weight& weight : load_layers_artifacts(dir / "trained.keras").weights) names.push_back(weight.name);
  for (const char* name : {"layers/dense/vars/0", "layers/dense_1/vars/1", "layers/batch_normalization/vars/3"})
    EXPECT_EQ(std::count(names.begin(), names.end(), name), 1) << name;
  EXPECT_EQ(load_layers_model(dir / "trained.keras").compile_options().optimizer.iterations(), 3);
  ASSERT_TRUE(prints("convert trained.keras plain.keras --no-optimizer"));
  EXPECT_FALSE(load_layers_model(dir / "plain.keras").compile_options().optimizer.defined());
}

TEST_F(KerasOutput, HasTheStateOfAnOptimizerWhoseLossIsScaled) {
  const std::string adam = R"({"class_name": "Adam", "config": {"learning_rate": 0.05}})";
  const std::string wrapper =
      R"({"class_name": "LossScaleOptimizer", "config": {"initial_scale": 8, "inner_optimizer": )" + adam + "}}";
  for (const auto& [policy, optimizer, scale] :
       {std::tuple("float32", wrapper, 8.0F), std::tuple("mixed_float16", adam, 32768.0F)}) {
    SCOPED_TRACE(policy);
    dir.write("scaled.json", R"({"weightsManifest": [], "modelTopology": {"keras_version": "3.15.0", "model_config": {
      "module": "keras", "class_name": "Sequential", "config": {"name": "net", "dtype": ")" +
                                 std::string(policy) + R"(", "layers": [
        {"class_name": "InputLayer", "config": {"name": "x", "batch_shape": [null, 3]}},
        {"class_name": "Dense", "config": {"name": "last", "units": 1}}]},
      "compile_config": {"loss": "mse", "optimizer": )" +
                                 optimizer + "}}}}");
    const std::string start = std::string(policy) + ".keras", trained = "trained_" + start;
    ASSERT_TRUE(prints("convert scaled.json " + start + " --initialize"));
    ASSERT_TRUE(prints(fmt::format("train {}{}{}", start, train, trained)));
    EXPECT_EQ(load_layers_model(dir / trained).compile_options().optimizer.iterations(), 3);
    const std::vector<io::Weight> weights = load_layers_artifacts(dir / trained).weights;
    const auto stored = std::find_if(weights.begin(), weights.end(),
                                     [](const io::Weight& weight) { return weight.name == "optimizer/vars/3"; });
    ASSERT_NE(stored, weights.end());
    EXPECT_TRUE(is_close(stored->value, Tensor(scale), 0));
  }
}

TEST_F(KerasOutput, UpgradesKeras2) {
  const auto write = [&](const std::string& activation) {
    dir.write("old.json", R"({"weightsManifest": [], "modelTopology": {"keras_version": "2.15.0", "class_name": "Model",
      "config": {"name": "net", "input_layers": [["x", 0, 0]], "output_layers": [["y", 0, 0]], "layers": [
        {"class_name": "InputLayer", "name": "x", "config": {"name": "x", "batch_input_shape": [null, 3]}},
        {"class_name": "Dense", "name": "y", "inbound_nodes": [[["x", 0, 0, {}]]],
         "config": {"name": "y", "units": 2, "activation": ")" +
                              activation + R"("}}]}}})");
  };
  write("tanh");
  ASSERT_TRUE(prints("convert old.json own --initialize --weft-only"));
  ASSERT_TRUE(prints("convert own new.keras"));
  EXPECT_TRUE(contains(text_in("new.keras"), {"\"batch_shape\"", "__keras_tensor__", "keras.layers"}));
  EXPECT_TRUE(is_close(prediction_of("new.keras"), prediction_of("own")));
  write("hard_sigmoid");
  EXPECT_TRUE(fails("convert old.json other.keras --initialize", 1, {"y: hard_sigmoid", ".weights.h5"}));
}

TEST_F(KerasOutput, RefusesBeforeItTrains) {
  Sequential{layers::input({.shape = {3}}), layers::dense({.units = 1})}.save(dir / "own");
  EXPECT_TRUE(fails("train own --loss mse" + train + "m.keras", 1, {"m.keras", "came from Keras"}));
  EXPECT_FALSE(exists("m.checkpoint"));
  EXPECT_TRUE(fails("convert own m.h5", 1, {"*.keras and *.weights.h5"}));
  EXPECT_TRUE(prints("convert own m.weights.h5"));
}

}  // namespace
}  // namespace weft::test
