// The rows of the C interface that the module for TF.js leaves out.
#include "capi/table.h"

namespace weft::capi {

Rows onnx_services() { return {}; }

}  // namespace weft::capi
