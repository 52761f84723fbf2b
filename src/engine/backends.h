#pragma once

#include <string_view>

#include "core/backend.h"

namespace weft {

/// Starts the back end on first use. Throws if there is none of this name, or if it cannot run here.
const Backend& find_backend(std::string_view name);

/// The back end that computes constants, whichever one runs the plan.
const Backend& host_backend();

}  // namespace weft
