#include "weft/dtype.h"

#include "core/check.h"
#include "core/dtype_traits.h"
#include "core/text.h"

namespace weft {

std::string_view to_string(DType dtype) { return traits_of(dtype).name; }

DType parse_dtype(std::string_view name) {
  for (const DType dtype : kDTypes) {
    if (to_string(dtype) == name) return dtype;
  }
  const std::string known = join_each(kDTypes, [](DType dtype) { return to_string(dtype); });
  fail("unknown dtype \"{}\"; the dtypes are {}", name, known);
}

bool is_integer(DType dtype) {
  return traits_of(dtype).kind == NumberKind::Signed || traits_of(dtype).kind == NumberKind::Unsigned;
}

bool is_floating(DType dtype) { return traits_of(dtype).kind == NumberKind::Floating; }

void throw_no_arithmetic(DType dtype) { fail("internal error: no kernel computes in {}", dtype); }

}  // namespace weft
