// What several groups of ops share.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph_model/run/op_call.h"

namespace weft::tf {

/// Wraps int32 values around as the narrower integer `type` does. Other types leave them as they are.
Tensor wrap_to(const Tensor& x, DataType type);
/// The bits of an integer type, or 32 if it is no narrower than that.
int bit_width(DataType type);
/// Adds axes of size 1 at the end, up to this rank.
Tensor with_trailing_ones(const Tensor& x, int rank);
/// Shapes a vector to broadcast along the channels of `x`.
Tensor per_channel(const Tensor& values, const Tensor& x, DataFormat format);
/// Applies the ops that a `_Fused*` node lists to its product.
Tensor apply_fused_ops(OpCall& call, Tensor product);
/// Inputs 1 to 3 and the masks describe a slice of `x`. The second replaces that slice with input 4.
Tensor strided_slice_of(OpCall& call, const Tensor& x);
Tensor update_strided_slice(OpCall& call, const Tensor& x);
/// Where each row starts, and where the last ends. Throws unless they rise from 0 to at most `total`.
Ints row_splits(OpCall& call, int input, std::int64_t total);
/// Throws unless the whole text, but for white space around it, is a number of this type.
double parse_number(std::string_view text, DType dtype);
Tensor numbers_as(const std::vector<double>& values, DType dtype, const Shape& shape = {-1});

inline Shape leading_axes(const Tensor& x, int trailing) {
  if (x.rank() < trailing) fail("an input needs rank {} or more, and has shape {}", trailing, x.shape());
  return x.shape().drop_last(trailing);
}
inline Shape row_shape(const Tensor& x) {
  leading_axes(x, 1);
  return x.shape().drop_first(1);
}
inline const Tensor& with_rank(const Tensor& x, int rank) {
  if (x.rank() != rank) fail("an input needs rank {}, and has shape {}", rank, x.shape());
  return x;
}

}  // namespace weft::tf
