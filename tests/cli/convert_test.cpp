#include "cli/command.h"
#include "weft/layers.h"

namespace weft::test {
namespace {

class ConvertCommand : public Command {
 protected:
  ConvertCommand() {
    model.save(dir / "m");
    io::save_tensor(x, dir / "x.npy");
  }

  const Sequential model{layers::input({.shape = {20}}), layers::dense({.units = 10, .name = "head"})};
  const Tensor x = random_tensor({2, 20}, 1);
};

TEST_F(ConvertCommand, QuantizesALayersModel) {
  for (const auto& [type, bytes] : {std::pair("none", "840 B"), {"float16", "420 B"}, {"uint8", "210 B"}}) {
    ASSERT_TRUE(prints(std::string("convert m small --quantize ") + type, {bytes}));
    ASSERT_TRUE(prints("run small -i x.npy --out-dir o"));
    EXPECT_TRUE(is_close(tensor_in("o/0.npy"), model.predict(x), 0.02));
  }
  EXPECT_TRUE(prints("inspect small", {"layers model, 210 parameters", "head", "Unsupported: none"}));
  EXPECT_TRUE(fails("convert m small --quantize int3", 2, {"float16"}));
  EXPECT_TRUE(fails("convert m m.keras", 2, {"does not write Keras files"}));
}

TEST_F(ConvertCommand, SaysHowFarBlocksOfFewBitsMoveTheOutputs) {
  Sequential{layers::input({.shape = {20}}), layers::dense({.units = 64}), layers::dense({.units = 64, .name = "head"})}
      .save(dir / "wide");
  EXPECT_TRUE(prints("convert wide eight --quantize int8 --weft-only", {"On random inputs", "head: by 0."}));
  EXPECT_TRUE(
      prints("convert wide four --quantize int4 --weft-only -i x.npy", {"On the given inputs", "% of its length"}));
  EXPECT_TRUE(fails("convert wide four --quantize int4", 0, {"warning: TF.js does not read int4"}));
  ASSERT_TRUE(prints("run wide -i x.npy --out-dir a"));
  ASSERT_TRUE(prints("run eight -i x.npy --out-dir b"));
  EXPECT_TRUE(is_close(tensor_in("b/0.npy"), tensor_in("a/0.npy"), 0.03));
  EXPECT_FALSE(is_close(tensor_in("b/0.npy"), tensor_in("a/0.npy"), 1e-5));
}

TEST_F(ConvertCommand, KeepsAGraphModel) {
  save_graph("g", placeholder("x", "[-1, 20]") + R"(, {"name": "y", "op": "Identity", "input": ["x"]})");
  ASSERT_TRUE(prints("convert g copy/g.json"));
  ASSERT_TRUE(prints("run copy/g.json -i x.npy --out-dir o"));
  EXPECT_TRUE(is_close(tensor_in("o/0.npy"), x, 0));
}

TEST_F(ConvertCommand, WarnsOfGraphOpsThatTfjsLacks) {
  save_graph("g", placeholder("x", "[2]") + R"(, {"name": "y", "op": "Erfc", "input": ["x"]})");
  EXPECT_TRUE(fails("convert g web", 0, {"warning: TF.js lacks", ": Erfc\n"}));
  EXPECT_TRUE(exists("web/model.json"));
  EXPECT_TRUE(prints("convert g web --weft-only"));
}

TEST_F(ConvertCommand, NamesALayerThatTfjsLacks) {
  const SymbolicTensor tokens = input({.shape = {4, 6}});
  const Layer attention = layers::multi_head_attention({.num_heads = 2, .key_dim = 3, .name = "looker"});
  LayersModel({tokens}, {attention(SymbolicTensors{tokens, tokens})}).save(dir / "a");
  EXPECT_TRUE(fails("convert a web", 1, {"looker", "TF.js"}));
  EXPECT_FALSE(exists("web"));
  EXPECT_TRUE(prints("convert a web --weft-only"));
}

TEST_F(ConvertCommand, InspectListsLayersThatWeftLacks) {
  io::ModelArtifacts artifacts = model.to_artifacts();
  std::string text = artifacts.topology.dump();
  artifacts.topology = Json::parse(text.replace(text.find("\"Dense\""), 7, "\"Sparkle\""));
  io::save(artifacts, dir / "odd");
  EXPECT_TRUE(prints("inspect odd", {"Unsupported: Sparkle"}));
  EXPECT_TRUE(fails("run odd -i x.npy", 1, {"odd: ", "Sparkle"}));
}

TEST_F(ConvertCommand, ModelsLiveInTheStore) {
  EXPECT_TRUE(prints("models list", {"No models"}));
  ASSERT_TRUE(prints("models copy m store://first"));
  ASSERT_TRUE(prints("models move store://first store://middle"));
  ASSERT_TRUE(prints("models move middle second"));
  EXPECT_TRUE(prints("models list", {"store://second"}));
  EXPECT_EQ(Json::parse(weft("models list --json").out).size(), 1);
  EXPECT_TRUE(prints("run store://second -i x.npy", {"[2,10]"}));
  ASSERT_TRUE(prints("models remove second"));
  EXPECT_TRUE(fails("models remove store://second", 1, {"no model of this name"}));
  EXPECT_TRUE(fails("models remove m", 1, {"no model of this name"}));
  EXPECT_TRUE(exists("m/model.json"));
  EXPECT_TRUE(fails("models", 2, {"weft models --help"}));
}

}  // namespace
}  // namespace weft::test
