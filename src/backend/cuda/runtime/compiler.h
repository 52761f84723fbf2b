// NVRTC, which needs no GPU.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft::cuda {

/// Such as "13.0". Throws if NVRTC cannot be loaded.
std::string compiler_version();

/// Machine code for each program, from the cache on disk or compiled on all cores. `architecture` is such as 90.
std::vector<std::string> compile_programs(std::span<const std::string_view> sources, int architecture);

}  // namespace weft::cuda
