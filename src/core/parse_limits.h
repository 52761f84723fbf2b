#pragma once

#include <string>
#include <string_view>

#include "weft/limits.h"

namespace weft {

/// The defaults, with the changes that a value of `WEFT_LIMITS` lists.
Limits parse_limits(std::string_view text);
/// The value of `WEFT_LIMITS` that gives these limits.
std::string limits_text(const Limits& limits);

}  // namespace weft
