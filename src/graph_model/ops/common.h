// What several groups of ops share.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph_model/ops/conversions.h"
#include "graph_model/run/op_call.h"
#include "weft/ops/image.h"

namespace weft::tf {

constexpr double kSeluScale = 1.0507009873554805, kSeluScaledAlpha = 1.7580993408473768;

/// Replaces each NaN. A tensor that is not of floats stays as it is.
Tensor nan_as(const Tensor& x, double value);
/// 0, 1, 2 and so on, as int32.
Tensor positions_below(std::int64_t count);

/// The node's attributes, with positions in float32 as TensorFlow has them.
image::ResizeOptions resize_options(const OpCall& call);

/// Whether the node's `bad_indices_policy` lets indices lie outside.
bool ignores_bad_indices(const OpCall& call);
using Scatter = Tensor (*)(const Tensor& x, const Tensor& indices, const Tensor& updates);
/// Scatters under the node's `bad_indices_policy`.
Tensor scatter_by_policy(const OpCall& call, Scatter scatter, const Tensor& x, const Tensor& indices,
                         const Tensor& updates);

/// Adds axes of size 1 at the end, up to this rank.
Tensor with_trailing_ones(const Tensor& x, int rank);
/// Shapes a vector to broadcast along the channels of `x`.
Tensor per_channel(const Tensor& values, const Tensor& x, DataFormat format);
/// Applies the ops that a `_Fused*` node lists to its product.
Tensor apply_fused_ops(OpCall& call, Tensor product);
/// Inputs 1 to 3 and the masks describe a slice of `x`. The second replaces that slice with input 4.
Tensor strided_slice_of(OpCall& call, const Tensor& x);
Tensor update_strided_slice(OpCall& call, const Tensor& x);
/// An input of any integer type as int32, which must hold it.
Tensor index_input(OpCall& call, int input);
/// Where each row starts, and where the last ends. Throws unless they rise from 0 to at most `total`.
Ints row_splits(OpCall& call, int input, std::int64_t total);
/// A vector. Throws unless each text, but for white space around it, is a number of this type.
Tensor parse_numbers(std::span<const std::string> texts, DType dtype);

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
