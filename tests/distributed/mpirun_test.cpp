// Starts this program again under mpirun, on this machine alone, to run the tests in ranks_test.cpp.
#include <array>
#include <cstdio>

#include "support/harness.h"

namespace weft::test {
namespace {

#ifdef WEFT_MPIRUN

struct Job {
  bool succeeded;
  std::string output;

  bool says(std::string_view text) const { return output.find(text) != std::string::npos; }
};

Job run_ranks(int ranks, const std::string& filter, const std::string& folder = {}) {
  // Open MPI does not free what it allocates, and the thread sanitizer cannot follow its shared memory.
  const std::string command =
      "ASAN_OPTIONS=detect_leaks=0 TSAN_OPTIONS=report_bugs=0 WEFT_TEST_FOLDER='" + folder +
      "' " WEFT_MPIRUN
      " --allow-run-as-root --oversubscribe --bind-to none --timeout 300 --mca plm isolated --mca pml ob1"
      " --mca btl self,vader --mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1 --mca odls_base_sigkill_timeout 0 "
      "-n " +
      std::to_string(ranks) + " '" + std::filesystem::read_symlink("/proc/self/exe").string() +
      "' --gtest_color=no --gtest_also_run_disabled_tests --gtest_filter='" + filter + "' 2>&1 </dev/null";
  std::FILE* const pipe = popen(command.c_str(), "r");
  std::string output;
  std::array<char, 4096> block{};
  while (const std::size_t count = std::fread(block.data(), 1, block.size(), pipe)) output.append(block.data(), count);
  return {pclose(pipe) == 0, output};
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
