#include "weft/dtype.h"

#include "core/check.h"
#include "core/dtype_traits.h"

namespace weft {

std::string_view to_string(DType dtype) { return traits_of(dtype).name; }

DType parse_dtype(std::string_view name) {
  for (const DType dtype : kDTypes) {
    if (to_string(dtype) == name) return dtype;
  }
  fail("unknown dtype \"{}\"; the dtypes are float32, int32, bool, complex64 and string", name);
}

void throw_no_arithmetic(DType dtype) { fail("internal error: no kernel computes in {}", dtype); }

}  // namespace weft
