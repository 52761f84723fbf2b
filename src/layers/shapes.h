// Shapes come from calling the layers on tensors that have no values, so no layer has a second, symbolic form.
#pragma once

#include "core/tensor_type.h"
#include "layers/network.h"

namespace weft::layer_impl {

struct NodeShapes {
  /// -1 where the size follows from one that the model's inputs leave open.
  std::vector<TensorType> outputs;
};

/// A tensor that ops can be recorded on, but whose value cannot be read.
Tensor placeholder(const Shape& shape, DType dtype);

/// `shape`, with `batch` for an open first size and `size` for any other open one.
Shape with_open_sizes(Shape shape, std::int64_t batch, std::int64_t size);

/// Placeholders for the inputs, with some size wherever the model leaves one open.
Tensors placeholder_inputs(const Network& network);

/// Sets to -1 the sizes that the other shape does not share.
void open_what_differs(Shape& shape, const Shape& other);

bool knows_inputs(const Network& network);
/// One entry for each node. This also makes the weights that are missing.
std::vector<NodeShapes> trace_shapes(const Network& network);
/// The same, but empty if an input's shape is unknown, or leaves sizes open that the layers turn out to need.
std::vector<NodeShapes> try_trace_shapes(const Network& network);
/// The error that the model gives on placeholders of every size that is tried. Empty if one of them fits, or if an
/// input leaves sizes open, since other sizes may then fit.
std::string trace_failure(const Network& network);
/// Makes the model's missing weights, if it knows its inputs.
void ensure_built(const Layer& model);

}  // namespace weft::layer_impl
