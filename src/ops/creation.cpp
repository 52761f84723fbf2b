#include "weft/ops/creation.h"

#include <cmath>

#include "core/numbers.h"
#include "ops/arguments.h"
#include "ops/primitives.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/shape.h"

namespace weft {

Tensor scalar(double value, DType dtype) {
  Check{"scalar"}(dtype != DType::String, "the number {} cannot be a string", value);
  if (dtype == DType::Complex64) return cast(value, dtype);
  std::uint64_t element = 0;
  set_number(&element, dtype, 0, value);
  return tensor(&element, 1, dtype, {});
}

Tensor fill(const Shape& shape, const Tensor& value) {
  const Check check{"fill"};
  require_sizes(check, shape);
  return prim::broadcast(as_scalar(check, "value", value, value.dtype()), shape);
}

Tensor zeros(const Shape& shape, DType dtype) {
  require_sizes(Check{"zeros"}, shape);
  return prim::broadcast(dtype == DType::String ? tensor({std::string()}, Shape{}) : scalar(0, dtype), shape);
}

Tensor ones(const Shape& shape, DType dtype) {
  const Check check{"ones"};
  require_sizes(check, shape);
  check(dtype != DType::String, "string tensors are not supported");
  return prim::broadcast(scalar(1, dtype), shape);
}

Tensor zeros_like(const Tensor& x) { return zeros(x.shape(), x.dtype()); }
Tensor ones_like(const Tensor& x) { return ones(x.shape(), x.dtype()); }

Tensor range(double start, double stop, double step, DType dtype) {
  const Check check{"range"};
  check(step != 0, "step must not be 0");
  check(is_floating(dtype) || is_integer(dtype), "dtype must be a float or an integer, got {}", dtype);
  if (stop < start && step == 1) step = -1;
  const double count = std::ceil((stop - start) / step);
  check(count <= INT32_MAX && std::isfinite(step), "cannot count from {} to {} by {}", start, stop, step);
  const Shape shape = {static_cast<std::int64_t>(std::max(count, 0.0))};
  const auto element = [&](std::int64_t i) { return start + static_cast<double>(i) * step; };
  if (dtype == DType::Float32) return generate<float>(shape, element);
  const double last = element(std::max<std::int64_t>(shape[0] - 1, 0));
  // The elements are computed as doubles, which hold every integer only up to 2^53.
  const auto fits = [&](double value) { return holds(dtype, std::trunc(value)) && std::abs(value) <= 0x1p53; };
  check(is_floating(dtype) || (fits(start) && fits(last)), "{} to {} does not fit in {}", start, stop, dtype);
  if (dtype == DType::Int32) return generate<std::int32_t>(shape, element);
  return cast(generate<double>(shape, element), dtype);
}

Tensor linspace(double start, double stop, std::int64_t count) {
  Check{"linspace"}(count > 0, "count must be positive, got {}", count);
  const double step = count > 1 ? (stop - start) / static_cast<double>(count - 1) : 0;
  return generate<float>({count}, [&](std::int64_t i) { return start + static_cast<double>(i) * step; });
}

Tensor eye(std::int64_t rows, std::optional<std::int64_t> columns, const Shape& batch_shape, DType dtype) {
  const Shape shape = batch_shape.append({rows, columns.value_or(rows)});
  require_sizes(Check{"eye"}, shape);
  return prim::broadcast(cast(equal(prim::iota(rows, 0, 2), prim::iota(shape.back(), 1, 2)), dtype), shape);
}

Tensor one_hot(const Tensor& indices, std::int64_t depth, const OneHotOptions& options) {
  const Check check{"one_hot"};
  check(depth >= 0, "depth must not be negative, got {}", depth);
  const int axis = check.axis(options.axis, indices.rank() + 1);
  const Tensor hot =
      equal(expand_dims(as_indices(check, "indices", indices), axis), prim::iota(depth, axis, indices.rank() + 1));
  if (options.on_value == 1 && options.off_value == 0) return cast(hot, options.dtype);
  return where(hot, scalar(options.on_value, options.dtype), scalar(options.off_value, options.dtype));
}

Tensor diag(const Tensor& x) {
  const Shape shape = x.shape().append(x.shape());
  const Tensor flat = prim::pad(flatten(x), zeros({}, x.dtype()), {shape.elements()}, {0, x.size() + 1});
  return prim::reshape(flat, shape);
}

Tensors meshgrid(const Tensors& vectors, GridIndexing indexing) {
  Ints axes = Ints::sequence(vectors.size());
  if (indexing == GridIndexing::Cartesian && vectors.size() >= 2) std::swap(axes[0], axes[1]);
  Shape shape;
  for (const std::int64_t axis : axes) shape.push_back(vectors[axis].size());
  const Shape units = Ints::filled(vectors.size(), 1);
  Tensors grids;
  for (std::size_t i = 0; i < vectors.size(); ++i) {
    const Tensor line = prim::reshape(vectors[i], units.with(static_cast<int>(axes[i]), vectors[i].size()));
    grids.push_back(prim::broadcast(line, shape));
  }
  return grids;
}

}  // namespace weft
