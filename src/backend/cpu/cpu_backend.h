#pragma once

#include "core/backend.h"

namespace weft::cpu {

const Backend& backend();

}  // namespace weft::cpu
