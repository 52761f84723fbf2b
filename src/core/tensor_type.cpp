#include "core/tensor_type.h"

#include "core/check.h"
#include "weft/limits.h"

namespace weft {

std::size_t TensorType::bytes() const {
  const auto width = static_cast<std::int64_t>(element_bytes(dtype));
  const std::int64_t count = elements();
  const std::int64_t limit = std::min<std::int64_t>(limits().tensor_bytes, PTRDIFF_MAX);
  // Ops loop over the other axes of an empty tensor, and add to them, so it is bounded as if each 0 were 1.
  std::int64_t extent = std::max<std::int64_t>(count, 1);
  if (count == 0) {
    for (const std::int64_t dim : shape) extent *= std::max<std::int64_t>(dim, 1);
  }
  std::int64_t total = 0;
  if (__builtin_mul_overflow(extent, width, &total) || total > limit) {
    fail("a tensor of {} is too large: the limit tensor_bytes is {}", to_string(*this), limit);
  }
  return static_cast<std::size_t>(count * width);
}

std::string to_string(const TensorType& type) { return fmt::format("{}{}", type.dtype, type.shape); }

Ints contiguous_strides(const Shape& shape) {
  Ints strides = Ints::filled(shape.size(), 1);
  for (int i = shape.rank() - 1; i > 0; --i) strides[i - 1] = strides[i] * shape[i];
  return strides;
}

Ints broadcast_strides(const Shape& shape, const Shape& target) {
  Ints strides = Ints::filled(target.size(), 0);
  std::int64_t stride = 1;
  for (int i = 1; i <= shape.rank(); ++i) {
    const std::int64_t dim = shape[shape.rank() - i];
    if (dim != 1) strides[target.rank() - i] = stride;
    stride *= dim;
  }
  return strides;
}

}  // namespace weft
