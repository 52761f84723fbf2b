// The tables of functions that an "Op" layer can stand for, one for each file.
#pragma once

#include "layers/kinds/ops/functions.h"

namespace weft::layer_impl {

using In = const Tensor&;

/// `names` holds each name that the function has, between bars and without underscores.
template <class Function>
struct NamedOp {
  std::string_view names;
  Function* function;
  /// See `OpArguments`. The functions of one or two tensors have none of their own.
  std::string_view signature = {};
};

using OneOutputOp = NamedOp<Tensor(Args)>;
using ManyOutputsOp = NamedOp<Tensors(Args)>;

struct OpTable {
  std::span<const OneOutputOp> with_one_output;
  std::span<const ManyOutputsOp> with_many_outputs = {};
};

std::span<const NamedOp<Tensor(In)>> unary_ops();
std::span<const NamedOp<Tensor(In, In)>> binary_ops();
// These are only for `keras.ops`: TensorFlow has other functions under many of their names.
OpTable array_ops();
OpTable image_ops();
OpTable linalg_ops();
OpTable nn_ops();
OpTable signal_ops();
OpTable statistics_ops();

constexpr std::string_view kReduction = "x|input_tensor|input axis|reduction_indices keepdims|keep_dims";

inline Tensor as_bool(In x) { return cast(x, DType::Bool); }
/// int32 [count].
Tensor numbers_below(std::int64_t count);
/// Moves these axes to the end, in this order.
Tensor axes_last(const Tensor& x, const Ints& axes);
/// int32 [count, length]: the positions that each of a row of windows covers, with the first at `start`.
Tensor window_positions(std::int64_t count, std::int64_t length, std::int64_t stride, std::int64_t dilation = 1,
                        std::int64_t start = 0);
/// Undoes a gather at such positions, by adding up: two axes from `axis` on become one of `size`.
Tensor overlap_add(const Tensor& windows, int axis, const Tensor& positions, std::int64_t size);
/// The argument as one positive size for each of `rank` axes.
Ints sizes_argument(Args a, std::string_view name, int rank, const Ints& fallback = {});
Padding::Mode padding_argument(Args a);
bool has_channels_first(Args a);
/// Of matrices whose rows and columns are these axes, largest first, along the last axis.
Tensor singular_values(const Tensor& x, int row_axis = -2, int column_axis = -1);

}  // namespace weft::layer_impl
