// What the command refuses, since it would lose something or give a made-up answer.
#include "cli/command.h"
#include "weft/image_io.h"
#include "weft/layers.h"
#include "weft/ops.h"

namespace weft::test {
namespace {

class NoLoss : public Command {
 protected:
  NoLoss() {
    model.compile({.optimizer = "sgd", .loss = {"categorical_crossentropy"}});
    model.save(dir / "m");
    io::save_tensor(x, dir / "x.json");
    dir.write("rows.csv", "u,v,kind\n1,0,a\n0,1,b\n");
  }

  Tensor output_of(const std::string& arguments) const {
    EXPECT_TRUE(prints("run -i x.json --out-dir o " + arguments));
    return tensor_in("o/0.npy");
  }

  const Sequential model{layers::input({.shape = {2}}), layers::dense({.units = 2, .activation = Activation::Softmax})};
  const Tensor x = random_tensor({3, 2}, 1);
  const std::string learn = "train --csv rows.csv --label kind ";
};

TEST_F(NoLoss, AModelWithoutWeightsDoesNotRun) {
  dir.write("bare.json", model.to_artifacts().topology.dump());
  EXPECT_TRUE(fails("run bare.json -i x.json --out-dir o", 1, {"bare.json", "no weights", "--weights"}));
  EXPECT_TRUE(fails("convert bare.json o", 1, {"no weights"}));
  EXPECT_FALSE(exists("o"));
  EXPECT_TRUE(prints("convert bare.json untrained --initialize"));
  EXPECT_TRUE(prints("inspect bare.json", {"Unsupported: a file without weights"}));
  EXPECT_TRUE(prints("inspect bare.json --weights m", {"Unsupported: none"}));
  EXPECT_TRUE(is_close(output_of("bare.json --weights m"), model.predict(x)));
  ASSERT_TRUE(prints("convert bare.json whole --weights m"));
  EXPECT_TRUE(is_close(output_of("whole"), model.predict(x)));
  EXPECT_TRUE(fails("run m --weights bare.json -i x.json", 1, {"bare.json"}));
  EXPECT_TRUE(prints(learn + "bare.json --loss categorical_crossentropy"));
  Sequential{layers::input({.shape = {2}}), layers::flatten()}.save(dir / "needs_none");
  EXPECT_TRUE(is_close(output_of("needs_none"), x));
}

TEST_F(NoLoss, ASaveBesideItsInputLeavesThatWhole) {
  std::filesystem::rename(dir / "m/model.json", dir / "m/base.json");
  for (const std::string& command : {std::string("convert m/base.json m --quantize uint8"),
                                     learn + "m/base.json --save m", learn + "m/base.json --save m/next.json"}) {
    ASSERT_TRUE(prints(command));
    EXPECT_TRUE(is_close(output_of("m/base.json"), model.predict(x), 1e-6)) << command;
  }
  for (const char* file : {"m/labels.txt", "m/next.labels.txt", "m/next.report.html", "m/next.checkpoint/model.json"}) {
    EXPECT_TRUE(exists(file)) << file;
  }
}

TEST_F(NoLoss, NoOutputReplacesAnInput) {
  io::save_tensor(x, dir / "o/0.npy");
  io::save_image(fill({2, 2, 1}, 9), dir / "p.png");
  model.save(dir / "other");
  dir.write("shared/labels.txt", "cat\ndog\n");
  const std::pair<std::string, std::string> cases[] = {
      {"convert m/model.json ./m --quantize uint8", "would replace m/model.json"},
      {"run m -i o/0.npy --out-dir o", "would replace o/0.npy"},
      {"run m -i p.png --image ./p.png", "would replace p.png"},
      {"bench m -i x.json --trace x.json", "would replace x.json"},
      {learn + "m --log rows.csv", "would replace rows.csv"},
      {learn + "m --report m/model.json", "would replace m"},
      {learn + "m --checkpoint m --restart", "would replace m"},
      {learn + "m --checkpoint other --restart", "not a checkpoint"},
      {learn + "m --save shared", "classes of another model"},
      {"train m --x x.json --y x.json --save x.json", "would replace x.json"},
  };
  for (const auto& [arguments, part] : cases) EXPECT_TRUE(fails(arguments, 2, {part}));
  EXPECT_TRUE(is_close(output_of("m"), model.predict(x), 1e-6));
  EXPECT_TRUE(prints(learn + "m --save m"));
}

TEST_F(NoLoss, AnUnfinishedCheckpointIsReplacedOnlyOnRequest) {
  for (const std::string place : {"--save t", "--checkpoint store://c"}) {
    const std::string command = learn + "m " + place;
    const std::string checkpoint = dir / (place == "--save t" ? "t/checkpoint" : "store/c");
    model.fit(x, x, {.callbacks = {train::checkpoint({.folder = checkpoint})}});
    const std::string before = io::read_bytes(checkpoint + "/model.json");
    EXPECT_TRUE(fails(command, 2, {"unfinished", "--resume", "--restart"}));
    EXPECT_EQ(io::read_bytes(checkpoint + "/model.json"), before);
    EXPECT_TRUE(prints(command + " --restart"));
    EXPECT_TRUE(prints(command));
    EXPECT_TRUE(prints(command + " --resume --epochs 2", {"2/2"}));
    EXPECT_TRUE(prints(command));
  }
}

TEST_F(NoLoss, RenamedColumnsAreNotTakenByPosition) {
  ASSERT_TRUE(prints(learn + "m --save t"));
  dir.write("renamed.csv", "V1,U1,kind\n0,1,a\n1,0,b\n");
  dir.write("bare.csv", "1,0,a\n0,1,b\n");
  EXPECT_TRUE(fails("run t -i renamed.csv", 1, {"lacks columns that the model learnt from: u, v", "--feature"}));
  EXPECT_TRUE(fails("train t --csv renamed.csv --label kind", 1, {"lacks columns"}));
  EXPECT_TRUE(prints("run t -i renamed.csv --feature U1 --feature V1"));
  ASSERT_TRUE(prints("train t --csv bare.csv --no-header --label 2 --save more"));
  EXPECT_TRUE(fails("run more -i renamed.csv", 1, {"lacks columns"}));
  ASSERT_TRUE(prints("train m --csv bare.csv --no-header --label 2 --save nameless"));
  EXPECT_TRUE(prints("run nameless -i renamed.csv"));
}

TEST_F(NoLoss, UsageErrorsShowNoSecrets) {
  for (const char* arguments : {"run m --header 'Bearer hush'", "inspect m https://me:hush@host/model.json?k=hush"}) {
    const Outcome outcome = weft(arguments);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_FALSE(contains(outcome.err, {"hush"})) << outcome.err;
  }
}

TEST_F(NoLoss, RanksThatCannotBeConnectedDoNotTrain) {
  using Variables = std::vector<std::pair<const char*, const char*>>;
  const std::pair<Variables, bool> cases[] = {
      {{{"PMI_RANK", "0"}, {"PMI_SIZE", "2"}}, false},
      {{{"SLURM_JOB_ID", "7"}, {"SLURM_STEP_ID", "0"}, {"SLURM_PROCID", "0"}, {"SLURM_STEP_NUM_TASKS", "2"}}, false},
      {{{"SLURM_PROCID", "1"}, {"SLURM_NTASKS", "2"}}, false},
      {{{"SLURM_JOB_ID", "7"}, {"SLURM_PROCID", "0"}, {"SLURM_NTASKS", "2"}}, true},
      {{{"PMI_RANK", "0"}, {"PMI_SIZE", "1"}}, true},
      {{{"PMI_RANK", "1"}, {"PMI_SIZE", "2"}, {"WEFT_DISTRIBUTED", "0"}}, true},
  };
  for (const auto& [variables, trains] : cases) {
    std::filesystem::remove_all(dir / "t");
    for (const auto& [name, value] : variables) setenv(name, value, 1);
    EXPECT_TRUE(trains ? prints(learn + "m --save t") : fails(learn + "m --save t", 1, {"2 processes", "mpirun"}));
    for (const auto& [name, value] : variables) unsetenv(name);
    EXPECT_EQ(exists("t"), trains);
  }
}

}  // namespace
}  // namespace weft::test
