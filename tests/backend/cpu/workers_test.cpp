#include "backend/cpu/runtime/workers.h"

#include <atomic>
#include <numeric>
#include <thread>

#include "backend/cpu/simd/simd_target.h"
#include "support/harness.h"

namespace weft::cpu {
namespace {

/// Whether each task of many jobs ran exactly once, and no two at once under one thread number.
bool runs_each_task_once(int threads) {
  bool correct = true;
  for (int tasks = 0; tasks < 200; ++tasks) {
    Workers workers(threads);
    std::vector<int> runs(tasks), runs_by_thread(threads);
    workers.run(tasks, [&](std::int64_t task, int thread) {
      ++runs[task];
      ++runs_by_thread.at(thread);
    });
    correct &=
        std::accumulate(runs_by_thread.begin(), runs_by_thread.end(), 0) == tasks && runs == std::vector(tasks, 1);
  }
  return correct;
}

TEST(CpuWorkers, SeveralCallersShareThePool) {
  std::atomic<int> correct = 0;
  std::vector<std::thread> callers;
  for (int threads = 1; threads <= 5; ++threads)
    callers.emplace_back([&, threads] { correct += runs_each_task_once(threads); });
  for (std::thread& caller : callers) caller.join();
  EXPECT_EQ(correct, 5);
}

TEST(CpuWorkers, TasksRunAtTheSameTimeEvenAfterThreadsHaveSlept) {
  for (int round = 0; round < 3; ++round) {
    std::atomic<int> arrived = 0;
    Workers(3).run(3, [&](std::int64_t, int) {
      for (++arrived; arrived < 3;) std::this_thread::yield();
    });
    EXPECT_EQ(arrived, 3);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

TEST(CpuWorkers, SmallWorkIsOneTask) {
  const Workers workers(8);
  EXPECT_EQ(workers.task_count(1000, 1), 1);
  EXPECT_GE(workers.task_count(1000000, 1), 8);
}

#if defined(__x86_64__) || defined(__aarch64__)
TEST(CpuWorkers, DenormalsAreFlushedOnlyWhileKernelsRun) {
  const volatile float tiny = 1e-30f;
  volatile float inside = 1;
  Workers(1).run(1, [&](std::int64_t, int) { inside = tiny * 1e-10f; });
  EXPECT_EQ(inside, 0);
  EXPECT_GT(tiny * 1e-10f, 0);
}
#endif

TEST(CpuSimdTarget, IsChosenByName) {
  EXPECT_EQ(choose_simd_target(to_string(simd_target())), simd_target());
  EXPECT_TRUE(
      test::throws([] { choose_simd_target("mmx"); }, "WEFT_SIMD: expected avx512, avx2 or baseline, got 'mmx'"));
  if (choose_simd_target("") != SimdTarget::Avx512) {
    EXPECT_TRUE(test::throws([] { choose_simd_target("avx512"); }, "avx512"));
  }
}

}  // namespace
}  // namespace weft::cpu
