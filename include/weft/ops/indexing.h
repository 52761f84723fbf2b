// Ops that read or write at int32 indices.
#pragma once

#include <cstdint>

#include "weft/tensor.h"

namespace weft {

/// What an index outside its axis does. The error comes at the call if the indices are known, and otherwise when they
/// are computed. The scatter ops always throw.
enum class OutOfRange : std::uint8_t { Throw, Zero };

/// Replaces `axis` with the axes of `indices`. The first `batch_dims` axes of both go together.
Tensor gather(const Tensor& x, const Tensor& indices, int axis = 0, int batch_dims = 0,
              OutOfRange out_of_range = OutOfRange::Throw);
/// The last axis of `indices` holds coordinates in the first axes of `x`.
Tensor gather_nd(const Tensor& x, const Tensor& indices, OutOfRange out_of_range = OutOfRange::Throw);
/// Picks along one axis, with `indices` of the same rank. Other axes broadcast, and negative indices count from the
/// end.
Tensor take_along_axis(const Tensor& x, const Tensor& indices, int axis, OutOfRange out_of_range = OutOfRange::Throw);
/// Reverses the first `lengths[i]` entries along `sequence_axis`, for each i along `batch_axis`.
Tensor reverse_sequence(const Tensor& x, const Tensor& lengths, int sequence_axis, int batch_axis = 0);

/// Adds `updates` into zeros of `shape`, at coordinates as in `gather_nd`. An index out of range is an error.
Tensor scatter_nd(const Tensor& indices, const Tensor& updates, const Shape& shape);
/// A copy of `x` with some slices replaced. Of two updates to one place, the later wins.
Tensor tensor_scatter_update(const Tensor& x, const Tensor& indices, const Tensor& updates);
Tensor tensor_scatter_add(const Tensor& x, const Tensor& indices, const Tensor& updates);
Tensor tensor_scatter_max(const Tensor& x, const Tensor& indices, const Tensor& updates);
Tensor tensor_scatter_min(const Tensor& x, const Tensor& indices, const Tensor& updates);
/// A copy of `x` with `update` written along `axis`, from the integer scalar `offset` on. The offset is an input of the
/// plan, so one plan serves every position. One that does not fit is an error. Where nothing else holds `x`, as with a
/// variable that a compiled function assigns the result to, the CPU writes in place.
Tensor update_slice(const Tensor& x, const Tensor& update, int axis, const Tensor& offset);
/// `indices` is a scalar, [n] or [n, rank], and `values` a scalar or [n]. The default value is zero if left out.
Tensor sparse_to_dense(const Tensor& indices, const Tensor& values, const Shape& shape,
                       const Tensor& default_value = {});

// The shapes of these depend on values, so they compute their arguments at once, and `compile` cannot trace them.

/// The coordinates [count, rank] of the elements that are true, or not zero.
Tensor where_indices(const Tensor& condition);
/// The slices of `x` where `mask`, which covers the axes from `axis` on, is true.
Tensor boolean_mask(const Tensor& x, const Tensor& mask, int axis = 0);

}  // namespace weft
