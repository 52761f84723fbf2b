#include "graph_model/ops/support.h"

#include <algorithm>

#include "graph_model/ops/common.h"

namespace weft::tf {
namespace {

struct AttributeRow {
  /// Separated by spaces, as are the others. Empty for all ops.
  std::string_view ops;
  std::string_view attributes;
  std::string_view values = {};
};

constexpr AttributeRow kHarmless[] = {
    // These choose among ways to compute one result.
    {"",
     "use_cudnn_on_gpu useCudnnOnGpu use_locking parallel_iterations config config_proto executor_type "
     "allowed_devices grad_a grad_b grad_x grad_y sparse_gradient"},
    {"TensorArrayV3", "clear_after_read identical_element_shapes"},
    {"Gather ResourceGather", "validate_indices"},
    // weft always gives the exact, sorted or zeroed result, which is valid for any value of these.
    {"ApproxTopK", "recall_target reduction_input_size_override aggregate_to_topk"},
    {"TopK TopKV2", "sorted"},
    {"Empty", "init"},
    // These repeat what the inputs and the handles show.
    {"", "T num_args element_dtype output_shapes"},
    {"AccumulateNV2 ParallelConcat PlaceholderWithDefault VarHandleOp Variable VariableV2", "shape"},
    {"AssignAddVariableOp AssignSubVariableOp AssignVariableOp ResourceScatterAdd ResourceScatterSub "
     "ResourceScatterUpdate VarHandleOp",
     "dtype"},
    // These are names and messages, and the library never prints.
    {"", "debug_name tensor_array_name use_node_name_sharing"},
    {"Assert Copy DebugIdentity DebugIdentityV2 PreventGradient Print PrintV2",
     "message summarize first_n output_stream end tensor_name device_name debug_ops_spec debug_urls gated_grpc op_name "
     "output_slot tfdbg_context_id tfdbg_run_id circular_buffer_size"},
    // The scheduler and the model's state read these, so the op does not.
    {"", "container shared_name"},
    {"Enter RefEnter", "frame_name is_constant"},
};

/// Where weft has fewer values than TensorFlow, or the definition does not list them. With none, only the default.
constexpr AttributeRow kOnlyValues[] = {
    {"", "data_format", "NHWC NDHWC NWC CHANNELS_LAST NCHW NCDHW NCW CHANNELS_FIRST"},
    {"", "filter_format padding_list num_host_args tensor_debug_mode"},
    {"", "fused_ops",
     "BiasAdd Add Prelu FusedBatchNorm NoOp Relu Relu6 Elu LeakyRelu Sigmoid Tanh GeluExact GeluApproximate "
     "_FusedHardSwish"},
    {"", "bad_indices_policy", "DEFAULT ERROR IGNORE"},
    {"", "dct_method", "INTEGER_FAST INTEGER_ACCURATE"},
    {"", "fill_mode", "CONSTANT REFLECT WRAP NEAREST"},
    {"", "interpolation", "BILINEAR NEAREST"},
    {"", "kernel_type", "lanczos1 lanczos3 lanczos5 gaussian box triangle keyscubic mitchellcubic"},
    {"", "row_partition_types", "FIRST_DIM_SIZE VALUE_ROWIDS ROW_SPLITS"},
    {"AsString", "fill", "0 + -"},
    {"", "encoding input_encoding output_encoding", "UTF-8 UTF8"},
};

/// The ops that lack a type which TensorFlow's have.
constexpr std::pair<DataType, std::string_view> kMissingTypes[] = {
    {DataType::Complex64,
     "Acos Acosh Asin Asinh Atan Atanh Cholesky ClipByValue Cos Cosh Cumprod Cumsum Expm1 Log1p LogMatrixDeterminant "
     "MatrixDeterminant MatrixInverse MatrixSolve MatrixTriangularSolve Prod Qr Rsqrt SegmentProd SegmentProdV2 "
     "Sigmoid "
     "Sign Sin Sinh SquaredDifference StringFormat Tan Tanh UnsortedSegmentProd Where Xdivy Xlog1py Xlogy"},
    {DataType::Double, "ResizeNearestNeighborGrad"},
    {DataType::String, "ScatterNd TensorScatterAdd"},
};

bool has_word(std::string_view words, std::string_view word) {
  while (!words.empty()) {
    if (equal_ignoring_case(take_word(words), word)) return true;
  }
  return false;
}

/// The rows by attribute.
using AttributeIndex = std::unordered_multimap<std::string_view, const AttributeRow*>;

AttributeIndex index_of(std::span<const AttributeRow> rows) {
  AttributeIndex index;
  for (const AttributeRow& row : rows) {
    for (std::string_view names = row.attributes; !names.empty();) index.emplace(take_word(names), &row);
  }
  return index;
}

const AttributeRow* find_row(const AttributeIndex& index, std::string_view op, std::string_view attribute) {
  for (auto [entry, end] = index.equal_range(attribute); entry != end; ++entry) {
    if (entry->second->ops.empty() || has_word(entry->second->ops, op)) return entry->second;
  }
  return nullptr;
}

bool takes_type(const NodeDef& node, const BuiltinOp& op, DataType type) {
  if (type == DataType::Resource || type == DataType::Variant) return op.group == OpGroup::Control;
  return dtype_for(type) && std::none_of(std::begin(kMissingTypes), std::end(kMissingTypes), [&](const auto& row) {
           return row.first == type && has_word(row.second, node.op);
         });
}

bool repeats_an_output_label(std::string_view equation) {
  const std::string_view labels = equation.substr(equation.find('>') + 1);
  return equation.find('>') != std::string_view::npos && std::any_of(labels.begin(), labels.end(), [&](char label) {
           return std::isalpha(static_cast<unsigned char>(label)) != 0 && labels.find(label) != labels.rfind(label);
         });
}

/// What follows the attribute's name in the message, or nothing if all is well.
std::string fault_in(const NodeDef& node, const BuiltinOp& op, const Attr& attr) {
  if (attr.kind == Attr::Kind::Type) {
    for (const std::int64_t number : attr.ints) {
      const DataType type = data_type_from_number(number);
      if (!takes_type(node, op, type)) return fmt::format("has the unsupported type {}", name_of(type));
    }
  }
  const AttrSignature* known = op.signature->find(attr.name);
  if (known == nullptr) return is_harmless(node.op, attr.name) ? "" : "is not one that weft knows";
  if (known->is_default(attr)) return {};
  static const AttributeIndex only_values = index_of(kOnlyValues);
  const AttributeRow* only = find_row(only_values, node.op, attr.name);
  if (only != nullptr && only->values.empty()) return "is supported only at its default";
  for (const std::string& text : attr.strings) {
    const auto is_given = [&](std::string_view choice) { return equal_ignoring_case(choice, text); };
    const bool allowed =
        only != nullptr ? has_word(only->values, text) || (attr.name == "fill" && text == " ")
        : attr.name == "equation"
            ? !repeats_an_output_label(text)
            : known->choices.empty() || std::any_of(known->choices.begin(), known->choices.end(), is_given);
    if (!allowed) return fmt::format("has the unsupported value '{}'", text);
  }
  return {};
}

}  // namespace

bool is_harmless(std::string_view op, std::string_view attribute) {
  static const AttributeIndex harmless = index_of(kHarmless);
  return find_row(harmless, op, attribute) != nullptr;
}

std::vector<std::string> refusals_of(const NodeDef& node, const BuiltinOp& op) {
  std::vector<std::string> reasons;
  for (const Attr& attr : node.attrs) {
    const std::string fault = fault_in(node, op, attr);
    if (!fault.empty()) reasons.push_back(fmt::format("attribute '{}' {}", attr.name, fault));
  }
  return reasons;
}

}  // namespace weft::tf
