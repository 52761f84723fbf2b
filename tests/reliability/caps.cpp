#include "reliability/caps.h"

#include <sys/resource.h>
#include <unistd.h>

#include <fstream>
#include <iostream>

#include "support/harness.h"

namespace weft::test {
namespace {

void set_cap(decltype(RLIMIT_AS) resource, rlim_t value) {
  const rlimit cap{value, value};
  ASSERT_EQ(setrlimit(resource, &cap), 0);
}

[[noreturn]] void run_capped(const std::function<void()>& action) {
  // Each thread's stack and heap count against the cap.
  Flags settings = flags();
  settings.threads = 2;
  set_flags(settings);
#ifdef WEFT_SANITIZED
  set_cap(RLIMIT_CPU, 60);
#else
  set_cap(RLIMIT_CPU, 5);
  long pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  set_cap(RLIMIT_AS, pages * getpagesize() + kSpareBytes);
#endif
  action();
  // Only this process's standard error reaches the report.
  const testing::TestResult& result = *testing::UnitTest::GetInstance()->current_test_info()->result();
  for (int i = 0; i < result.total_part_count(); ++i) std::cerr << result.GetTestPartResult(i);
  _exit(result.Failed() ? 1 : 0);
}

}  // namespace

void expect_under_caps(const std::function<void()>& action) {
  // A plain fork would lack the engine's threads.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(run_capped(action), testing::ExitedWithCode(0), "");
}

}  // namespace weft::test
