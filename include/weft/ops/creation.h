// Ops that make tensors.
#pragma once

#include <cstdint>
#include <optional>

#include "weft/tensor.h"

namespace weft {

Tensor scalar(double value, DType dtype = DType::Float32);
/// Repeats a scalar, which also gives the dtype.
Tensor fill(const Shape& shape, const Tensor& value);
/// The zero of strings is the empty string.
Tensor zeros(const Shape& shape, DType dtype = DType::Float32);
Tensor ones(const Shape& shape, DType dtype = DType::Float32);
Tensor zeros_like(const Tensor& x);
Tensor ones_like(const Tensor& x);
/// `start`, `start + step`, ... up to, but without, `stop`. A step of 1 counts down if `stop` is below `start`.
Tensor range(double start, double stop, double step = 1, DType dtype = DType::Float32);
/// `count` evenly spaced values, with both ends.
Tensor linspace(double start, double stop, std::int64_t count);
/// An identity matrix, repeated over `batch_shape`. It is square unless `columns` is given.
Tensor eye(std::int64_t rows, std::optional<std::int64_t> columns = {}, const Shape& batch_shape = {},
           DType dtype = DType::Float32);

struct OneHotOptions {
  double on_value = 1;
  double off_value = 0;
  DType dtype = DType::Int32;
  /// Where the new axis goes.
  int axis = -1;
};

/// An index outside [0, depth) gives a row of `off_value`.
Tensor one_hot(const Tensor& indices, std::int64_t depth, const OneHotOptions& options = {});
/// The tensor of shape [s..., s...] that has `x`, of shape [s...], on its diagonal.
Tensor diag(const Tensor& x);

/// Cartesian ("xy") swaps the first two axes of Matrix ("ij").
enum class GridIndexing : std::uint8_t { Cartesian, Matrix };

/// One grid of coordinates for each vector.
Tensors meshgrid(const Tensors& vectors, GridIndexing indexing = GridIndexing::Cartesian);

}  // namespace weft
