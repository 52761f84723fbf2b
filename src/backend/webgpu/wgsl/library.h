#pragma once

#include <span>
#include <string_view>

namespace weft::webgpu {

/// The functions of gpu/codegen/scalar_forms.h. They stand in where WGSL's own are missing, lose precision near
/// zero, or leave NaN, infinity and negative operands undefined.
std::span<const std::string_view> library_functions();

}  // namespace weft::webgpu
