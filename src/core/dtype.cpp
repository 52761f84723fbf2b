#include "weft/dtype.h"

#include "core/check.h"

namespace weft {
namespace {
constexpr std::string_view kDTypeNames[] = {"float32", "int32", "bool", "complex64", "string"};
}

std::string_view to_string(DType dtype) { return kDTypeNames[static_cast<int>(dtype)]; }

DType parse_dtype(std::string_view name) {
  for (std::size_t i = 0; i < std::size(kDTypeNames); ++i) {
    if (kDTypeNames[i] == name) return static_cast<DType>(i);
  }
  fail("unknown dtype \"{}\"; the dtypes are float32, int32, bool, complex64 and string", name);
}

}  // namespace weft
