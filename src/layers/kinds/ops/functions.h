// The functions of "Op" layers that take more than a line. `op_layer.cpp` has their signatures.
#pragma once

#include "layers/kinds/ops/arguments.h"
#include "weft/ops/reduce.h"

namespace weft::layer_impl {

using Args = const OpArguments&;
using Reducer = Tensor(const Tensor& x, const Ints& axes, bool keep_dims);

/// Without an axis, Keras works on the flattened tensor.
Tensor flat_unless_axis(Args a);
/// Over "axis", where an empty list means no axis and None means all.
Tensor reduce_op(Args a, const Tensor& x, Reducer* reduce);
/// The same for a maximum or a minimum, whose gradient equal values share.
Tensor extreme_over_axis(Args a, const Tensor& x, bool largest);
/// Float64 stays so, and all else becomes float32.
Tensor as_real(const Tensor& x);
Tensor divide_op(Args a);
Tensor mean_op(Args a);
Tensor position_of_extreme(Args a, Tensor (*find)(const Tensor&, int));
Tensor scan_op(Args a, Tensor (*scan)(const Tensor&, int, const ScanOptions&));
/// The norm of order "ord" over "axis".
Tensor norm_op(Args a, bool keep_dims);
Tensor normalize_op(Args a);
Tensor softmax_op(Args a, bool logarithm);
Tensor cast_op(Args a);
Tensor one_hot_op(Args a);
Tensor clip_op(Args a);
Tensor round_op(Args a);
Tensor range_op(Args a);
Tensor matmul_op(Args a);
Tensor einsum_op(Args a);
Tensor bias_add_op(Args a);
Tensor resize_op(Args a);
Tensor pad_op(Args a);
Tensor broadcast_op(Args a);
Tensor expand_dims_op(Args a);
Tensor move_axes_op(Args a);
Tensor roll_op(Args a);
Tensor repeat_op(Args a);
Tensor take_op(Args a);
Tensor tile_op(Args a);
Tensor select_op(Args a);
Tensors split_op(Args a, int axis);
DataFormat block_format(Args a);

}  // namespace weft::layer_impl
