// The limits of a container on Linux.
#pragma once

#include <cstdint>
#include <string>

namespace weft::platform {

/// The tightest CPU quota, in cores and rounded up, of the control groups that `membership` (the text of
/// /proc/self/cgroup) names under `root` and of their ancestors. 0 if there is none.
int cgroup_core_limit(const std::string& membership, const std::string& root);
/// The same for memory, in bytes.
std::int64_t cgroup_memory_limit(const std::string& membership, const std::string& root);

/// 0 stands for no limit.
std::int64_t tighter_limit(std::int64_t a, std::int64_t b);
/// Empty if it cannot be read.
std::string text_of_file(const std::string& path);

}  // namespace weft::platform
