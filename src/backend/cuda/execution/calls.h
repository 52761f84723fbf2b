#pragma once

#include "backend/cuda/libraries/call.h"

namespace weft::cuda {

/// A call for each launch. The calls refer to `list`, which must outlive them.
std::vector<std::unique_ptr<Call>> make_calls(const LaunchList& list, Precision precision);

}  // namespace weft::cuda
