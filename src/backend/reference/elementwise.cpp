#include <cstring>

#include "backend/reference/kernels.h"
#include "backend/reference/scalar.h"
#include "core/sampling.h"

namespace weft::reference {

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
  // Native types skip the conversions, as eager code on a few elements comes this way.
  const auto for_type = [](DType dtype, const auto& loop) {
    if (is_native(dtype)) {
      with_element_type(dtype, [&]<class T>(T) {
        loop([](const ArrayView& x, std::int64_t i) { return x.as<T>()[i]; },
             [](const Call& to, std::int64_t i, T value) { to.out<T>()[i] = value; });
      });
    } else {
      with_wide_type(dtype, [&]<class T>(T) { loop(number_at<T>, set_number<T>); });
    }
  };
  if (op.is(Prim::Cast)) {
    cast_numbers(in[0].data, in[0].type->dtype, call.output, op.dtype(), count);
  } else if (op.is(Prim::Unary)) {
    const UnaryAttrs& attrs = op.as<UnaryAttrs>();
    for_type(op.dtype(), [&](const auto& read, const auto& write) {
      for (std::int64_t i = 0; i < count; ++i) write(call, i, unary(attrs, read(in[0], i)));
    });
  } else if (op.is(Prim::Binary)) {
    const BinaryOp kind = op.as<BinaryOp>();
    Cursor a = cursor(0);
    Cursor b = cursor(1);
    for_type(op.dtype(), [&](const auto& read, const auto& write) {
      for (std::int64_t i = 0; i < count; ++i) {
        write(call, i, binary(kind, read(in[0], a.next()), read(in[1], b.next()), op.dtype()));
      }
    });
  } else if (op.is(Prim::Compare)) {
    Cursor a = cursor(0);
    Cursor b = cursor(1);
    for_type(in[0].type->dtype, [&](const auto& read, const auto&) {
      for (std::int64_t i = 0; i < count; ++i) {
        call.out<bool>()[i] = compare(op.as<CompareOp>(), read(in[0], a.next()), read(in[1], b.next()));
      }
    });
  } else {
    Cursor condition = cursor(0);
    Cursor a = cursor(1);
    Cursor b = cursor(2);
    const std::size_t bytes = element_bytes(op.dtype());
    for (std::int64_t i = 0; i < count; ++i) {
      const char* const choices[] = {in[2].as<char>() + b.next() * bytes, in[1].as<char>() + a.next() * bytes};
      std::memcpy(call.out<char>() + i * bytes, choices[in[0].as<bool>()[condition.next()] ? 1 : 0], bytes);
    }
  }
}

}  // namespace weft::reference
