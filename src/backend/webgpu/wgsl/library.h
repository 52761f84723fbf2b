#pragma once

#include <string>

namespace weft::webgpu {

/// Appends the scalar functions that `source` calls. They stand in where WGSL's own are missing, lose precision near
/// zero, or leave NaN, infinity and negative operands undefined.
std::string with_library_functions(std::string source);

}  // namespace weft::webgpu
