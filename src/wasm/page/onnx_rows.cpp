// The rows of the C interface that the module for `weft/onnx` leaves out.
#include "capi/table.h"

namespace weft::capi {

Rows math_kernels() { return {}; }
Rows shape_kernels() { return {}; }
Rows index_kernels() { return {}; }
Rows window_kernels() { return {}; }
Rows image_kernels() { return {}; }
Rows sparse_kernels() { return {}; }
Rows scope_services() { return {}; }
Rows graph_services() { return {}; }
Rows layers_services() { return {}; }
Rows training_services() { return {}; }

}  // namespace weft::capi
