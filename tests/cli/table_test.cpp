// Tables as people have them: with text, gaps and columns of any size.
#include <fmt/core.h>

#include <cmath>

#include "cli/command.h"
#include "weft/layers.h"
#include "weft/ops.h"

namespace weft::test {
namespace {

class Tables : public Command {
 protected:
  /// Sorted by the label, which follows from the mass and the colour together.
  Tables() {
    std::string text = "Id,name,mass (g),colour,seen,kind\n";
    for (int i = 0; i < 120; ++i) {
      const int kind = i / 40;
      const std::string mass = i % 17 == 3 && kind == 2 ? "NA" : std::to_string((kind == 0 ? 3000 : 5000) + i % 7 * 50);
      text += fmt::format("{},\"Bird, no. {}\",{},{},2020-01-{:02},{}\n", i + 1, i, mass,
                          kind == 2 ? "red" : (i % 2 == 0 ? "blue" : "green"), i % 5 + 1, "abc"[kind]);
    }
    dir.write("birds.csv", text);
  }

  void save_linear(const std::string& name, std::int64_t width, bool with_weights) const {
    const Sequential model{layers::input({.shape = {width}, .name = "x"}), layers::dense({.units = 1, .name = "out"})};
    model.compile({.optimizer = "sgd", .loss = {"mse"}});
    io::ModelArtifacts artifacts = model.to_artifacts({.include_optimizer = true});
    if (!with_weights) artifacts.weights.clear();
    io::save(artifacts, dir / name);
  }

