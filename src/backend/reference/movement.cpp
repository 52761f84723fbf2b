#include <cstring>

#include "backend/reference/kernels.h"
#include "backend/reference/scalar.h"

namespace weft::reference {
namespace {

void copy_elements(const Call& call, std::int64_t to, const ArrayView& source, std::int64_t from,
                   std::int64_t count = 1) {
  const std::size_t width = element_bytes(call.op.dtype());
  if (count > 0) std::memcpy(call.out<std::byte>() + to * width, source.as<std::byte>() + from * width, count * width);
}

// Walks `window`, which lies at begin + i * step in a row-major array of shape `whole`.
Cursor window_cursor(const Shape& window, const Shape& whole, const Ints& begin, const Ints& step) {
  Ints strides = contiguous_strides(whole);
  std::int64_t offset = 0;
  for (int axis = 0; axis < whole.rank(); ++axis) {
    offset += begin[axis] * strides[axis];
    strides[axis] *= step[axis];
  }
  return {window, strides, offset};
}

Cursor source_cursor(const Operation& op, const Shape& source) {
  if (op.is(Prim::Broadcast)) return {op.shape(), broadcast_strides(source, op.shape())};
  if (op.is(Prim::Slice)) return window_cursor(op.shape(), source, op.as<SliceAttrs>().begin, op.as<SliceAttrs>().step);
  const Ints source_strides = contiguous_strides(source);
  Ints strides;
  for (const std::int64_t axis : op.as<TransposeAttrs>().permutation) strides.push_back(source_strides[axis]);
  return {op.shape(), strides};
}

// For Gather and Scatter. Calls `visit(row of the table, row of the gathered values or the updates)` for each index.
// The first is -1 if the index is out of range.
template <class F>
void for_each_indexed_row(const Shape& indexed, const ArrayView& indices, F visit) {
  const std::int64_t count = indices.shape()[1];
  for (std::int64_t group = 0; group < indexed[0] * indexed[1]; ++group) {
    for (std::int64_t i = 0; i < count; ++i) {
      const std::int64_t index = indices.as<std::int32_t>()[group / indexed[1] * count + i];
      visit(index >= 0 && index < indexed[2] ? group * indexed[2] + index : -1, group * count + i);
    }
  }
}

}  // namespace

void strided_copy(const Call& call) {
  Cursor from = source_cursor(call.op, call.inputs[0].shape());
  const std::int64_t count = call.op.type.elements();
  for (std::int64_t i = 0; i < count; ++i) copy_elements(call, i, call.inputs[0], from.next());
}

void pad(const Call& call) {
  const ArrayView& x = call.inputs[0];
  const PadAttrs& attrs = call.op.as<PadAttrs>();
  for (std::int64_t i = call.op.type.elements(); i-- > 0;) copy_elements(call, i, call.inputs[1], 0);
  Cursor to = window_cursor(x.shape(), call.op.shape(), attrs.begin, attrs.step);
  const std::int64_t count = x.type->elements();
  for (std::int64_t i = 0; i < count; ++i) copy_elements(call, to.next(), x, i);
}

void concat(const Call& call) {
  const int axis = call.op.as<AxisAttrs>().axis;
  const AxisSplit split(call.op.shape(), axis);
  std::int64_t written = 0;
  for (std::int64_t outer = 0; outer < split.outer; ++outer) {
    for (const ArrayView& part : call.inputs) {
      const std::int64_t count = part.shape()[axis] * split.inner;
      copy_elements(call, written, part, outer * count, count);
      written += count;
    }
  }
}

void gather(const Call& call) {
  const std::int64_t inner = call.op.shape()[3];
  std::memset(call.output, 0, call.op.type.bytes());
  for_each_indexed_row(call.inputs[0].shape(), call.inputs[1], [&](std::int64_t from, std::int64_t to) {
    if (from >= 0) copy_elements(call, to * inner, call.inputs[0], from * inner, inner);
  });
}

void scatter(const Call& call) {
  const std::int64_t inner = call.op.shape()[3];
  const ScatterOp op = call.op.as<ScatterOp>();
  const BinaryOp combine = op == ScatterOp::Add   ? BinaryOp::Add
                           : op == ScatterOp::Mul ? BinaryOp::Mul
                           : op == ScatterOp::Max ? BinaryOp::Max
                                                  : BinaryOp::Min;
  copy_elements(call, 0, call.inputs[0], 0, call.op.type.elements());
  for_each_indexed_row(call.op.shape(), call.inputs[1], [&](std::int64_t to, std::int64_t from) {
    if (to < 0) return;
    if (op == ScatterOp::Assign) return copy_elements(call, to * inner, call.inputs[2], from * inner, inner);
    with_wide_type(call.op.dtype(), [&]<class T>(T) {
      for (std::int64_t i = 0; i < inner; ++i) {
        const T before = number_at<T>({call.output, &call.op.type}, to * inner + i);
        set_number(call, to * inner + i, binary(combine, before, number_at<T>(call.inputs[2], from * inner + i)));
      }
    });
  });
}

}  // namespace weft::reference
