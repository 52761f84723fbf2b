#include "platform/machine.h"

#include <algorithm>
#include <bit>

#include "platform/windows/win32.h"

// After windows.h, which it needs.
#include <psapi.h>

namespace weft::platform {

int available_cores() {
  DWORD_PTR own = 0, all = 0;
  const bool is_confined = GetProcessAffinityMask(GetCurrentProcess(), &own, &all) && own != all;
  return std::max(1,
                  is_confined ? std::popcount(own) : static_cast<int>(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS)));
}

std::int64_t available_memory() {
  MEMORYSTATUSEX status{.dwLength = sizeof status};
  GlobalMemoryStatusEx(&status);
  return static_cast<std::int64_t>(status.ullTotalPhys);
}

std::int64_t peak_resident_bytes() {
  PROCESS_MEMORY_COUNTERS counters = {};
  K32GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters);
  return static_cast<std::int64_t>(counters.PeakWorkingSetSize);
}

// The C library keeps a copy, which misses what Node sets.
std::optional<std::string> environment(const char* name) {
  const std::wstring wide_name = widen(name);
  std::wstring value(GetEnvironmentVariableW(wide_name.c_str(), nullptr, 0), L'\0');
  if (value.empty()) return std::nullopt;
  value.resize(GetEnvironmentVariableW(wide_name.c_str(), value.data(), static_cast<DWORD>(value.size())));
  return narrow(value);
}

std::string user_data_folder() { return environment("LOCALAPPDATA").value_or(""); }

std::string certificate_file() { return ""; }

}  // namespace weft::platform
