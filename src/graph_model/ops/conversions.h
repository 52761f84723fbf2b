// Between the types that a graph declares, and those of the tensors that it is given or computes.
#pragma once

#include "graph_model/format/data_type.h"
#include "graph_model/run/runner_names.h"

namespace weft::tf {

/// An integer or a float at the width of `type`, if that is of the same kind. Any other tensor stays as it is.
/// TF.js's converter stores every constant in 32 bits, and many ops give positions as int32.
Tensor in_declared_width(const Tensor& x, DataType type);

/// The 16-bit floats. They are held as float32, rounded to their values, since every back end has fast float32 kernels.
inline bool is_short_float(DataType type) { return type == DataType::Half || type == DataType::Bfloat16; }
/// The nearest values of a short float, with ties to even. For other types and dtypes, `x` itself.
Tensor rounded_to(const Tensor& x, DataType type);

/// Whether `held` is int32 for a narrower integer type. TF.js gives a uint8 picture as int32, and it stays int32 while
/// ops only move it: it is nearly always cast to float next, and a GPU has no narrow integers.
bool is_promoted_integer(DType held, DType declared);

/// What `can_feed` allows, as the input's type. An int32 gives a uint32 its bits. Otherwise, an integer that is
/// converted and does not fit is an error, which names the input.
Tensor fed_as(const Tensor& x, DataType type, std::string_view name);

}  // namespace weft::tf
