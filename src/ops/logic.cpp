#include "weft/ops/logic.h"

#include <limits>

#include "ops/arguments.h"
#include "ops/primitives.h"
#include "weft/ops/math.h"
#include "weft/ops/reduce.h"
#include "weft/ops/shape.h"

namespace weft {
namespace {

bool order_satisfies(CompareOp op, int order) {
  switch (op) {
    case CompareOp::Equal:
      return order == 0;
    case CompareOp::NotEqual:
      return order != 0;
    case CompareOp::Less:
      return order < 0;
    case CompareOp::LessEqual:
      return order <= 0;
    case CompareOp::Greater:
      return order > 0;
    case CompareOp::GreaterEqual:
      return order >= 0;
  }
  return false;
}

Tensor compare_strings(const Check& check, CompareOp op, const Tensor& a, const Tensor& b) {
  const Shape shape = check.broadcast(a.shape(), b.shape());
  const Tensor x = prim::broadcast(a, shape), y = prim::broadcast(b, shape);
  const auto left = x.data<std::string>(), right = y.data<std::string>();
  return generate<bool>(shape, [&](std::int64_t i) { return order_satisfies(op, left[i].compare(right[i])); });
}

Tensor comparison(std::string_view name, CompareOp op, const Tensor& a, const Tensor& b) {
  const Check check{name};
  const auto [x, y] = promote(check, a, b);
  if (x.dtype() == DType::String) return compare_strings(check, op, x, y);
  if (x.dtype() == DType::Complex64 && (op == CompareOp::Equal || op == CompareOp::NotEqual)) {
    const Tensor parts = prim::compare(op, prim::as_pairs(x), prim::as_pairs(y));
    return op == CompareOp::Equal ? all(parts, -1) : any(parts, -1);
  }
  return prim::compare(op, as_number(check, x), as_number(check, y));
}

/// `dtype` is Bool, or Int32 to accept any integer type.
void require_bits(const Check& check, std::string_view name, const Tensor& x, DType dtype) {
  dtype == DType::Bool ? require_dtype(check, name, x, dtype) : require_integers(check, name, x);
}

Tensor on_bits(std::string_view name, BinaryOp op, DType dtype, const Tensor& a, const Tensor& b) {
  const Check check{name};
  require_bits(check, "a", a, dtype);
  require_bits(check, "b", b, dtype);
  const auto [x, y] = promote(check, a, b);
  return prim::binary(op, x, y);
}

Tensor invert_bits(std::string_view name, DType dtype, const Tensor& x) {
  require_bits(Check{name}, "x", x, dtype);
  return prim::unary(x, UnaryOp::Not);
}

Tensor compare_with_infinity(std::string_view name, CompareOp op, const Tensor& x) {
  const Tensor magnitude = x.dtype() == DType::Complex64 ? abs(x) : abs(as_float(Check{name}, x));
  return comparison(name, op, magnitude, std::numeric_limits<float>::infinity());
}

}  // namespace

Tensor equal(const Tensor& a, const Tensor& b) { return comparison("equal", CompareOp::Equal, a, b); }
Tensor not_equal(const Tensor& a, const Tensor& b) { return comparison("not_equal", CompareOp::NotEqual, a, b); }
Tensor less(const Tensor& a, const Tensor& b) { return comparison("less", CompareOp::Less, a, b); }
Tensor less_equal(const Tensor& a, const Tensor& b) { return comparison("less_equal", CompareOp::LessEqual, a, b); }
Tensor greater(const Tensor& a, const Tensor& b) { return comparison("greater", CompareOp::Greater, a, b); }
Tensor greater_equal(const Tensor& a, const Tensor& b) {
  return comparison("greater_equal", CompareOp::GreaterEqual, a, b);
}

Tensor is_nan(const Tensor& x) { return not_equal(as_real(Check{"is_nan"}, x), x); }
Tensor is_inf(const Tensor& x) { return compare_with_infinity("is_inf", CompareOp::Equal, x); }
Tensor is_finite(const Tensor& x) { return compare_with_infinity("is_finite", CompareOp::Less, x); }

Tensor logical_and(const Tensor& a, const Tensor& b) {
  return on_bits("logical_and", BinaryOp::And, DType::Bool, a, b);
}
Tensor logical_or(const Tensor& a, const Tensor& b) { return on_bits("logical_or", BinaryOp::Or, DType::Bool, a, b); }
Tensor logical_xor(const Tensor& a, const Tensor& b) {
  return on_bits("logical_xor", BinaryOp::Xor, DType::Bool, a, b);
}
Tensor logical_not(const Tensor& x) { return invert_bits("logical_not", DType::Bool, x); }

Tensor where(const Tensor& condition, const Tensor& a, const Tensor& b) {
  const Check check{"where"};
  require_dtype(check, "the condition", condition, DType::Bool);
  const auto [x, y] = promote(check, a, b);
  check.broadcast(condition.shape(), x.shape());
  check.broadcast(condition.shape(), y.shape());
  if (x.dtype() != DType::Complex64) return prim::select(condition, x, y);
  return prim::as_complex(prim::select(expand_dims(condition, -1), prim::as_pairs(x), prim::as_pairs(y)));
}

Tensor bitwise_and(const Tensor& a, const Tensor& b) {
  return on_bits("bitwise_and", BinaryOp::And, DType::Int32, a, b);
}
Tensor bitwise_or(const Tensor& a, const Tensor& b) { return on_bits("bitwise_or", BinaryOp::Or, DType::Int32, a, b); }
Tensor bitwise_xor(const Tensor& a, const Tensor& b) {
  return on_bits("bitwise_xor", BinaryOp::Xor, DType::Int32, a, b);
}
Tensor bitwise_not(const Tensor& x) { return invert_bits("bitwise_not", DType::Int32, x); }
Tensor left_shift(const Tensor& x, const Tensor& count) {
  return on_bits("left_shift", BinaryOp::ShiftLeft, DType::Int32, x, count);
}
Tensor right_shift(const Tensor& x, const Tensor& count) {
  return on_bits("right_shift", BinaryOp::ShiftRight, DType::Int32, x, count);
}

}  // namespace weft
