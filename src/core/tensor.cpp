// Tensors from C++ values.
#include "weft/tensor.h"

#include <limits>

#include "core/check.h"
#include "core/node.h"

namespace weft {

Tensor tensor(const void* elements, std::size_t count, DType dtype, const Shape& shape) {
  TensorType type{Check{"tensor"}.resolve(shape, static_cast<std::int64_t>(count)), dtype};
  const std::size_t bytes = type.bytes();
  if (dtype != DType::String) return Node::stored(std::move(type), Buffer::copy_of(elements, bytes));
  const auto* strings = static_cast<const std::string*>(elements);
  return Node::stored(std::move(type), Buffer::of_strings({strings, strings + count}));
}

Tensor tensor(const std::vector<bool>& values, const Shape& shape) {
  const std::vector<std::uint8_t> bytes(values.begin(), values.end());
  return tensor(bytes.data(), bytes.size(), DType::Bool, shape);
}

Tensor Tensor::from_number(double value, DType dtype) {
  if (dtype == DType::Float32) return tensor({static_cast<float>(value)}, {});
  if (dtype == DType::Bool) return tensor({value != 0}, {});
  using Int32 = std::numeric_limits<std::int32_t>;
  Check{"tensor"}(value >= Int32::min() && value <= Int32::max(), "{} does not fit in int32", value);
  return tensor({static_cast<std::int32_t>(value)}, {});
}

void Tensor::require_one_element() const {
  Check{"item"}(size() == 1, "the tensor must have one element, but its shape is {}", shape());
}

}  // namespace weft
