// What `weft train` says of the state that a model comes with.
#include "cli/command.h"
#include "weft/ops.h"

namespace weft::test {
namespace {

class StartingPoint : public Command {
 protected:
  StartingPoint() { dir.write("rows.csv", "u,v,y\n1,0,3\n0,1,-1\n1,1,2\n"); }

  /// A Dense layer as Keras saves it, with these options and variables of the optimizer.
  void save_dense(const std::string& options, const Tensors& state) const {
    io::ModelArtifacts artifacts{.format = "layers-model"};
    artifacts.topology = Json::parse(R"({"keras_version": "3.4.1",
        "training_config": {"loss": "mse", "optimizer_config": {"class_name": "Adagrad", "config": {"learning_rate": 0.5}}},
        "model_config": {"class_name": "Sequential", "config": {"name": "s", "layers": [
          {"class_name": "InputLayer", "config": {"name": "x", "batch_shape": [null, 2]}},
          {"class_name": "Dense", "config": {"name": "d", "units": 1, "use_bias": false)" +
                                     options + "}}]}}}");
    artifacts.weights = {{"d/kernel", ones({2, 1})}};
    for (std::size_t i = 0; i < state.size(); ++i)
      artifacts.weights.push_back({"optimizer/vars/" + std::to_string(i), state[i], "optimizer"});
    io::save(artifacts, dir / "m");
  }

  double loss_of(const std::string& model) const {
    return Json::parse(weft("evaluate --json --csv rows.csv --label y " + model).out).get_number("loss");
  }

  const std::string train = "train m --csv rows.csv --label y ";
};

TEST_F(StartingPoint, SaysWhetherTheOptimizerGoesOn) {
  save_dense("", {7.0F, 0.5F, ones({2, 1})});
  EXPECT_TRUE(prints(train, {"goes on from its saved state, after 7 steps"}));
  save_dense("", {0.0F, 0.5F});
  EXPECT_TRUE(prints(train));
  save_dense("", {7.0F, 0.5F, ones({2, 2}), ones({2, 1})});
  EXPECT_TRUE(fails(train + "--quiet", 0, {"starts afresh", "does not fit the trainable weights"}));
  EXPECT_TRUE(prints(train + "--optimizer sgd"));
  EXPECT_TRUE(fails(train + "--init-lora", 2, {"no trainable LoRA update"}));
}

TEST_F(StartingPoint, LoraLearnsOnceItIsInitialized) {
  save_dense(R"(, "lora_rank": 2)", {});
  EXPECT_TRUE(fails(train + "--epochs 30 --save idle", 0, {"1 LoRA update", "--init-lora"}));
  EXPECT_EQ(loss_of("idle"), loss_of("m"));
  ASSERT_TRUE(prints(train + "--epochs 30 --init-lora --save learnt"));
  EXPECT_LT(loss_of("learnt"), loss_of("m") / 100);
  EXPECT_TRUE(prints("train learnt --csv rows.csv --label y"));
}

TEST_F(StartingPoint, WarnsOfOtherClasses) {
  dir.write("old.csv", "u,kind\n1,a\n2,b\n1.5,a\n2.5,b\n");
  dir.write("new.csv", "u,kind\n1,c\n2,b\n1.5,c\n2.5,b\n");
  ASSERT_TRUE(prints("train --csv old.csv --label kind --epochs 1 --save m"));
  EXPECT_TRUE(fails("train m --csv new.csv --label kind", 0, {"the classes a, b", "now stand for b, c"}));
}

}  // namespace
}  // namespace weft::test
