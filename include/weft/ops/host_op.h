// Ops that users write as C++ loops.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>

#include "weft/tensor.h"

namespace weft {

/// Row-major elements in host memory, valid during one call of a host op.
struct HostArray {
  Shape shape;
  DType dtype = DType::Float32;
  void* elements = nullptr;

  /// `T` must match `dtype`.
  template <Element T = float>
  std::span<const T> data() const {
    return {static_cast<const T*>(checked(dtype_of<T>)), static_cast<std::size_t>(shape.elements())};
  }
  template <Element T = float>
  std::span<T> mutable_data() {
    return {static_cast<T*>(checked(dtype_of<T>)), static_cast<std::size_t>(shape.elements())};
  }

 private:
  void* checked(DType expected) const;
};

/// Sets every element of `output` from `inputs` alone, and uses no `Tensor`. Several threads may call it at once.
using HostFunction = std::function<void(std::span<const HostArray> inputs, HostArray& output)>;
/// Records the op, with the shape and dtype of its result.
using HostOp = std::function<Tensor(const Tensors& inputs, const Shape& shape, DType dtype)>;

/// Makes an op that is lazy and that `compile` can trace, on float32, int32 and bool. Make it once and keep it, so that
/// its plans are reused. `custom_grad` gives it a gradient.
HostOp host_op(std::string name, HostFunction function);

}  // namespace weft
