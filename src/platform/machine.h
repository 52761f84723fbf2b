// What this process has to work with.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace weft::platform {

/// The cores that this process may use: its CPU affinity, capped by its container's CPU quota. At least 1.
int available_cores();
/// The bytes that this process may use: the machine's memory, capped by its container's limit.
std::int64_t available_memory();
std::int64_t peak_resident_bytes();

/// Nothing if the variable is not set.
std::optional<std::string> environment(const char* name);
/// Where programs keep the user's data. Empty if there is no such place.
std::string user_data_folder();
/// The bundle of trusted certificates, on a system that has one as a file. Otherwise empty.
std::string certificate_file();

/// Whether the usual file system takes names that differ only in letter case for one.
#if defined(_WIN32) || defined(__APPLE__)
inline constexpr bool kNamesIgnoreCase = true;
#else
inline constexpr bool kNamesIgnoreCase = false;
#endif

}  // namespace weft::platform
