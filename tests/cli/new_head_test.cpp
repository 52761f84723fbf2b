// Transfer learning, and the choice of a SavedModel's signature.
#include "cli/command.h"
#include "io/atomic_file.h"
#include "model_loader/picture_features.h"
#include "onnx/model_builder.h"
#include "weft/image_io.h"
#include "weft/layers.h"
#include "weft/ops.h"
#include "weft/transfer.h"

namespace weft::test {
namespace {

class NewHead : public Command {
 protected:
  NewHead() {
    set_seed(2);
    for (int i = 0; i < 15; ++i) {
      const Tensor colour = cast(one_hot(Tensor(i % 3), 3), DType::Float32) * 200;
      io::save_image(abs(random_tensor({6, 6, 3}, i)) * 40 + colour,
                     dir / ("photos/" + names[i % 3] + "/" + std::to_string(i) + ".png"));
    }
  }

  /// The saved model knows its classes, and tells all the pictures apart.
  void expect_learnt(const std::string& model) const {
    EXPECT_TRUE(prints("run " + model + " -i photos", {"blue/2.png,blue,", "green/1.png,green,", "red/0.png,red,"}));
    EXPECT_TRUE(prints("evaluate " + model + " --images photos --json", {"\"accuracy\":1"}));
  }

  const std::vector<std::string> names = {"red", "green", "blue"};
  const Sequential classifier{layers::input({.shape = {4, 4, 3}}),
                              layers::conv2d({.filters = 6, .kernel_size = 2, .name = "conv"}),
                              layers::batch_normalization(),
                              layers::global_max_pooling2d({.name = "pool"}),
                              layers::dense({.units = 1, .name = "narrow"}),
                              layers::dense({.units = 7, .activation = Activation::Softmax, .name = "probabilities"})};
};

TEST_F(NewHead, ALayersModelKeepsItsBase) {
  classifier.save(dir / "m");
  EXPECT_TRUE(fails("train m --images photos --loss cce", 1, {"3 classes", "--new-head"}));
  ASSERT_TRUE(
      prints("train m --images photos --new-head --log log.csv --validation-split 0 --lr 1e-3 --epochs 3 --save t",
             {"6 features"}));
  // The scaling of the features is folded into the head, so the saved model goes on where training ended.
  ASSERT_TRUE(prints("train m --images photos --new-head --log log.csv --validation-split 0 --lr 1e-3 --epochs 4"));
  const std::string log = text_in("log.csv");
  EXPECT_NEAR(Json::parse(weft("evaluate t --images photos --json").out).get_number("loss"),
              std::stod(log.substr(log.rfind("\n3,") + 3)), 1e-5);

  ASSERT_TRUE(prints("train m --images photos --new-head --save t", {"Validation accuracy: 1.0000 on 3"}));
  expect_learnt("t");
  std::filesystem::remove_all(dir / "photos/green");
  ASSERT_TRUE(prints("train t --images photos --save more", {"Classes: blue, green, red"}));
  const std::vector<Variable> weights = load_layers_model(dir / "more").weights();
  ASSERT_EQ(weights.size(), 8);
  for (std::size_t i = 0; i < 6; ++i) EXPECT_TRUE(is_close(weights[i], classifier.weights()[i], 0));
  EXPECT_TRUE(fails("train m --images photos --new-head --save m", 2, {"would replace m"}));
  EXPECT_TRUE(fails("train m --images photos --new-head --base-output nose", 1, {"nose"}));
}

TEST_F(NewHead, FeaturesComeFromTheLastFeatureMap) {
  const Tensor x = random_tensor({2, 4, 4, 3}, 1);
  const Tensors inner = classifier.execute({{classifier.inputs()[0].name, x}}, {"pool", "conv"});
  const Sequential nested{layers::input({.shape = {4, 4, 3}}), classifier, layers::dropout(0.5F)};
  for (const LayersModel& model : {classifier, nested}) {
    EXPECT_TRUE(is_close(without_top(model).predict(x), inner[0]));
    EXPECT_TRUE(is_close(picture_features(model, x), inner[0]));
  }
  EXPECT_TRUE(is_close(without_top(classifier, "conv").predict(x), mean(inner[1], {1, 2})));
  EXPECT_TRUE(is_close(picture_features(classifier, x, "conv"), mean(inner[1], {1, 2})));
}

TEST_F(NewHead, AnyOtherModelBecomesAGraphModel) {
  OnnxGraph graph;
  graph.input("x", DType::Float32, "1 3 6 6").output("y").weight("filter", random_tensor({5, 3, 2, 2}, 1));
  graph.weight("kernel", random_tensor({5, 1}, 2))
      .node("Conv", "x filter", "map")
      .node("GlobalAveragePool", "map", "mean");
  io::write_bytes(dir / "m.onnx", graph.node("Flatten", "mean", "flat").node("MatMul", "flat kernel", "y").bytes());
  ASSERT_TRUE(prints("train m.onnx --images photos --scale 2/255 --offset -1 --save t", {"5 features"}));
  EXPECT_EQ(io::load(dir / "t").format, "graph-model");
  expect_learnt("t");
  ASSERT_TRUE(prints("train t --images photos --save again", {"5 features", "times 2/255, plus -1"}));
  expect_learnt("again");
  EXPECT_TRUE(fails("train m.onnx --images photos --save t --resume", 2, {"without checkpoints"}));
}

TEST_F(NewHead, SignedBytesStayShiftedInTheSavedModel) {
  OnnxGraph graph;
  graph.input("x", DType::Int8, "1 3 6 6").output("y").node("Cast", "x", "floats", "to=1");
  io::write_bytes(dir / "m.onnx", graph.node("GlobalAveragePool", "floats", "y").bytes());
  ASSERT_TRUE(prints("train m.onnx --images photos --save t", {"times 1, plus -128"}));
  expect_learnt("t");
}

TEST_F(NewHead, ASavedModelRunsTheSignatureThatIsNamed) {
  const auto node = [](const char* name, const char* op, const std::string& more = "") {
    return proto_field(1, proto_field(1, name) + proto_field(2, op) + more);
  };
  const auto entry = [](int field, const char* key, const std::string& value) {
    return proto_field(field, proto_field(1, key) + proto_field(2, value));
  };
  const auto signature = [&](const char* name, const char* output) {
    const std::string of_any_shape = proto_field(2, 1) + proto_field(3, proto_field(3, 1));
    return entry(
        5, name,
        entry(1, "x", proto_field(1, "x:0") + of_any_shape) + entry(2, "y", proto_field(1, output) + of_any_shape));
  };
  const std::string graph = node("x", "Placeholder") + node("minus", "Neg", proto_field(3, "x")) +
                            node("times", "Square", proto_field(3, "x"));
  dir.write(
      "saved/saved_model.pb",
      proto_field(1, 1) + proto_field(2, proto_field(1, proto_field(4, "serve")) + proto_field(2, graph) +
                                             signature("serving_default", "minus:0") + signature("square", "times:0")));
  dir.write("x.json", "[3]");
  EXPECT_TRUE(prints("run saved -i x.json", {"[-3]"}));
  EXPECT_TRUE(prints("run saved -i x.json --signature square", {"[9]"}));
  EXPECT_TRUE(prints("inspect saved", {"Signatures: serving_default, square"}));
  EXPECT_TRUE(fails("run saved -i x.json --signature cube", 1, {"no signature 'cube'", "square"}));
  classifier.save(dir / "m");
  EXPECT_TRUE(fails("run m -i x.json --signature square", 2, {"SavedModels"}));
}

}  // namespace
}  // namespace weft::test
