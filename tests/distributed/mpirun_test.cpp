// Starts this program again under mpirun, on this machine alone, to run the tests in ranks_test.cpp.
#include <array>
#include <cstdio>

#include "training/models.h"
#include "weft/image_io.h"

namespace weft::test {
namespace {

#ifdef WEFT_MPIRUN

struct Job {
  bool succeeded;
  std::string output;

  bool says(std::string_view text) const { return output.find(text) != std::string::npos; }
};

Job run_job(int ranks, const std::string& program, const std::string& folder) {
  // Open MPI does not free what it allocates, and the thread sanitizer cannot follow its shared memory.
  const std::string command =
      "ASAN_OPTIONS=detect_leaks=0 TSAN_OPTIONS=report_bugs=0 OMPI_MCA_oob_tcp_if_include=lo WEFT_TEST_FOLDER='" +
      folder +
      "' " WEFT_MPIRUN
      " --allow-run-as-root --oversubscribe --bind-to none --timeout 300 --mca plm_rsh_agent false --mca pml ob1"
      " --mca btl self,vader --mca mpi_yield_when_idle 1 --mca odls_base_sigkill_timeout 0 "
      "-n " +
      std::to_string(ranks) + " " + program + " 2>&1 </dev/null";
  std::FILE* const pipe = popen(command.c_str(), "r");
  std::string output;
  std::array<char, 4096> block{};
  while (const std::size_t count = std::fread(block.data(), 1, block.size(), pipe)) output.append(block.data(), count);
  return {pclose(pipe) == 0, output};
}

Job run_ranks(int ranks, const std::string& filter, const std::string& folder = {}) {
  const std::string self = std::filesystem::read_symlink("/proc/self/exe");
  return run_job(
      ranks, "'" + self + "' --gtest_color=no --gtest_also_run_disabled_tests --gtest_filter='" + filter + "'", folder);
}

TEST(Mpirun, TheCommandTrainsOnFourRanks) {
  const TempDir folder;
  const Points points(10);
  const Sequential alone = classifier();
  alone.save(folder / "model");
  io::save_tensor(points.x, folder / "x.npy");
  io::save_tensor(points.y, folder / "y.npy");
  const Job job = run_job(4,
                          "-wdir '" + folder.path().string() +
                              "' '" WEFT_COMMAND
                              "' train model --x x.npy --y y.npy --epochs 2 --batch-size 7 --no-shuffle --save trained",
                          folder.path());
  ASSERT_TRUE(job.succeeded && job.says("Saved")) << job.output;
  EXPECT_EQ(job.output.find("Saved"), job.output.rfind("Saved")) << job.output;
  alone.fit(points.x, points.y, {.epochs = 2, .batch_size = 7, .shuffle = false});
  EXPECT_TRUE(have_same_weights(load_layers_model(folder / "trained"), alone, 2e-5));
}

/// Writes a model, and six examples both as a table and as pictures. If `rank` is set, only the examples that it gets
/// in batches of two can be decoded.
void write_examples(const TempDir& folder, std::optional<int> rank) {
  set_seed(1);
  const Sequential model{layers::input({.shape = {1, 1, 3}}), layers::flatten(),
                         layers::dense({.units = 2, .activation = Activation::Softmax})};
  model.compile({.optimizer = "adam", .loss = {"categorical_crossentropy"}});
  model.save(folder / "model");
  std::string table = "r,g,b,kind\n";
  for (int i = 0; i < 6; ++i) {
    const bool is_own = !rank || i % 2 == rank;
    const std::string number = std::to_string(i);
    const std::string kind = std::to_string(i / 3);
    table.append(is_own ? number : "x").append(",1,2,").append(kind).append("\n");
    folder.write(std::filesystem::path("pictures").append(kind).append(number + ".png").string(),
                 is_own ? io::encode_png(fill({2, 2, 3}, 40 * i)) : "no picture");
  }
  folder.write("table.csv", table);
}

TEST(Mpirun, TheCommandDecodesEachRowAndPictureOnOneRank) {
  const TempDir whole;
  const TempDir own[2];
  write_examples(whole, {});
  for (const int rank : {0, 1}) write_examples(own[rank], rank);
  for (const char* source : {"--csv table.csv --label kind", "--images pictures"}) {
    // A shell gives each rank its folder, as Open MPI 5.0's mpirun crashes on `program : program`.
    const std::string train = std::string("sh -c 'shift $OMPI_COMM_WORLD_RANK; cd \"$1\"; exec \"$0\" train model ") +
                              source + " --epochs 2 --batch-size 2 --no-shuffle --save trained' '" WEFT_COMMAND "'";
    const auto word = [](const TempDir& folder) { return " '" + folder.path().string() + "'"; };
    for (const Job& job : {run_job(1, train + word(whole), {}), run_job(2, train + word(own[0]) + word(own[1]), {})}) {
      ASSERT_TRUE(job.succeeded) << job.output;
    }
    EXPECT_TRUE(have_same_weights(load_layers_model(own[0] / "trained"), load_layers_model(whole / "trained"), 2e-5));
  }
}

TEST(Mpirun, TwoAndThreeRanksTrainAsOneProcess) {
  for (const int ranks : {2, 3}) {
    const TempDir folder;
    const Job job = run_ranks(ranks, "DISABLED_OnRanks.*", folder.path());
    EXPECT_TRUE(job.succeeded && job.says("OK ] DISABLED_OnRanks.FitReachesTheWeightsOfOneProcess")) << job.output;
  }
}

TEST(Mpirun, AKilledRankEndsTheJobAndFewerRanksResumeIt) {
  const TempDir folder;
  const Job killed = run_ranks(3, "DISABLED_Failure.RankOneIsKilled", folder.path());
  EXPECT_TRUE(!killed.succeeded && killed.says("rank 1") && killed.says("signal 9")) << killed.output;
  const Job resumed = run_ranks(2, "DISABLED_Failure.TheJobResumes", folder.path());
  EXPECT_TRUE(resumed.succeeded && resumed.says("OK ] DISABLED_Failure.TheJobResumes")) << resumed.output;
}

TEST(Mpirun, ARankThatEndsEarlyIsNamed) {
  const Job job = run_ranks(2, "DISABLED_Failure.RankOneEndsEarly");
  EXPECT_TRUE(job.succeeded && job.says("OK ] DISABLED_Failure.RankOneEndsEarly")) << job.output;
}

#else

TEST(Mpirun, IsInstalled) { GTEST_SKIP() << "Open MPI was not found"; }

#endif

}  // namespace
}  // namespace weft::test
