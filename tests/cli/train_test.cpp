#include <signal.h>

#include <cmath>
#include <thread>

#include "cli/command.h"
#include "weft/image_io.h"
#include "weft/layers.h"
#include "weft/ops.h"

namespace weft::test {
namespace {

class TrainCommand : public Command {
 protected:
  TrainCommand() {
    set_seed(1);
    classifier({2}).save(dir / "bare");
    model.compile({.optimizer = train::adam({.learning_rate = 0.1F}),
                   .loss = {"categorical_crossentropy"},
                   .metrics = {"accuracy"}});
    model.save(dir / "m");
    io::save_tensor(x, dir / "x.npy");
    io::save_tensor(y, dir / "y.npy");
  }

  static Sequential classifier(const Shape& shape) {
    return {layers::input({.shape = shape}), layers::flatten(),
            layers::dense({.units = 2, .activation = Activation::Softmax, .name = "<b>head"})};
  }

  Tensor kernel_in(const std::string& folder) const { return io::load(dir / folder).weights.at(0).value; }

  /// Rows of the two features and the name of the larger.
  std::string table(const std::string& separator, const std::string& line_end) const {
    std::string text = "u" + separator + "v" + separator + "larger" + line_end;
    for (std::int64_t i = 0; i < x.size(); i += 2) {
      const float u = x.data()[i];
      const float v = x.data()[i + 1];
      text += std::to_string(u) + separator + std::to_string(v) + separator + (u > v ? "first" : "second") + line_end;
    }
    return text;
  }

