#pragma once

#include "core/backend.h"

namespace weft::cuda {

/// Starts the back end. Throws, with the reason, if this build or this machine cannot run it.
const Backend& backend();

}  // namespace weft::cuda
