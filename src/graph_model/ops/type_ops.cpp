#include <cstring>

#include "core/numbers.h"
#include "graph_model/ops/common.h"
#include "weft/ops/host_op.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"

namespace weft::tf {
namespace {

/// The same bytes, as another dtype and shape.
Tensor reinterpreted(const Tensor& x, DType dtype, const Shape& shape) {
  static const HostOp op = host_op("Bitcast", [](std::span<const HostArray> inputs, HostArray& output) {
    std::memcpy(output.elements, inputs[0].elements, output.shape.elements() * element_bytes(output.dtype));
  });
  return op({x}, shape, dtype);
}

/// Clears the digits that the narrower float lacks, so that it is rounded toward zero.
Tensor truncated_for(const Tensor& x, DataType type) {
  const bool is_wide = x.dtype() == DType::Float64;
  const int dropped = fraction_bits(is_wide ? DataType::Double : DataType::Float) - fraction_bits(type);
  if (dropped <= 0) return x;
  const Tensor bits = reinterpreted(x, is_wide ? DType::Int64 : DType::Int32, x.shape());
  return where(is_nan(x), x, reinterpreted(left_shift(right_shift(bits, dropped), dropped), x.dtype(), x.shape()));
}

/// C leaves open what a float gives that the integer cannot hold. On x86 it is the lowest int32, or int64.
Tensor whole_part(const Tensor& x, DType dtype) {
  if (dtype == DType::UInt64) return cast(x, dtype);
  const bool is_wide = dtype == DType::Int64 || dtype == DType::UInt32;
  const double lowest = is_wide ? -0x1p63 : -0x1p31;
  return cast(where(x < -lowest, x, lowest), dtype);
}

Tensor cast_op(OpCall& call) {
  const DType dtype = call.dtype_attr("DstT");
  const bool truncates = call.bool_attr("Truncate");
  const Tensor x = call[0].dtype() == DType::Complex64 && dtype != DType::Complex64 ? real(call[0]) : call[0];
  if (!is_floating(x.dtype())) return cast(x, dtype);
  if (is_integer(dtype)) return whole_part(x, dtype);
  return cast(truncates && is_floating(dtype) ? truncated_for(x, call.type_attr("DstT")) : x, dtype);
}

Tensor bitcast_op(OpCall& call) {
  const DataType from = call.type_attr("T"), to = call.type_attr("type");
  const Tensor x = call.typed(0);
  if (from == to) return x;
  if (x.dtype() != dtype_for(from) || stored_size(from) == 0 || stored_size(to) == 0) {
    fail("a {} tensor cannot be read as {} and reinterpreted as {}", x.dtype(), name_of(from), name_of(to));
  }
  Shape shape = x.shape();
  if (stored_size(from) > stored_size(to)) shape.push_back(stored_size(from) / stored_size(to));
  if (stored_size(from) < stored_size(to)) {
    if (x.dim(-1) != stored_size(to) / stored_size(from))
      fail("the last axis of {} does not hold one {}", shape, name_of(to));
    shape = shape.drop_last(1);
  }
  const Tensor stored = from == DataType::Complex64 ? stack({real(x), imag(x)}, -1) : cast(x, stored_dtype(from));
  if (to != DataType::Complex64) return reinterpreted(stored, stored_dtype(to), shape);
  const Tensors parts = unstack(reinterpreted(stored, DType::Float32, shape.append(2)), -1);
  return complex(parts[0], parts[1]);
}

}  // namespace

OpDefs type_ops() {
  static constexpr OpDef kOps[] = {
      {"Bitcast", bitcast_op},
      {"Cast", cast_op},
  };
  return kOps;
}

}  // namespace weft::tf