  const Sequential model = classifier({2});
  const Tensor x = random_tensor({40, 2}, 1);
  const Tensor y = cast(one_hot(arg_max(x, 1), 2), DType::Float32);
};

TEST_F(TrainCommand, GivesTheWeightsOfFitAndAReport) {
  ASSERT_TRUE(
      prints("train m --x x.npy --y y.npy --epochs 3 --batch-size 8 --no-shuffle --validation-split 0.2 --save t",
             {"3/3", "val_accuracy", "Saved the model to t"}));
  model.fit(x, y, {.epochs = 3, .batch_size = 8, .shuffle = false, .validation_split = 0.2});
  EXPECT_TRUE(is_close(kernel_in("t"), model.weights()[0]));

  const std::string report = text_in("t/report.html");
  EXPECT_TRUE(contains(report, {"<svg", "<b>accuracy</b>", "class=\"validation\"", "<td>3</td>", "&#60;b&#62;head"}));
  for (const char* outside : {"<script", "src=", "href=", "url(", "<b>head"}) EXPECT_FALSE(contains(report, {outside}));
}

TEST_F(TrainCommand, FlagsOverrideTheConfigAndClassNumbersBecomeOneHot) {
  io::save_tensor(arg_max(y, 1), dir / "classes.json");
  ASSERT_TRUE(
      prints("train m --x x.npy --y classes.json --batch-size 40 --optimizer sgd --learning-rate 0.5 --metric mae "
             "--log log.csv --val-x x.npy --val-y y.npy -q --save t"));
  model.compile({.optimizer = train::sgd({.learning_rate = 0.5F}), .loss = {"categorical_crossentropy"}});
  model.train_on_batch(x, y);
  EXPECT_TRUE(is_close(kernel_in("t"), model.weights()[0]));
  EXPECT_TRUE(contains(text_in("log.csv"), {"epoch,loss,mae,val_loss,val_mae"}));
}

TEST_F(TrainCommand, LearnsClassesFromACsvFileHoweverItWasSaved) {
  dir.write("clean.csv", table(",", "\n"));
  dir.write("excel.csv", "\xEF\xBB\xBF" + table(";", "\r\n") + ";;\r\n");
  const std::string options = " --label larger --epochs 8 --batch-size 8 --validation-split 0.25";
  ASSERT_TRUE(prints("train m --csv clean.csv --save t" + options, {"val_loss"}));
  ASSERT_TRUE(prints("train m --csv excel.csv --save u" + options));
  EXPECT_TRUE(is_close(kernel_in("t"), kernel_in("u"), 0));
  EXPECT_TRUE(contains(text_in("t/report.html"), {"30 examples"}));
  dir.write("one.json", "[[-0.8, 0.9]]");
  EXPECT_TRUE(prints("run t -i one.json --top 1 --labels t/labels.txt", {"second (1)"}));
}

TEST_F(TrainCommand, MatchesColumnsAndClassesByName) {
  dir.write("both.csv", "u,v,larger\n1,0,first\n0,1,second\n");
  dir.write("same.csv", "u,v,larger\n0.2,0.9,second\n");
  dir.write("swapped.csv", "larger,V,u\nsecond,0.9,0.2\n");
  for (const std::string name : {"same", "swapped"}) {
    ASSERT_TRUE(
        prints("train m --csv both.csv --label larger --save t --val-csv " + name + ".csv --log " + name + ".log"));
    ASSERT_TRUE(prints("train t --label larger --csv " + name + ".csv --save " + name));
  }
  EXPECT_EQ(text_in("same.log"), text_in("swapped.log"));
  EXPECT_TRUE(is_close(kernel_in("same"), kernel_in("swapped"), 0));
  EXPECT_EQ(text_in("swapped/labels.txt"), "first\nsecond\n");
}

TEST_F(TrainCommand, LeavesOutColumnsThatAreNoInputs) {
  dir.write("plain.csv", "u,v,larger\n1,0,first\n0,1,second\n");
  dir.write("named.csv", "name,u,remark,v,larger\nA7,1,,0,first\nB2,0,checked,1,second\n");
  dir.write("numbered.csv", "Id,u,v,larger\n1,1,0,first\n2,0,1,second\n");
  ASSERT_TRUE(prints("train m --label larger --csv plain.csv --save plain"));
  EXPECT_TRUE(fails("train m --label larger --csv numbered.csv", 1, {"3 columns of numbers (Id, u, v)", "--ignore"}));
  for (const std::string data : {"named.csv", "numbered.csv --ignore id"}) {
    ASSERT_TRUE(prints("train m --label larger --save t --csv " + data, {"Columns: u, v", "Classes: first, second"}));
    EXPECT_TRUE(is_close(kernel_in("t"), kernel_in("plain"), 0)) << data;
  }
}

TEST_F(TrainCommand, TheSavedModelRunsOnACsvFileByName) {
  dir.write("rows.csv", table(",", "\n"));
  ASSERT_TRUE(prints("train m --csv rows.csv --label larger --epochs 8 --batch-size 8 --save t"));
  EXPECT_TRUE(prints("inspect t", {"Columns: u, v", "Classes: first, second"}));

  dir.write("new.CSV", "id;V;u\r\n7;0,9;-0,8\r\n");
  EXPECT_TRUE(prints("run t -i new.CSV --top 1", {"second (1)"}));
  ASSERT_TRUE(prints("run t -i new.CSV --out-dir out"));
  EXPECT_TRUE(is_close(tensor_in("out/0.npy"), load_layers_model(dir / "t").predict(tensor({-0.8F, 0.9F}, {1, 2}))));

  dir.write("other.csv", "u,w\n1,2\n");
  dir.write("gap.csv", "u,v\n1,NA\n");
  dir.write("bare.csv", "0.9,-0.8\n");
  EXPECT_TRUE(fails("run t -i other.csv", 1, {"lacks columns that the model learnt from: v"}));
  EXPECT_TRUE(fails("run t -i gap.csv", 1, {"line 2, column 'v'", "--missing-value"}));
  EXPECT_TRUE(fails("run t -i bare.csv", 1, {"--no-header"}));
  EXPECT_TRUE(prints("run t -i bare.csv --no-header --top 1", {"first (0)"}));
}

TEST_F(TrainCommand, OneScoreIsThatOfTheSecondClass) {
  Sequential{layers::input({.shape = {2}}), layers::dense({.units = 1, .activation = Activation::Sigmoid})}.save(dir /
                                                                                                                 "one");
  dir.write("rows.csv", table(",", "\n"));
  dir.write("new.csv", "u,v\n0,1\n");
  ASSERT_TRUE(prints("train one --csv rows.csv --label larger --loss binary_crossentropy --save t"));
  EXPECT_TRUE(prints("run t -i new.csv", {"second (1)"}));
}

TEST_F(TrainCommand, AFlagReplacesOnlyThePartOfAConfigThatIsUnknown) {
  io::ModelArtifacts artifacts = model.to_artifacts();
  artifacts.training_config.set("optimizer_config",
                                Json::object({{"class_name", "Sophia"}, {"config", Json::object()}}));
  io::save(artifacts, dir / "sophia");
  EXPECT_TRUE(fails("train sophia --x x.npy --y y.npy", 1, {"Sophia", "--optimizer"}));
  ASSERT_TRUE(prints("train sophia --x x.npy --y y.npy --optimizer nadam --save t", {"accuracy"}));
  // TF.js would refuse the whole model if it met this optimizer.
  EXPECT_TRUE(io::load(dir / "t").training_config.is_null());
  EXPECT_TRUE(prints("train t --x x.npy --y y.npy", {"accuracy", "will not be kept"}));
}

TEST_F(TrainCommand, FindsABadFolderBeforeTraining) {
  dir.write("notes", "");
  const Outcome outcome = weft("train m --x x.npy --y y.npy --save notes");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.out, "");
}

TEST_F(TrainCommand, LearnsClassesFromFoldersOfPictures) {
  classifier({2, 2, 1}).save(dir / "eyes");
  for (int i = 0; i < 6; ++i) {
    io::save_image(fill({5, 4, 3}, 10 * i), dir / ("photos/dark/" + std::to_string(i) + ".png"));
    io::save_image(fill({3, 6, 1}, 255 - 10 * i), dir / ("photos/light/" + std::to_string(i) + ".jpg"));
  }
  const std::string scale = " --scale 2/255 --offset -1";
  ASSERT_TRUE(
      prints("train eyes --images photos --loss categorical_crossentropy --lr 0.3 --epochs 6 --batch-size 4 "
             "--validation-split 0.25 --save t" +
                 scale,
             {"val_loss"}));
  EXPECT_TRUE(prints("run t -i photos/dark/0.png --top 1 --labels t/labels.txt" + scale, {"dark (0)"}));
  EXPECT_TRUE(prints("run t -i photos/light/0.jpg --top 1 --labels t/labels.txt" + scale, {"light (1)"}));
  ASSERT_TRUE(prints("run t -i photos/dark/3.png --out-dir given" + scale));
  ASSERT_TRUE(prints("run t -i photos/dark/3.png --out-dir remembered"));
  EXPECT_TRUE(is_close(tensor_in("remembered/0.npy"), tensor_in("given/0.npy"), 0));
}

TEST_F(TrainCommand, ResumesAfterCtrlCToTheWeightsOfAnUnbrokenRun) {
  dir.write("rows.csv", table(",", "\n"));
  for (const std::string data : {"--x x.npy --y y.npy", "--csv rows.csv --label larger"}) {
    for (const char* folder : {"cut", "whole"}) std::filesystem::remove_all(dir / folder);
    const std::string command = "train m -q --batch-size 3 " + data;
    const int process = start(command + " --epochs 1000000 --save cut --checkpoint-every 5");
    for (int waited = 0; waited < 6000 && !exists("cut/checkpoint/model.json"); ++waited) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    kill(process, SIGINT);
    const Outcome outcome = finish(process);
    ASSERT_EQ(outcome.status, 130) << outcome.err;
    EXPECT_TRUE(contains(outcome.err, {"cut/checkpoint", "--resume"}));
    EXPECT_FALSE(exists("cut/model.json"));

    const Json progress = io::load(dir / "cut/checkpoint").user_defined_metadata["weftProgress"];
    const std::string epochs = " --epochs " + std::to_string(progress.get_int("epoch") + 2);
    ASSERT_TRUE(prints(command + epochs + " --save cut --resume"));
    ASSERT_TRUE(prints(command + epochs + " --save whole"));
    EXPECT_TRUE(is_close(kernel_in("cut"), kernel_in("whole"), 0)) << data;
  }
}

TEST_F(TrainCommand, SaysWhatIsWrong) {
  save_graph("graph", placeholder("x", "[-1, 2]"));
  io::save_tensor(slice_axis(y, 0, 0, 7), dir / "few.npy");
  io::save_tensor(fill({40}, 2), dir / "twos.npy");
  io::save_tensor(fill({40, 2}, NAN), dir / "nan.npy");
  dir.write("three.csv", "u,v,kind\n1,2,a\n3,4,b\n5,6,c\n");
  dir.write("narrow.csv", "u,kind\n1,a\n3,b\n");
  const struct {
    std::string arguments;
    int status;
    std::vector<std::string> parts;
  } cases[] = {
      {"m", 2, {"the data is missing"}},
      {"m --x x.npy", 2, {"--y"}},
      {"m --x x.npy x.npy --y y.npy", 2, {"one file for each input", "got 2"}},
      {"bare --x x.npy --y y.npy", 2, {"no training config", "--loss"}},
      {"m --x x.npy --y y.npy --loss sadness", 2, {"sadness"}},
      {"m --x x.npy --y y.npy --epochs 0", 2, {"--epochs"}},
      {"m --x three.csv --y y.npy", 2, {"--csv"}},
      {"graph --x x.npy --y y.npy", 1, {"only layers models"}},
      {"m --x x.npy --y few.npy", 1, {"40", "7"}},
      {"m --x x.npy --y twos.npy", 1, {"twos.npy: the model's classes are 0 to 1, but a label is 2"}},
      {"m --x x.npy --y y.npy --resume", 1, {"t/checkpoint"}},
      {"m --csv three.csv --label kind", 1, {"three.csv has 3 classes (a, b, c)", "[?,2]"}},
      {"m --csv three.csv --label sort", 1, {"sort", "kind"}},
      {"m --csv narrow.csv --label kind", 1, {"narrow.csv", "(u)", "[?,2]"}},
      {"m --x nan.npy --y y.npy", 1, {"the loss is nan"}},
  };
  for (const auto& row : cases) EXPECT_TRUE(fails("train " + row.arguments + " --save t", row.status, row.parts));
  EXPECT_FALSE(exists("t/model.json"));
}

TEST_F(TrainCommand, BenchTimesAStep) {
  const Outcome outcome = weft("bench m --train --x x.npy --y y.npy --batch-size 16 --runs 5 --json --profile");
  const Json result = Json::parse(outcome.out);
  EXPECT_GT(result.get_number("median_ms"), 0);
  EXPECT_GT(result["kernels"].size(), 2);
  EXPECT_TRUE(fails("bench m --train --x x.npy --y y.npy --batch-size 64", 1, {"40 samples"}));
  EXPECT_TRUE(fails("bench m --train", 2, {"--x"}));
}

}  // namespace
}  // namespace weft::test
