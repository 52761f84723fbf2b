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

/// `x`, whose values can be had only if all of `condition` is true. That fails now if the condition is on the host.
Tensor checked(const Tensor& x, const Tensor& condition, std::string_view message);

/// Replaces each NaN. A tensor that is not of floats stays as it is.
Tensor nan_as(const Tensor& x, double value);
/// The values of a real tensor.
std::vector<double> reals_of(const Tensor& x);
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

/// The length of a range, in the arithmetic of `T`. It is 0 if the step leads away from the limit.
template <class T>
std::int64_t range_length(T start, T limit, T delta) {
  if (delta == 0) fail("the step of a range must not be 0");
  if (delta > 0 ? start >= limit : start <= limit) return 0;
  double length = 0;
  if constexpr (std::is_integral_v<T>) {
    const auto distance = [](T a, T b) {
      return static_cast<std::uint64_t>(std::max(a, b)) - static_cast<std::uint64_t>(std::min(a, b));
    };
    const std::uint64_t whole_steps = (distance(start, limit) - 1) / distance(delta, 0);
    length = static_cast<double>(whole_steps) + 1;
  } else {
    length = std::ceil(std::abs((limit - start) / delta));
  }
  if (!(length <= INT32_MAX)) fail("cannot count from {} to {} by {}", start, limit, delta);
  require_room(static_cast<std::int64_t>(length), sizeof(T));
  return static_cast<std::int64_t>(length);
}

/// Calls `visit` with a float, a double or an int64, whichever computes as `dtype` does.
template <class Visit>
auto with_arithmetic_of(DType dtype, const Visit& visit) {
  if (dtype == DType::Float64) return visit(double{});
  return is_floating(dtype) ? visit(float{}) : visit(std::int64_t{});
}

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
