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

Tensor Tensor::literal(bool value) { return tensor({value}, {}); }

Tensor Tensor::literal(std::int64_t value) {
  if (!std::in_range<std::int32_t>(value)) return tensor({value}, {});
  Tensor scalar = tensor({static_cast<std::int32_t>(value)}, {});
  Node::of(scalar).literal = static_cast<double>(value);
  return scalar;
}

Tensor Tensor::literal(std::uint64_t value) {
  return std::in_range<std::int64_t>(value) ? literal(static_cast<std::int64_t>(value)) : tensor({value}, {});
}

Tensor Tensor::literal(double value) {
  Tensor scalar = tensor({static_cast<float>(value)}, {});
  Node::of(scalar).literal = value;
  return scalar;
}

void Tensor::require_one_element() const {
  Check{"item"}(size() == 1, "the tensor must have one element, but its shape is {}", shape());
}

}  // namespace weft
