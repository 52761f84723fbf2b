#include "backend/cpu/cpu_backend.h"

#include "backend/reference/reference_backend.h"

namespace weft::cpu {

const Backend& backend() { return reference::backend(); }

}  // namespace weft::cpu
