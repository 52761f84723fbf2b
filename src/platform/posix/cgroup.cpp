#include "platform/posix/cgroup.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <sstream>

namespace weft::platform {
namespace {

// `numbers` is "QUOTA PERIOD". No limit reads "max" in cgroup v2, and -1 in v1.
int cores_in_quota(const std::string& numbers) {
  double quota = 0;
  double period = 0;
  std::istringstream(numbers) >> quota >> period;
  return quota > 0 && period > 0 ? static_cast<int>(std::ceil(quota / period)) : 0;
}

/// The tightest `limit_in(folder, is_v2)` of the process's groups for one controller, and of their ancestors.
template <class LimitIn>
std::int64_t cgroup_limit(const std::string& membership, const std::string& root, const std::string& controller,
                          const LimitIn& limit_in) {
  std::int64_t limit = 0;
  std::istringstream lines(membership);
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(lines, id, ':') && std::getline(lines, controllers, ':') && std::getline(lines, path)) {
    const bool v2 = controllers.empty();
    if (!v2 && ("," + controllers + ",").find("," + controller + ",") == std::string::npos) continue;
    // A container sees its own group as the root, so the named path need not exist.
    while (true) {
      limit = tighter_limit(limit, limit_in(root + (v2 ? "" : "/" + controller) + path, v2));
      const std::size_t slash = path.rfind('/');
      if (slash == std::string::npos) break;
      path.resize(slash);
    }
  }
  return limit;
}

}  // namespace

std::int64_t tighter_limit(std::int64_t a, std::int64_t b) { return a == 0 || b == 0 ? a + b : std::min(a, b); }

std::string text_of_file(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

int cgroup_core_limit(const std::string& membership, const std::string& root) {
  return static_cast<int>(cgroup_limit(membership, root, "cpu", [](const std::string& folder, bool v2) {
    return cores_in_quota(v2 ? text_of_file(folder + "/cpu.max")
                             : text_of_file(folder + "/cpu.cfs_quota_us") + " " +
                                   text_of_file(folder + "/cpu.cfs_period_us"));
  }));
}

std::int64_t cgroup_memory_limit(const std::string& membership, const std::string& root) {
  return cgroup_limit(membership, root, "memory", [](const std::string& folder, bool v2) {
    std::int64_t bytes = 0;  // It stays 0 if the file says "max".
    std::istringstream(text_of_file(folder + (v2 ? "/memory.max" : "/memory.limit_in_bytes"))) >> bytes;
    return bytes;
  });
}

}  // namespace weft::platform
