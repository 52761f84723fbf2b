// Scores, class weights and predictions as CSV.
#include <cmath>

#include "cli/command.h"
#include "weft/image_io.h"
#include "weft/layers.h"
#include "weft/ops.h"

namespace weft::test {
namespace {

class Scores : public Command {
 protected:
  /// The model picks the larger of two values, which is right for all rows but one.
  Scores() {
    model.set_weights({eye(2), zeros({2})});
    model.compile({.optimizer = train::sgd({.learning_rate = 0.5F}), .loss = {"categorical_crossentropy"}});
    model.save(dir / "m");
    dir.write("rows.csv", "u,v,kind\n1,0,<a>\n1,0,<a>\n0,1,<a>\n0,1,b\n");
    io::save_tensor(x, dir / "x.npy");
    io::save_tensor(y, dir / "y.npy");
  }

  Json scores(const std::string& arguments) const {
    const Outcome outcome = weft("evaluate --json " + arguments);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return Json::parse(outcome.out);
  }

  const Sequential model{layers::input({.shape = {2}}), layers::dense({.units = 2, .activation = Activation::Softmax})};
  const Tensor x = tensor({1.0F, 0.0F, 1.0F, 0.0F, 0.0F, 1.0F, 0.0F, 1.0F}, {4, 2});
  const Tensor y = cast(one_hot(tensor({0, 0, 0, 1}), 2), DType::Float32);
};

TEST_F(Scores, EvaluateCountsEachPairOfClasses) {
  for (const std::string data : {"--csv rows.csv --label kind", "--x x.npy --y y.npy"}) {
    const Json result = scores("m --batch-size 3 " + data);
    EXPECT_EQ(result.get_int("examples"), 4);
    EXPECT_NEAR(result.get_number("loss"), std::log(1 + std::exp(-1)) + 0.25, 1e-6);
    EXPECT_EQ(result.get_number("accuracy"), 0.75);
    EXPECT_NEAR(result["classes"][0].get_number("recall"), 2.0 / 3, 1e-9);
    EXPECT_EQ(result["classes"][0].get_number("f1"), 0.8);
    EXPECT_EQ(result["classes"][1].get_number("precision"), 0.5);
  }
  ASSERT_TRUE(prints("evaluate m --csv rows.csv --label kind --report r.html", {"\n<a>                 2  1\n"}));
  EXPECT_TRUE(contains(text_in("r.html"), {"Confusion matrix", "<th>&#60;a&#62;</th>", "class=\"wrong\""}));
  EXPECT_FALSE(contains(text_in("r.html"), {"<a>"}));
  EXPECT_TRUE(fails("evaluate m --csv rows.csv --label kind --report rows.csv", 2, {"would replace"}));
  EXPECT_TRUE(fails("evaluate m --csv rows.csv", 2, {"--label"}));
}

TEST_F(Scores, ATrainedModelKnowsItsLabelAndItsClasses) {
  ASSERT_TRUE(prints("train m --csv rows.csv --label kind --lr 1e-9 --save t"));
  dir.write("some.csv", "kind,v,u\nb,1,0\nb,0,1\n");
  dir.write("other.csv", "kind,v,u\nb,1,0\nc,0,1\n");
  EXPECT_EQ(scores("t --csv some.csv")["classes"][1]["predicted"], Json::parse(R"({"<a>": 1, "b": 1})"));
  EXPECT_TRUE(fails("evaluate t --csv other.csv", 1, {"other.csv: line 3, column 'kind': 'c' is none of"}));
}

TEST_F(Scores, AModelWithoutALossIsScoredByItsOutput) {
  save_graph("pair", placeholder("x", "[1, 2]") + R"(, {"name": "y", "op": "Relu", "input": ["x"],
    "attr": {"_output_shapes": {"list": {"shape": [{"dim": [{"size": 1}, {"size": 2}]}]}}}})");
  EXPECT_EQ(scores("pair --csv rows.csv --label kind").get_number("accuracy"), 0.75);
  io::save_tensor(x * 2, dir / "twice.json");
  EXPECT_EQ(scores("pair --x x.npy --y twice.json").get_number("mae"), 0.5);
  save_graph("one", placeholder("x", "[-1, 1]") + R"(, {"name": "y", "op": "Relu", "input": ["x"]})");
  dir.write("amounts.csv", "x,y\n1,4\n2,2\n");
  EXPECT_EQ(scores("one --csv amounts.csv --label y").get_number("mae"), 1.5);
  EXPECT_TRUE(fails("evaluate one --csv amounts.csv --label y --loss mse", 2, {"layers models"}));
}

TEST_F(Scores, OneLogitStandsForTheSecondClassAboveZero) {
  const Sequential single{layers::input({.shape = {2}}), layers::dense({.units = 1})};
  single.set_weights({tensor({-0.2F, 0.2F}, {2, 1}), zeros({1})});
  single.save(dir / "single");
  EXPECT_EQ(scores("single --csv rows.csv --label kind --loss bce --from-logits")["classes"][1].get_number("recall"),
            1);
}

TEST_F(Scores, ASigmoidIsCutAtAHalfAndAMarginAtZero) {
  for (const bool is_margin : {false, true}) {
    const Sequential single{
        layers::input({.shape = {2}}),
        layers::dense({.units = 1, .activation = is_margin ? Activation::Linear : Activation::Sigmoid})};
    single.set_weights({tensor({-0.2F, 0.2F}, {2, 1}), zeros({1})});
    single.save(dir / "single");
    const Json result =
        scores(std::string("single --csv rows.csv --label kind --loss ") + (is_margin ? "hinge" : "bce --from-logits"));
    EXPECT_EQ(result.get_number("accuracy"), 0.75);
    EXPECT_EQ(result["classes"][1].get_number("recall"), 1);
  }
}

TEST_F(Scores, PrecisionAndRecallOfTwoClassesAreThoseOfTheSecond) {
  ASSERT_TRUE(
      prints("train --csv rows.csv --label kind --epochs 60 --class-weight balanced --metric precision --metric recall "
             "--save t"));
  const Json result = scores("t --csv rows.csv");
  EXPECT_EQ(result.get_number("precision"), 0.5);
  EXPECT_EQ(result.get_number("recall"), 1);
  // The label is no name for a row.
  dir.write("first.csv", "kind,u,v\nb,1,0\n");
  EXPECT_TRUE(prints("run t -i first.csv --predictions -", {"row,class,score\n1,<a>,"}));
  dir.write("padded.csv", std::string("u,v,kind\n1,0,b") + '\0' + "\n");
  EXPECT_TRUE(fails("evaluate t --csv padded.csv", 1, {"line 2, column 'kind': 'b\\x00' is none of"}));
}

TEST_F(Scores, ClassWeightsAreThoseOfFit) {
  model.fit(x, y, {.class_weight = {{{0, 2.0F / 3}, {1, 2.0F}}}});
  for (const std::string options :
       {"--csv rows.csv --label kind --class-weight balanced", "--x x.npy --y y.npy --class-weight balanced",
        "--csv rows.csv --label kind --class-weight b=2 --class-weight '<a>=0.6666667'"}) {
    ASSERT_TRUE(prints("train m --save t " + options, {"Class weights: ", " 0.667, "}));
    EXPECT_TRUE(is_close(load_layers_model(dir / "t").weights()[0], model.weights()[0])) << options;
  }
  EXPECT_TRUE(fails("train m --x x.npy --y y.npy --class-weight cat=2", 2, {"the classes are 0, 1"}));
  EXPECT_TRUE(fails("train m --x x.npy --y y.npy --class-weight 0=-1", 2, {"CLASS=WEIGHT"}));
  EXPECT_TRUE(fails("train m --x x.npy --y y.npy --class-weight balanced --loss mse", 2, {"tells classes apart"}));
}

TEST_F(Scores, RunListsThePicturesOfAFolder) {
  Sequential{layers::input({.shape = {1, 2, 1}}), layers::flatten("pixels")}.save(dir / "eye");
  io::save_image(tensor({255, 0}, {1, 2, 1}), dir / "photos/=cmd(),\"x\".png");
  io::save_image(tensor({0, 255}, {1, 2, 1}), dir / "photos/more/right.PNG");
  dir.write("photos/notes.txt", "no picture");
  dir.write("names.txt", "@left\nright\n");
  EXPECT_EQ(weft("run eye -i photos").out,
            "file,pixels_0,pixels_1\n\"'=cmd(),\"\"x\"\".png\",1,0\nmore/right.PNG,0,1\n");
  ASSERT_TRUE(prints("run eye -i photos --labels names.txt --top 2 --predictions p.csv"));
  EXPECT_TRUE(contains(text_in("p.csv"), {"file,class,score,class_2,score_2\n", "more/right.PNG,right,1,'@left,0\n"}));

  dir.write("photos/broken.jpg", "no picture");
  EXPECT_TRUE(fails("run eye -i photos --predictions q.csv", 1, {"broken.jpg", "1 of 3 pictures"}));
  EXPECT_TRUE(contains(text_in("q.csv"), {"more/right.PNG,0,1\n"}));
  EXPECT_TRUE(fails("run eye -i photos --out-dir o", 2, {"--predictions"}));
  EXPECT_TRUE(fails("run eye -i eye", 1, {"no JPEG"}));
  EXPECT_TRUE(fails("run m -i rows.csv --predictions rows.csv", 2, {"would replace"}));
}

}  // namespace
}  // namespace weft::test
