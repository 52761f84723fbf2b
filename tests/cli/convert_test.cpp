#include "cli/command.h"
#include "weft/layers.h"
#include "weft/ops.h"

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
  EXPECT_TRUE(fails("convert m m.keras --quantize uint8", 2, {"not for Keras's files"}));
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

TEST_F(ConvertCommand, NamesGraphOpsThatTfjsLacks) {
  save_graph("g", placeholder("x", "[-1, 20]") + R"(, {"name": "y", "op": "Erfc", "input": ["x"]})");
  EXPECT_TRUE(fails("convert g web", 0, {"warning: TF.js lacks", "written anew", ": Erfc\n"}));
  EXPECT_EQ(text_in("web/model.json").find("Erfc"), std::string::npos);
  ASSERT_TRUE(prints("run web -i x.npy --out-dir o"));
  EXPECT_TRUE(is_close(tensor_in("o/0.npy"), 1 - erf(x)));
  EXPECT_TRUE(fails("convert g g", 2, {"would replace"}));
  EXPECT_TRUE(prints("convert g web --weft-only"));

  save_graph("h", placeholder("x", "[2]") + R"(, {"name": "y", "op": "AsString", "input": ["x"]})");
  EXPECT_TRUE(fails("convert h kept", 0, {"tf.registerOp", ": AsString\n"}));
  EXPECT_TRUE(exists("kept/model.json"));
}

TEST_F(ConvertCommand, WritesAGraphModelOfALayerThatTfjsLacks) {
  const SymbolicTensor tokens = input({.shape = {-1, 5}, .name = "tokens"});
  const Layer attention = layers::multi_head_attention({.num_heads = 2, .key_dim = 3, .name = "looker"});
  const LayersModel looker({tokens}, {attention(SymbolicTensors{tokens, tokens})});
  looker.save(dir / "a");
  EXPECT_TRUE(prints("convert a web", {"layer looker", "tf.loadGraphModel", "tokens (float32 [?,?,5])"}));
  const Tensor given = reshape(x, {2, 4, 5});
  io::save_tensor(given, dir / "tokens.npy");
  ASSERT_TRUE(prints("run web -i tokens.npy --output looker --out-dir o"));
  EXPECT_TRUE(is_close(tensor_in("o/0.npy"), looker.predict(given)));
  EXPECT_TRUE(prints("convert m graph --graph", {"tf.loadGraphModel"}));
  ASSERT_TRUE(prints("convert a kept --weft-only"));
  EXPECT_TRUE(prints("inspect kept", {"MultiHeadAttention"}));
}

TEST_F(ConvertCommand, LeavesTheSmallConstantsOfAGraphExact) {
  const Json statistics = Json::parse(R"({"mean": [2007.5, 0.3, 50000], "variance": [0.25, 0.01, 1e8]})");
  const Sequential scaler{layers::input({.shape = {3}}), Layer("Normalization", statistics)};
  scaler.save(dir / "scaler");
  ASSERT_TRUE(prints("convert scaler web --graph --quantize uint8"));
  const Tensor row = tensor({2008.0F, 0.5F, 60000.0F}, {1, 3});
  io::save_tensor(row, dir / "row.npy");
  ASSERT_TRUE(prints("run web -i row.npy --out-dir o"));
  EXPECT_TRUE(is_close(tensor_in("o/0.npy"), scaler.predict(row), 1e-3));
}

TEST_F(ConvertCommand, FixesSizesThatCannotStayFree) {
  Sequential{layers::input({.shape = {-1, -1, 1}, .name = "x"}),
             Layer("CenterCrop", Json::object({{"height", 4}, {"width", 4}, {"exact_window", true}}))}
      .save(dir / "crop");
  EXPECT_TRUE(fails("convert crop web", 1, {"free sizes", "--shape"}));
  EXPECT_FALSE(exists("web"));
  EXPECT_TRUE(prints("convert crop web --shape x=1,8,6,1", {"x (float32 [?,8,6,1])"}));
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
