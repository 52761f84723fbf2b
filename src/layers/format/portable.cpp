#include "layers/format/portable.h"

#include "core/check.h"

namespace weft::layer_impl {

Layer portable_form(const Layer&) { fail("portable export is not supported yet"); }

}  // namespace weft::layer_impl
