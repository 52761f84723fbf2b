#include "layers/format/portable.h"

#include "core/check.h"

namespace weft::layer_impl {

Layer portable_form(const Layer&) { fail("portable export is not supported yet"); }
bool tfjs_compiles(const Json& config) { return !config["optimizer_config"]["config"].contains("name"); }

}  // namespace weft::layer_impl
