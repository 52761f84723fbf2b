#include "ops/arguments.h"

#include <algorithm>

#include "core/numbers.h"
#include "ops/primitives.h"
#include "weft/ops/creation.h"
#include "weft/ops/math.h"

namespace weft {

void require_dtype(const Check& check, std::string_view name, const Tensor& x, DType dtype) {
  check(x.dtype() == dtype, "{} must be {}, got {}", name, dtype, x.dtype());
}

void require_rank(const Check& check, std::string_view name, const Tensor& x, int rank) {
  check(x.rank() == rank, "{} must have rank {}, got {}", name, rank, x.shape());
}

void require_min_rank(const Check& check, std::string_view name, const Tensor& x, int rank) {
  check(x.rank() >= rank, "{} must have rank {} or more, got {}", name, rank, x.shape());
}

void require_indices(const Check& check, std::string_view name, const Tensor& x, int rank) {
  require_dtype(check, name, x, DType::Int32);
  require_rank(check, name, x, rank);
}

void require_same_shape(const Check& check, const Tensor& a, const Tensor& b) {
  check(a.shape() == b.shape(), "shapes {} and {} must be equal", a.shape(), b.shape());
}

void require_sizes(const Check& check, const Shape& shape) {
  for (const std::int64_t size : shape) check(size >= 0, "shape {} has a negative size", shape);
}

const Tensor& as_real(const Check& check, const Tensor& x) {
  check(x.dtype() != DType::String && x.dtype() != DType::Complex64, "{} tensors are not supported", x.dtype());
  return x;
}

Tensor as_number(const Check& check, const Tensor& x) {
  return as_real(check, x).dtype() == DType::Bool ? prim::convert(x, DType::Int32) : x;
}

Tensor as_float(const Check& check, const Tensor& x) { return x.dtype() == DType::Float64 ? x : as_float32(check, x); }

std::pair<Tensor, Tensor> as_floats(const Check& check, const Tensor& a, const Tensor& b) {
  const DType dtype = a.dtype() == DType::Float64 || b.dtype() == DType::Float64 ? DType::Float64 : DType::Float32;
  return {cast(as_real(check, a), dtype), cast(as_real(check, b), dtype)};
}

Tensor as_float32(const Check& check, const Tensor& x) { return prim::convert(as_real(check, x), DType::Float32); }

void require_integers(const Check& check, std::string_view name, const Tensor& x) {
  check(is_integer(x.dtype()), "{} must be integers, got {}", name, x.dtype());
}

Tensor as_indices(const Check& check, std::string_view name, const Tensor& x) {
  require_integers(check, name, x);
  return prim::convert(is_widening(x.dtype(), DType::Int32) ? x : clip_by_value(x, INT32_MIN, INT32_MAX), DType::Int32);
}

Tensor as_scalar(const Check& check, std::string_view name, const Tensor& value, DType dtype) {
  if (!value.defined()) return zeros({}, dtype);
  check(value.size() == 1, "{} must be a scalar, got {}", name, value.shape());
  if (!Node::of(value).literal || dtype == DType::String) common_dtype(check, value.dtype(), dtype);
  return cast(prim::reshape(value, {}), dtype);
}

DType common_dtype(const Check& check, DType a, DType b) {
  if (a == b) return a;
  const auto [lesser, greater] =
      std::minmax(a, b, [](DType x, DType y) { return traits_of(x).kind < traits_of(y).kind; });
  const bool loses_digits = greater == DType::Complex64 && lesser == DType::Float64;
  check(greater != DType::String && !loses_digits, "cannot mix {} and {}", a, b);
  if (!is_integer(greater) && traits_of(lesser).kind != traits_of(greater).kind) return greater;
  for (const DType dtype : {a, b, DType::Int16, DType::Int32, DType::Int64, DType::Float32}) {
    if (is_widening(a, dtype) && is_widening(b, dtype)) return dtype;
  }
  check.fail("no type holds both {} and {}; cast one of them", a, b);
}

std::pair<Tensor, Tensor> promote(const Check& check, const Tensor& a, const Tensor& b) {
  if (a.rank() != 0 && b.rank() != 0 && a.shape() != b.shape()) check.broadcast(a.shape(), b.shape());
  const auto yields_to = [](const Tensor& number, DType other) {
    const std::optional<double>& value = Node::of(number).literal;
    return value && is_extended(other) && (is_floating(other) || (is_integer(number.dtype()) && holds(other, *value)));
  };
  const DType dtype = yields_to(a, b.dtype())   ? b.dtype()
                      : yields_to(b, a.dtype()) ? a.dtype()
                                                : common_dtype(check, a.dtype(), b.dtype());
  return {cast(a, dtype), cast(b, dtype)};
}

Ints resolve_axes(const Check& check, const Ints& axes, int rank) {
  if (axes.empty()) return Ints::sequence(rank);
  Ints resolved;
  for (const std::int64_t axis : axes) resolved.push_back(check.axis(axis, rank));
  std::sort(resolved.begin(), resolved.end());
  return {resolved.begin(), std::unique(resolved.begin(), resolved.end())};
}

Ints per_axis(const Check& check, std::string_view name, const Ints& values, int count) {
  check(values.size() == 1 || values.size() == count, "{} {} must have 1 or {} entries", name, values, count);
  for (const std::int64_t value : values) check(value > 0, "{} {} must be positive", name, values);
  return values.size() == count ? values : Ints::filled(count, values[0]);
}

std::int64_t checked_sum(const Check& check, std::int64_t a, std::int64_t b) {
  std::int64_t total = 0;
  check(!__builtin_add_overflow(a, b, &total), "size {} + {} is too large", a, b);
  return total;
}

std::int64_t checked_product(const Check& check, std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  check(!__builtin_mul_overflow(a, b, &product), "size {} * {} is too large", a, b);
  return product;
}

std::int32_t checked_int32(const Check& check, std::int64_t value) {
  check(std::in_range<std::int32_t>(value), "{} does not fit in int32", value);
  return static_cast<std::int32_t>(value);
}

Tensor int_vector(const Check& check, const Ints& values) {
  return generate<std::int32_t>({std::ssize(values)}, [&](std::int64_t i) { return checked_int32(check, values[i]); });
}

}  // namespace weft
