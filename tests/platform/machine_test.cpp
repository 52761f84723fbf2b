#include "platform/machine.h"

#include "core/budget.h"
#include "platform/posix/cgroup.h"
#include "support/harness.h"

namespace weft {

using namespace platform;

TEST(Cores, TakesTheTightestQuotaOfAGroupAndItsAncestors) {
  const test::TempDir root;
  root.write("cpu.max", "max 100000\n");
  root.write("pod/cpu.max", "250000 100000\n");
  root.write("pod/app/cpu.max", "800000 100000\n");
  EXPECT_EQ(cgroup_core_limit("0::/pod/app\n", root.path()), 3);
  EXPECT_EQ(cgroup_core_limit("0::/\n", root.path()), 0);
}

TEST(Cores, ReadsVersionOneGroupsAsAContainerSeesThem) {
  const test::TempDir root;
  root.write("cpu/cpu.cfs_quota_us", "50000\n");
  root.write("cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(cgroup_core_limit("5:cpuset:/x\n4:cpu,cpuacct:/docker/abc\n", root.path()), 1);
  root.write("cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(cgroup_core_limit("4:cpu,cpuacct:/docker/abc\n", root.path()), 0);
}

TEST(Memory, TakesTheTightestLimitOfAGroupAndItsAncestors) {
  const test::TempDir root;
  root.write("memory.max", "max\n");
  root.write("pod/memory.max", "536870912\n");
  root.write("pod/app/memory.max", "8589934592\n");
  root.write("memory/memory.limit_in_bytes", "1000000\n");
  EXPECT_EQ(cgroup_memory_limit("0::/pod/app\n", root.path()), 536870912);
  EXPECT_EQ(cgroup_memory_limit("0::/\n", root.path()), 0);
  EXPECT_EQ(cgroup_memory_limit("7:memory:/docker/abc\n", root.path()), 1000000);
}

TEST(Memory, ReadsSizesAsPeopleTypeThem) {
  EXPECT_EQ(parse_bytes("1500", "size"), 1500);
  for (const char* text : {"512M", "512m", "512MB", "512 MiB", "524288k"})
    EXPECT_EQ(parse_bytes(text, "size"), 512 << 20);
  for (const char* text : {"lots", "-1G", "12Q", "1e30"}) {
    EXPECT_TRUE(test::throws([&] { parse_bytes(text, "WEFT_MEMORY_BUDGET"); }, "WEFT_MEMORY_BUDGET")) << text;
  }
}

TEST(Cores, RespectsAffinity) {
  cpu_set_t before;
  ASSERT_EQ(sched_getaffinity(0, sizeof(before), &before), 0);
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
  EXPECT_EQ(available_cores(), 1);
  sched_setaffinity(0, sizeof(before), &before);
}

}  // namespace weft
