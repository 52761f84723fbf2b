#pragma once

#include <string>

#include "core/backend.h"
#include "weft/compile.h"

namespace weft {

std::string describe_plan(const Plan& plan, PlanFormat format);

/// `text` in double quotes, with the escapes that JSON and Graphviz share. Control characters become spaces.
std::string quoted_label(std::string_view text);

}  // namespace weft
