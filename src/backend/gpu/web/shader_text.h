#pragma once

#include <string>

#include "backend/gpu/codegen/kernel_source.h"

namespace weft::gpu {

/// A kernel's text after the functions that it calls, with each `for_lanes` written out four times. `constant` is how
/// the language starts the declaration of the lane.
std::string complete_shader_text(std::string_view text, std::string_view constant);

/// The position of a value in a list, to which it is added if it is new.
std::uint32_t position_in(std::vector<ValueId>& values, ValueId value);

}  // namespace weft::gpu
