#include "core/cores.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <sstream>
#include <thread>

#ifdef __linux__
#include <sched.h>
#endif

namespace weft {
namespace {

std::string text_of_file(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

// `numbers` is "QUOTA PERIOD". No limit reads "max" in cgroup v2, and -1 in v1.
int cores_in_quota(const std::string& numbers) {
  double quota = 0;
  double period = 0;
  std::istringstream(numbers) >> quota >> period;
  return quota > 0 && period > 0 ? static_cast<int>(std::ceil(quota / period)) : 0;
}

int tighter_limit(int a, int b) { return a == 0 || b == 0 ? a + b : std::min(a, b); }

int cores_in_affinity() {
#ifdef __linux__
  cpu_set_t set;
  if (sched_getaffinity(0, sizeof(set), &set) == 0) return CPU_COUNT(&set);
#endif
  return static_cast<int>(std::thread::hardware_concurrency());
}

}  // namespace

int cgroup_core_limit(const std::string& membership, const std::string& root) {
  int limit = 0;
  std::istringstream lines(membership);
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(lines, id, ':') && std::getline(lines, controllers, ':') && std::getline(lines, path)) {
    const bool v2 = controllers.empty();
    if (!v2 && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    // A container sees its own group as the root, so the named path need not exist.
    while (true) {
      const std::string folder = root + (v2 ? "" : "/cpu") + path;
      const std::string numbers =
          v2 ? text_of_file(folder + "/cpu.max")
             : text_of_file(folder + "/cpu.cfs_quota_us") + " " + text_of_file(folder + "/cpu.cfs_period_us");
      limit = tighter_limit(limit, cores_in_quota(numbers));
      const std::size_t slash = path.rfind('/');
      if (slash == std::string::npos) break;
      path.resize(slash);
    }
  }
  return limit;
}

int available_cores() {
  const int quota = cgroup_core_limit(text_of_file("/proc/self/cgroup"), "/sys/fs/cgroup");
  return std::max(1, tighter_limit(cores_in_affinity(), quota));
}

}  // namespace weft
