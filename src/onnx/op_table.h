// The ops that ONNX graphs may hold.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "onnx/format/model_proto.h"
#include "runner/value.h"

namespace weft::onnx {

using runner::Value;
using runner::Values;

class OpCall;

/// The newest version of the standard domain that the rows were written against.
constexpr int kLatestOpset = 27;
/// For an op with any number of inputs.
constexpr int kManyInputs = INT32_MAX;

/// A range of opset versions, with both ends included.
struct Opsets {
  int first;
  int last = kLatestOpset;
};

/// One of the functions is set.
struct OpFunction {
  constexpr OpFunction(Tensor (*function)(const Tensor&)) : unary(function) {}
  constexpr OpFunction(Tensor (*function)(const Tensor&, const Tensor&)) : binary(function) {}
  constexpr OpFunction(Tensor (*function)(OpCall&)) : single(function) {}
  constexpr OpFunction(Tensors (*function)(OpCall&)) : several(function) {}
  constexpr OpFunction(Values (*function)(OpCall&)) : general(function) {}

  Tensor (*unary)(const Tensor&) = nullptr;
  Tensor (*binary)(const Tensor&, const Tensor&) = nullptr;
  Tensor (*single)(OpCall&) = nullptr;
  Tensors (*several)(OpCall&) = nullptr;
  Values (*general)(OpCall&) = nullptr;
};

/// An op has a row for each range of opsets in which it differs.
struct OpDef {
  /// Separated by spaces. Outside the standard domain, a name is like "com.microsoft.Gelu".
  std::string_view names;
  Opsets opsets;
  int most_inputs;
  /// All that the code honours, separated by spaces. A node with any other is refused when the model is loaded.
  ///
  ///     axes                    optional, with no default
  ///     axis=-1                 with a default, which may be a number or a word
  ///     mode=constant|edge      only these values, and the first by default. `sparse=0|` allows one alone.
  ///     k!  side!LEFT|RIGHT     required
  ///     to:type!  dtype:type=1  a type that weft has
  std::string_view attributes;
  OpFunction code;
};

using OpDefs = std::span<const OpDef>;

// One for each file in ops/. Add it to the list in op_table.cpp as well.
OpDefs attention_ops();
OpDefs cast_ops();
OpDefs channel_normalization_ops();
OpDefs contrib_attention_ops();
OpDefs contrib_fused_ops();
OpDefs control_ops();
OpDefs convolution_ops();
OpDefs creation_ops();
OpDefs elementwise_ops();
OpDefs image_decoder_ops();
OpDefs indexing_ops();
OpDefs loss_ops();
OpDefs matrix_ops();
OpDefs ml_ops();
OpDefs normalization_ops();
OpDefs optimizer_ops();
OpDefs pool_ops();
OpDefs packed_weight_ops();
OpDefs quantization_ops();
OpDefs recurrent_ops();
OpDefs reduction_ops();
OpDefs resize_ops();
OpDefs sampling_ops();
OpDefs sequence_ops();
OpDefs shape_ops();
OpDefs signal_ops();
OpDefs string_ops();

/// One entry of `OpDef::attributes`.
struct AttributeRule {
  std::string_view name;
  bool is_required = false;
  bool is_type = false;
  /// Empty if any value will do.
  std::vector<std::string_view> choices = {};
  AttributePtr default_value = {};
};

struct OpRow {
  const OpDef* def;
  std::vector<AttributeRule> attributes;
};

/// Empty if weft lacks the op. The name is as in `OpDef::names`.
std::span<const OpRow> rows_of_op(std::string_view name);

}  // namespace weft::onnx
