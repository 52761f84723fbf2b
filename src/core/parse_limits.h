#pragma once

#include <string_view>

#include "weft/limits.h"

namespace weft {

/// The defaults, with the changes that a value of `WEFT_LIMITS` lists.
Limits parse_limits(std::string_view text);

}  // namespace weft
