#pragma once

#include <span>
#include <string_view>

namespace weft::gpu {

/// The functions of codegen/scalar_forms.h, for WGSL and GLSL. They replace the built-in functions that are missing,
/// lose precision near zero, or leave NaN, infinity and negative operands undefined.
std::span<const std::string_view> float_functions();

}  // namespace weft::gpu
