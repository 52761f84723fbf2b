// The rows that the module `tfjs_core` leaves out.
#include "capi/table.h"

namespace weft::capi {

Rows layers_services() { return {}; }
Rows training_services() { return {}; }

}  // namespace weft::capi
