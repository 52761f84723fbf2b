#include "platform/machine.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "platform/files.h"
#include "platform/posix/cgroup.h"

namespace weft::platform {
namespace {

constexpr const char* kMembership = "/proc/self/cgroup";
constexpr const char* kCgroupRoot = "/sys/fs/cgroup";

int cores_in_affinity() {
#ifdef __linux__
  cpu_set_t set;
  if (sched_getaffinity(0, sizeof(set), &set) == 0) return CPU_COUNT(&set);
#endif
  return static_cast<int>(std::thread::hardware_concurrency());
}

}  // namespace

int available_cores() {
  const int quota = cgroup_core_limit(text_of_file(kMembership), kCgroupRoot);
  return std::max(1, static_cast<int>(tighter_limit(cores_in_affinity(), quota)));
}

std::int64_t available_memory() {
  const std::int64_t physical = std::int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  return tighter_limit(physical, cgroup_memory_limit(text_of_file(kMembership), kCgroupRoot));
}

std::int64_t peak_resident_bytes() {
  rusage usage = {};
  getrusage(RUSAGE_SELF, &usage);
#ifdef __APPLE__
  return usage.ru_maxrss;
#else
  return std::int64_t{usage.ru_maxrss} * 1024;
#endif
}

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

std::string user_data_folder() {
  if (std::string folder = environment("XDG_DATA_HOME").value_or(""); !folder.empty()) return folder;
  const std::string home = environment("HOME").value_or("");
  return home.empty() ? "" : home + "/.local/share";
}

std::string certificate_file() {
  if (std::optional<std::string> chosen = environment("SSL_CERT_FILE")) return *chosen;
  // Those of Debian and Alpine, Red Hat, SUSE, and the BSDs.
  for (const char* file : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (file_status(file).exists()) return file;
  }
  return "";
}

}  // namespace weft::platform