  Tensor output_of(const std::string& arguments) const {
    const Outcome outcome = weft("run --out-dir o " + arguments);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return tensor_in("o/0.npy");
  }
};

TEST_F(Tables, AModelIsMadeForTheTableAndCarriesItsEncoding) {
  ASSERT_TRUE(prints("train --csv birds.csv --label kind --epochs 30 --save t",
                     {"Columns: mass (g), colour\n", "3 categories, one-hot: blue, green, red", "missing, filled with",
                      "it numbers the rows", "free text", "it holds dates", "Validation accuracy: 1.0000 on 24"}));
  EXPECT_TRUE(contains(text_in("t/report.html"), {"Confusion matrix", "<th>mass (g)</th>"}));

  dir.write("new.csv", "key;COLOUR;mass (g)\n=1+1;Blue;3100\nb;red;\nc;pink;3050\nd;pink;5100\n");
  const Outcome outcome = weft("run t -i new.csv --predictions -");
  EXPECT_TRUE(contains(outcome.out, {"key,class,score\n'=1+1,a,0.9", "\nb,c,"}));
  EXPECT_TRUE(contains(outcome.err, {"'COLOUR' has 2 rows with a category", "'pink' on line 4", "1 in 'mass (g)'"}));
  const Tensors given = {tensor({3100.0F, NAN, 3050.0F, 5100.0F}, {4, 1}),
                         tensor(std::vector<std::string>{"blue", "red", "pink", "pink"}, {4, 1})};
  const Tensor expected = load_layers_model(dir / "t").predict(given)[0];
  EXPECT_TRUE(is_close(output_of("t -i new.csv"), expected));
  ASSERT_TRUE(prints("convert t web"));
  EXPECT_TRUE(is_close(output_of("web -i new.csv"), expected));
  EXPECT_TRUE(is_close(output_of("t/checkpoint -i colour=new.csv -i mass_g=new.csv"), expected));
  EXPECT_TRUE(prints("train t --csv birds.csv --label kind --validation-split 0.2 --save t", {"1.0000 on 24"}));
  EXPECT_TRUE(fails("train t --csv birds.csv --label kind --no-normalize", 2, {"were scaled"}));
}

TEST_F(Tables, OnlyTheTrainingRowsAreLearntFrom) {
  save_linear("bare", 3, false);
  dir.write("rows.csv",
            "size,shade,y\n10,dark,1\n1000,odd,1\n30,pale,2\n1000,odd,2\n-,Dark,3\n1000,odd,3\n20,dark,4\n");
  const Outcome outcome = weft("train bare --csv rows.csv --label y --validation-split 0.5 --save t");
  EXPECT_TRUE(contains(outcome.out, {"mean 20 ", "2 categories, one-hot: dark, pale; 1 other spelling merged"}));
  EXPECT_TRUE(contains(outcome.err, {"3 rows with a category", "'odd' on line 3"}));
  dir.write("new.csv", "size,shade\n30,pale\n?,odd\n");
  EXPECT_TRUE(has_values(output_of("t -i new.csv -o encoded"), {2, 3}, {std::sqrt(1.5), 0, 1, 0, 0, 0}));
}

TEST_F(Tables, AModelWithWeightsIsScaledOnlyOnRequest) {
  save_linear("m", 2, true);
  dir.write("rows.csv", "a,b,y\n100,0,1\n300,1,2\n");
  const std::string train = "train m --csv rows.csv --label y --lr 1e-20 --save t";
  const Outcome outcome = weft(train);
  EXPECT_TRUE(contains(outcome.err, {"far from unit size: a (", "--normalize"}));
  const LayersModel model = load_layers_model(dir / "m");
  EXPECT_TRUE(is_close(output_of("t -i rows.csv"), model.predict(tensor({100.0F, 0.0F, 300.0F, 1.0F}, {2, 2}))));
  ASSERT_TRUE(prints(train + " --normalize", {"mean 200 and deviation 100"}));
  dir.write("x.json", "[[100, 0], [300, 1]]");
  for (const std::string input : {"rows.csv", "x=x.json"}) {
    EXPECT_TRUE(is_close(output_of("t -i " + input), model.predict(tensor({-1.0F, -1.0F, 1.0F, 1.0F}, {2, 2}))));
  }
}

TEST_F(Tables, CategoriesAreNumberedForAModelWithOneValueForEachColumn) {
  save_linear("m", 2, true);
  dir.write("rows.csv", "shade,size,y\npale,1,1\ndark,,2\npale,3,2\n");
  ASSERT_TRUE(prints("train m --csv rows.csv --label y --save t", {"2 categories, numbered", "filled with 2"}));
  EXPECT_TRUE(has_values(output_of("t -i rows.csv -o filled"), {3, 2}, {1, 1, 0, 2, 1, 3}));
  save_linear("wide", 5, true);
  EXPECT_TRUE(fails("train wide --csv rows.csv --label y", 1, {"give 2 values, or 3 if they are one-hot", "[?,5]"}));
}

TEST_F(Tables, NumbersArePredictedInTheirOwnUnit) {
  std::string text = "rooms,area,price\n", swapped = "area,rooms,price\n";
  for (int i = 0; i < 100; ++i) {
    const int rooms = i % 4, area = 50 + i * 7 % 90, price = 100'000 + 2000 * area + 9000 * rooms;
    text += fmt::format("{},{},{}\n", rooms, area, price);
    swapped += fmt::format("{},{},{}\n", area, rooms, price);
  }
  dir.write("houses.csv", text);
  dir.write("swapped.csv", swapped);
  ASSERT_TRUE(prints("train --csv houses.csv --label price --save t", {"Predicting the numbers in price"}));
  ASSERT_TRUE(prints("train --csv swapped.csv --label price --save u"));
  dir.write("new.csv", "rooms,area\n2,100\n");
  EXPECT_NEAR(output_of("t -i new.csv").item(), 318'000, 8000);
  EXPECT_EQ(output_of("t -i new.csv").item(), output_of("u -i new.csv").item());
  EXPECT_TRUE(prints("run t -i new.csv --predictions -", {"row,price\n1,3"}));
  ASSERT_TRUE(prints("train --csv houses.csv --label price --label area --epochs 1 --save both"));
  EXPECT_TRUE(prints("run both -i new.csv --predictions -", {"row,price,area\n"}));
  EXPECT_TRUE(prints("train --csv houses.csv --label price --categorical rooms --epochs 1", {"one-hot: 0, 1, 2, 3"}));
}

TEST_F(Tables, EachInputTakesTheColumnOfItsName) {
  const SymbolicTensor word = input({.shape = {1}, .dtype = DType::String, .name = "word"});
  const SymbolicTensor count = input({.shape = {1}, .dtype = DType::Int64, .name = "count"});
  const SymbolicTensor rest = input({.shape = {2}, .name = "rest"});
  const Layer lookup("StringLookup", Json::parse(R"({"vocabulary": ["NA", "b"]})"));
  const SymbolicTensor all =
      layers::concatenate(-1, "all")({layers::rescaling(1)(lookup(word)), layers::rescaling(1)(count), rest});
  LayersModel({word, count, rest}, {layers::dense({.units = 1})(all)}).save(dir / "m");
  dir.write("rows.csv", "u,Count,v,word,y\n1,5,2,NA,0\n3,6,4,b,1\n");
  const std::vector<double> expected = {1, 5, 1, 2, 2, 6, 3, 4};
  EXPECT_TRUE(has_values(output_of("m -i rows.csv --ignore y -o all"), {2, 4}, expected));
  ASSERT_TRUE(prints("train m --csv rows.csv --label y --loss mse --save t"));
  EXPECT_TRUE(has_values(output_of("t -i rows.csv -o all"), {2, 4}, expected));
  ASSERT_TRUE(prints("train m --csv rows.csv --label y --loss mse --normalize --save t"));
  EXPECT_TRUE(has_values(output_of("t -i rows.csv -o all"), {2, 4}, {1, 5, -1, -1, 2, 6, 1, 1}));
  dir.write("half.csv", "u,count,v,word\n1,5.5,2,b\n");
  dir.write("few.csv", "u,v\n1,2\n");
  EXPECT_TRUE(fails("run t -i half.csv", 1, {"half.csv: line 2, column 'count': '5.5'", "int64"}));
  EXPECT_TRUE(fails("run m -i few.csv", 1, {"no column for these inputs: word, count"}));
}

TEST_F(Tables, LabelsMayBeMissingOrCountFromOne) {
  Sequential{layers::input({.shape = {1}}), layers::dense({.units = 3, .activation = Activation::Softmax})}.save(dir /
                                                                                                                 "m");
  const std::string train = "train m --loss sparse_categorical_crossentropy --label y --csv rows.csv";
  dir.write("rows.csv", "x,y\n1,1\n2,NA\n3,2.0\n4,3\n");
  const Outcome outcome = weft(train);
  EXPECT_TRUE(contains(outcome.out, {"Classes: 1, 2, 3"}));
  EXPECT_TRUE(contains(outcome.err, {"leaving out 1 row with no label in 'y', first on line 3"}));
  dir.write("rows.csv", "x,y\n1,1\n4,7\n");
  EXPECT_TRUE(fails(train, 1, {"line 3, column 'y': '7'", "0 to 2"}));
}

TEST_F(Tables, SaysWhatIsWrong) {
  dir.write("stray.csv", "x,y\n1.5,a\n2.5,b\noops,a\n3.5,b\n");
  dir.write("prose.csv", "x,y\nto be,a\nor not,b\nthat is,a\n");
  dir.write("same.csv", "x,y\n1,a\n2,a\n");
  EXPECT_TRUE(fails("train --csv stray.csv --label y", 1, {"stray.csv: line 4, column 'x': 'oops'", "--categorical"}));
  EXPECT_TRUE(fails("train --csv prose.csv --label y", 1, {"no column holds numbers or categories"}));
  EXPECT_TRUE(fails("train --csv same.csv --label y", 1, {"all rows have the label 'a'"}));
  EXPECT_TRUE(fails("train --csv same.csv --label y --feature y", 2, {"both a label and a feature"}));
  EXPECT_TRUE(fails("train --csv same.csv --label y --categorical z", 1, {"no column 'z'"}));
  EXPECT_TRUE(fails("train --csv same.csv", 2, {"--label"}));
  EXPECT_TRUE(fails("train --images photos", 2, {"MODEL is missing"}));
}

}  // namespace
}  // namespace weft::test
