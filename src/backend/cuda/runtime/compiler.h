// NVRTC, which needs no GPU.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft::cuda {

/// Such as "13.0". Throws if NVRTC cannot be loaded.
std::string compiler_version();

/// Machine code for each program, from the cache on disk or compiled on all cores. `architecture` is such as 90.
/// For one that is newer than NVRTC, it is PTX.
std::vector<std::string> compile_programs(std::span<const std::string_view> sources, int architecture);

/// Deletes the kernels that were used longest ago, until the rest fit.
void trim_kernel_cache(const std::filesystem::path& folder, std::uintmax_t most_bytes);

}  // namespace weft::cuda
