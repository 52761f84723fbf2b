// The ops that graphs may hold.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "graph_model/ops/signature.h"
#include "graph_model/run/runner_names.h"
#include "weft/graph_model.h"

namespace weft::tf {

class OpCall;

/// One of the four functions is set.
struct OpDef {
  using Unary = Tensor (*)(const Tensor&);
  using Binary = Tensor (*)(const Tensor&, const Tensor&);
  using Single = Tensor (*)(OpCall&);
  using General = Values (*)(OpCall&);

  constexpr OpDef(std::string_view op_names, Unary function) : names(op_names), unary(function) {}
  constexpr OpDef(std::string_view op_names, Binary function) : names(op_names), binary(function) {}
  constexpr OpDef(std::string_view op_names, Single function) : names(op_names), single(function) {}
  constexpr OpDef(std::string_view op_names, General function) : names(op_names), general(function) {}

  /// Separated by spaces.
  std::string_view names;
  Unary unary = nullptr;
  Binary binary = nullptr;
  Single single = nullptr;
  General general = nullptr;
};

using OpDefs = std::span<const OpDef>;

OpDefs array_ops();
OpDefs audio_ops();
OpDefs control_ops();
OpDefs convolution_ops();
OpDefs creation_ops();
OpDefs ctc_ops();
OpDefs decoding_ops();
OpDefs detection_ops();
OpDefs diagonal_ops();
OpDefs example_ops();
OpDefs gradient_ops();
OpDefs image_ops();
OpDefs indexing_ops();
OpDefs list_ops();
OpDefs math_ops();
OpDefs matrix_ops();
OpDefs normalization_ops();
OpDefs quantization_ops();
OpDefs random_ops();
OpDefs reduction_ops();
OpDefs sparse_ops();
OpDefs special_ops();
OpDefs spectral_ops();
OpDefs string_ops();
OpDefs table_ops();
OpDefs text_conversion_ops();
OpDefs type_ops();
OpDefs variable_ops();

enum class OpGroup : std::uint8_t {
  Computing,
  /// Its results are elements of its inputs, and so need no rounding.
  Moving,
  /// It passes values on, which may be handles.
  Control,
};

struct BuiltinOp {
  /// Null if there is no such op.
  const OpDef* code = nullptr;
  const OpSignature* signature = nullptr;
  OpGroup group = OpGroup::Computing;
};

BuiltinOp find_builtin_op(std::string_view name);

/// The bit for an attribute in `BoundOp::must_read`. No op has as many as 64 attributes.
constexpr std::uint64_t attribute_bit(std::size_t position) { return std::uint64_t{1} << position % 64; }

/// A node's op, with all that can be settled before it runs.
struct BoundOp : BuiltinOp {
  BoundOp() = default;
  explicit BoundOp(const NodeDef& node);

  /// A bit for each of the node's attributes that it would be wrong to ignore.
  std::uint64_t must_read = 0;
  bool is_refused = false;
  std::vector<DataType> output_types;
};

/// Never changed: registering an op makes a new one.
using RegisteredOps = std::shared_ptr<const std::map<std::string, GraphOp, std::less<>>>;

/// Null until the first is registered.
RegisteredOps registered_ops();
Values call_registered_op(const GraphOp& op, OpCall& call);

}  // namespace weft::tf
