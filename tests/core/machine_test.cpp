#include "core/machine.h"

#include "support/harness.h"

namespace weft {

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
