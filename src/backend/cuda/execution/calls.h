#pragma once

#include "backend/cuda/libraries/call.h"

namespace weft::cuda {

/// One for each launch. They refer to `program`.
std::vector<std::unique_ptr<Call>> make_calls(const LaunchList& list, Precision precision);

}  // namespace weft::cuda
