#include "backend/reference/kernels.h"
#include "backend/reference/scalar.h"
#include "core/sampling.h"

namespace weft::reference {

double number_at(const ArrayView& array, std::int64_t index) {
  double value = 0;
  with_element_type(array.type->dtype, [&]<class T>(T) { value = array.as<T>()[index]; });
  return value;
}

void set_number(const Call& call, std::int64_t index, double value) {
  with_element_type(call.op.dtype(), [&]<class T>(T) {
    call.out<T>()[index] = std::same_as<T, std::int32_t> ? static_cast<T>(to_int32(value)) : static_cast<T>(value);
  });
}

std::int64_t Cursor::next() {
  const std::int64_t current = offset_;
  for (int axis = shape_.rank() - 1; axis >= 0; --axis) {
    offset_ += strides_[axis];
    if (++index_[axis] < shape_[axis]) break;
    offset_ -= strides_[axis] * shape_[axis];
    index_[axis] = 0;
  }
  return current;
}

void iota(const Call& call) {
  for (std::int64_t i = 0; i < call.op.shape()[0]; ++i) call.out<std::int32_t>()[i] = static_cast<std::int32_t>(i);
}

void random(const Call& call) {
  const std::int64_t count = call.op.type.elements();
  const Distribution distribution = call.op.as<RandomAttrs>().distribution;
  for (std::int64_t i = 0; i < count; ++i) {
    call.out<float>()[i] =
        random_value(distribution, call.inputs[0].as<std::uint32_t>(), static_cast<std::uint32_t>(i));
  }
}

void elementwise(const Call& call) {
  const Operation& op = call.op;
  const std::span<const ArrayView> in = call.inputs;
  const std::int64_t count = op.type.elements();
  const auto cursor = [&](int input) { return Cursor(op.shape(), broadcast_strides(in[input].shape(), op.shape())); };
  if (op.is(Prim::Cast)) {
    for (std::int64_t i = 0; i < count; ++i) set_number(call, i, number_at(in[0], i));
  } else if (op.is(Prim::Unary)) {
    const UnaryAttrs& attrs = op.as<UnaryAttrs>();
    with_element_type(op.dtype(), [&]<class T>(T) {
      for (std::int64_t i = 0; i < count; ++i) call.out<T>()[i] = unary(attrs, in[0].as<T>()[i]);
    });
  } else if (op.is(Prim::Binary)) {
    const BinaryOp kind = op.as<BinaryOp>();
    Cursor a = cursor(0);
    Cursor b = cursor(1);
    with_element_type(op.dtype(), [&]<class T>(T) {
      for (std::int64_t i = 0; i < count; ++i) {
        call.out<T>()[i] = binary(kind, in[0].as<T>()[a.next()], in[1].as<T>()[b.next()]);
      }
    });
  } else if (op.is(Prim::Compare)) {
    Cursor a = cursor(0);
    Cursor b = cursor(1);
    for (std::int64_t i = 0; i < count; ++i) {
      call.out<bool>()[i] = compare(op.as<CompareOp>(), number_at(in[0], a.next()), number_at(in[1], b.next()));
    }
  } else {
    Cursor condition = cursor(0);
    Cursor a = cursor(1);
    Cursor b = cursor(2);
    for (std::int64_t i = 0; i < count; ++i) {
      const double choices[] = {number_at(in[2], b.next()), number_at(in[1], a.next())};
      set_number(call, i, choices[in[0].as<bool>()[condition.next()] ? 1 : 0]);
    }
  }
}

}  // namespace weft::reference
