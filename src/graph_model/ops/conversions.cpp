#include "graph_model/ops/conversions.h"

#include "core/numbers.h"
#include "weft/ops/math.h"

namespace weft::tf {

Tensor in_declared_width(const Tensor& x, DataType type) {
  const DType dtype = dtype_for(type).value_or(x.dtype());
  const bool same_kind = (is_integer(dtype) && is_integer(x.dtype())) || (is_floating(dtype) && is_floating(x.dtype()));
  return same_kind ? cast(x, dtype) : x;
}

Tensor rounded_to(const Tensor& x, DataType type) {
  return is_short_float(type) ? runner::rounded_to(x, stored_dtype(type)) : x;
}

bool is_promoted_integer(DType held, DType declared) {
  return held == DType::Int32 && is_integer(declared) && element_bytes(declared) < 4;
}

Tensor fed_as(const Tensor& x, DataType type, std::string_view name) {
  const DType dtype = dtype_for(type).value_or(x.dtype());
  if (is_promoted_integer(x.dtype(), dtype)) return x;
  const bool has_same_bits = x.dtype() == DType::Int32 && dtype == DType::UInt32;
  if (!is_integer(dtype) || !is_integer(x.dtype()) || is_widening(x.dtype(), dtype) || has_same_bits) {
    return rounded_to(in_declared_width(x, type), type);
  }
  return runner::fed_as(x, dtype, name);
}

}  // namespace weft::tf
