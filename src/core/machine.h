#pragma once

#include <cstdint>
#include <string>

namespace weft {

/// The cores that this process may use: its CPU affinity, capped by its container's CPU quota. At least 1.
int available_cores();

/// The bytes that this process may use: the machine's memory, capped by its container's limit.
std::int64_t available_memory();

/// The tightest CPU quota, in cores and rounded up, of the control groups that `membership` (the text of
/// /proc/self/cgroup) names under `root` and of their ancestors. 0 if there is none.
int cgroup_core_limit(const std::string& membership, const std::string& root);
/// The same for memory, in bytes.
std::int64_t cgroup_memory_limit(const std::string& membership, const std::string& root);

}  // namespace weft
