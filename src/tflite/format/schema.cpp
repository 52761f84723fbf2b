#include "tflite/format/schema.h"

#include <algorithm>

#include "core/check.h"

namespace weft::tflite {
namespace {

// clang-format off
/// Indexed by the schema's BuiltinOperator.
constexpr std::string_view kBuiltinNames[] = {
    "ADD", "AVERAGE_POOL_2D", "CONCATENATION", "CONV_2D", "DEPTHWISE_CONV_2D", "DEPTH_TO_SPACE", "DEQUANTIZE",
    "EMBEDDING_LOOKUP", "FLOOR", "FULLY_CONNECTED", "HASHTABLE_LOOKUP", "L2_NORMALIZATION", "L2_POOL_2D",
    "LOCAL_RESPONSE_NORMALIZATION", "LOGISTIC", "LSH_PROJECTION", "LSTM", "MAX_POOL_2D", "MUL", "RELU", "RELU_N1_TO_1",
    "RELU6", "RESHAPE", "RESIZE_BILINEAR", "RNN", "SOFTMAX", "SPACE_TO_DEPTH", "SVDF", "TANH", "CONCAT_EMBEDDINGS",
    "SKIP_GRAM", "CALL", "CUSTOM", "EMBEDDING_LOOKUP_SPARSE", "PAD", "UNIDIRECTIONAL_SEQUENCE_RNN", "GATHER",
    "BATCH_TO_SPACE_ND", "SPACE_TO_BATCH_ND", "TRANSPOSE", "MEAN", "SUB", "DIV", "SQUEEZE",
    "UNIDIRECTIONAL_SEQUENCE_LSTM", "STRIDED_SLICE", "BIDIRECTIONAL_SEQUENCE_RNN", "EXP", "TOPK_V2", "SPLIT",
    "LOG_SOFTMAX", "DELEGATE", "BIDIRECTIONAL_SEQUENCE_LSTM", "CAST", "PRELU", "MAXIMUM", "ARG_MAX", "MINIMUM", "LESS",
    "NEG", "PADV2", "GREATER", "GREATER_EQUAL", "LESS_EQUAL", "SELECT", "SLICE", "SIN", "TRANSPOSE_CONV",
    "SPARSE_TO_DENSE", "TILE", "EXPAND_DIMS", "EQUAL", "NOT_EQUAL", "LOG", "SUM", "SQRT", "RSQRT", "SHAPE", "POW",
    "ARG_MIN", "FAKE_QUANT", "REDUCE_PROD", "REDUCE_MAX", "PACK", "LOGICAL_OR", "ONE_HOT", "LOGICAL_AND",
    "LOGICAL_NOT", "UNPACK", "REDUCE_MIN", "FLOOR_DIV", "REDUCE_ANY", "SQUARE", "ZEROS_LIKE", "FILL", "FLOOR_MOD",
    "RANGE", "RESIZE_NEAREST_NEIGHBOR", "LEAKY_RELU", "SQUARED_DIFFERENCE", "MIRROR_PAD", "ABS", "SPLIT_V", "UNIQUE",
    "CEIL", "REVERSE_V2", "ADD_N", "GATHER_ND", "COS", "WHERE", "RANK", "ELU", "REVERSE_SEQUENCE", "MATRIX_DIAG",
    "QUANTIZE", "MATRIX_SET_DIAG", "ROUND", "HARD_SWISH", "IF", "WHILE", "NON_MAX_SUPPRESSION_V4",
    "NON_MAX_SUPPRESSION_V5", "SCATTER_ND", "SELECT_V2", "DENSIFY", "SEGMENT_SUM", "BATCH_MATMUL",
    "PLACEHOLDER_FOR_GREATER_OP_CODES", "CUMSUM", "CALL_ONCE", "BROADCAST_TO", "RFFT2D", "CONV_3D", "IMAG", "REAL",
    "COMPLEX_ABS", "HASHTABLE", "HASHTABLE_FIND", "HASHTABLE_IMPORT", "HASHTABLE_SIZE", "REDUCE_ALL",
    "CONV_3D_TRANSPOSE", "VAR_HANDLE", "READ_VARIABLE", "ASSIGN_VARIABLE", "BROADCAST_ARGS", "RANDOM_STANDARD_NORMAL",
    "BUCKETIZE", "RANDOM_UNIFORM", "MULTINOMIAL", "GELU", "DYNAMIC_UPDATE_SLICE", "RELU_0_TO_1",
    "UNSORTED_SEGMENT_PROD", "UNSORTED_SEGMENT_MAX", "UNSORTED_SEGMENT_SUM", "ATAN2", "UNSORTED_SEGMENT_MIN", "SIGN",
    "BITCAST", "BITWISE_XOR", "RIGHT_SHIFT", "STABLEHLO_LOGISTIC", "STABLEHLO_ADD", "STABLEHLO_DIVIDE",
    "STABLEHLO_MULTIPLY", "STABLEHLO_MAXIMUM", "STABLEHLO_RESHAPE", "STABLEHLO_CLAMP", "STABLEHLO_CONCATENATE",
    "STABLEHLO_BROADCAST_IN_DIM", "STABLEHLO_CONVOLUTION", "STABLEHLO_SLICE", "STABLEHLO_CUSTOM_CALL",
    "STABLEHLO_REDUCE", "STABLEHLO_ABS", "STABLEHLO_AND", "STABLEHLO_COSINE", "STABLEHLO_EXPONENTIAL",
    "STABLEHLO_FLOOR", "STABLEHLO_LOG", "STABLEHLO_MINIMUM", "STABLEHLO_NEGATE", "STABLEHLO_OR", "STABLEHLO_POWER",
    "STABLEHLO_REMAINDER", "STABLEHLO_RSQRT", "STABLEHLO_SELECT", "STABLEHLO_SUBTRACT", "STABLEHLO_TANH",
    "STABLEHLO_SCATTER", "STABLEHLO_COMPARE", "STABLEHLO_CONVERT", "STABLEHLO_DYNAMIC_SLICE",
    "STABLEHLO_DYNAMIC_UPDATE_SLICE", "STABLEHLO_PAD", "STABLEHLO_IOTA", "STABLEHLO_DOT_GENERAL",
    "STABLEHLO_REDUCE_WINDOW", "STABLEHLO_SORT", "STABLEHLO_WHILE", "STABLEHLO_GATHER", "STABLEHLO_TRANSPOSE",
    "DILATE", "STABLEHLO_RNG_BIT_GENERATOR", "REDUCE_WINDOW", "STABLEHLO_COMPOSITE", "STABLEHLO_SHIFT_LEFT",
    "STABLEHLO_CBRT", "STABLEHLO_CASE"
};
// clang-format on

struct TypeRow {
  std::string_view name;
  std::optional<DType> dtype = {};
};

/// Indexed by the schema's TensorType.
constexpr TypeRow kTypes[] = {
    {"float32", DType::Float32},
    {"float16", DType::Float16},
    {"int32", DType::Int32},
    {"uint8", DType::UInt8},
    {"int64", DType::Int64},
    {"string", DType::String},
    {"bool", DType::Bool},
    {"int16", DType::Int16},
    {"complex64", DType::Complex64},
    {"int8", DType::Int8},
    {"float64", DType::Float64},
    {"complex128"},
    {"uint64", DType::UInt64},
    {"resource"},
    {"variant"},
    {"uint32", DType::UInt32},
    {"uint16", DType::UInt16},
    {"int4", DType::Int8},
    {"bfloat16", DType::BFloat16},
};

enum class FieldType : std::uint8_t { Byte, Int, Float, Ints, Floats, Harmless };

struct Field {
  std::string_view name;
  FieldType type = FieldType::Int;
  int fallback = 0;
};

/// The members of the schema's unions BuiltinOptions and BuiltinOptions2 whose fields weft reads.
struct OptionsKind {
  enum : std::uint16_t {
    Conv2D = 1,
    DepthwiseConv2D = 2,
    Pool2D = 5,
    FullyConnected = 8,
    Softmax = 9,
    Concatenation = 10,
    Add = 11,
    L2Norm = 12,
    LocalResponseNormalization = 13,
    ResizeBilinear = 15,
    Reshape = 17,
    SpaceToDepth = 19,
    Mul = 21,
    Gather = 23,
    Reducer = 27,
    Sub = 28,
    Div = 29,
    Squeeze = 30,
    SequenceRnn = 31,
    StridedSlice = 32,
    Split = 35,
    Cast = 37,
    ArgMax = 40,
    TransposeConv = 49,
    SparseToDense = 50,
    Shape = 55,
    ArgMin = 57,
    Pack = 59,
    OneHot = 61,
    Unpack = 64,
    SequenceLstm = 71,
    ResizeNearestNeighbor = 74,
    LeakyRelu = 75,
    MirrorPad = 77,
    SplitV = 79,
    Unique = 80,
    ReverseSequence = 87,
    If = 92,
    While = 93,
    DepthToSpace = 94,
    BatchMatMul = 101,
    Cumsum = 102,
    Conv3D = 106,
    Bucketize = 115,
    Gelu = 116,
    StableHloComposite = kSecondUnion + 21,
  };
};

struct OptionTable {
  int member;
  /// In the schema's order, up to the first without a name.
  Field fields[8];
};

constexpr Field byte_field(std::string_view name, int fallback = 0) { return {name, FieldType::Byte, fallback}; }
constexpr Field float_field(std::string_view name) { return {name, FieldType::Float}; }
/// A field that is safe to ignore: it repeats what the tensors say, chooses among kernels, or is one that TFLite no
/// longer reads.
constexpr Field harmless(std::string_view name) { return {name, FieldType::Harmless}; }
constexpr Field dilation(std::string_view name) { return {name, FieldType::Int, 1}; }

constexpr Field kPadding = byte_field("padding"), kActivation = byte_field("fused_activation_function"),
                kAsymmetric = byte_field("asymmetric_quantize_inputs"), kBiasType = harmless("quantized_bias_type"),
                kStrideW = {"stride_w"}, kStrideH = {"stride_h"}, kDilationW = dilation("dilation_w_factor"),
                kDilationH = dilation("dilation_h_factor"), kCellClip = float_field("cell_clip"),
                kProjectionClip = float_field("proj_clip");

// Members that are not here have no fields, or belong to ops that weft lacks.
constexpr OptionTable kOptionTables[] = {
    {OptionsKind::Conv2D, {kPadding, kStrideW, kStrideH, kActivation, kDilationW, kDilationH, kBiasType}},
    {OptionsKind::DepthwiseConv2D,
     {kPadding, kStrideW, kStrideH, harmless("depth_multiplier"), kActivation, kDilationW, kDilationH}},
    {OptionsKind::Pool2D, {kPadding, kStrideW, kStrideH, {"filter_width"}, {"filter_height"}, kActivation}},
    {OptionsKind::FullyConnected,
     {kActivation, byte_field("weights_format"), byte_field("keep_num_dims"), kAsymmetric, kBiasType}},
    {OptionsKind::Softmax, {float_field("beta")}},
    {OptionsKind::Concatenation, {{"axis"}, kActivation}},
    {OptionsKind::Add, {kActivation, harmless("pot_scale_int16")}},
    {OptionsKind::L2Norm, {kActivation}},
    {OptionsKind::LocalResponseNormalization,
     {{"radius"}, float_field("bias"), float_field("alpha"), float_field("beta")}},
    {OptionsKind::ResizeBilinear,
     {harmless("new_height"), harmless("new_width"), byte_field("align_corners"), byte_field("half_pixel_centers")}},
    {OptionsKind::Reshape, {{"new_shape", FieldType::Ints}}},
    {OptionsKind::SpaceToDepth, {{"block_size"}}},
    {OptionsKind::Mul, {kActivation}},
    {OptionsKind::Gather, {{"axis"}, {"batch_dims"}}},
    {OptionsKind::Reducer, {byte_field("keep_dims")}},
    {OptionsKind::Sub, {kActivation, harmless("pot_scale_int16")}},
    {OptionsKind::Div, {kActivation}},
    {OptionsKind::Squeeze, {{"squeeze_dims", FieldType::Ints}}},
    {OptionsKind::SequenceRnn, {byte_field("time_major"), kActivation, kAsymmetric}},
    {OptionsKind::StridedSlice,
     {{"begin_mask"}, {"end_mask"}, {"ellipsis_mask"}, {"new_axis_mask"}, {"shrink_axis_mask"}, byte_field("offset")}},
    {OptionsKind::Split, {harmless("num_splits")}},
    {OptionsKind::Cast, {harmless("in_data_type"), harmless("out_data_type")}},
    {OptionsKind::ArgMax, {harmless("output_type")}},
    {OptionsKind::TransposeConv, {kPadding, kStrideW, kStrideH, kActivation, kBiasType}},
    {OptionsKind::SparseToDense, {harmless("validate_indices")}},
    {OptionsKind::Shape, {harmless("out_type")}},
    {OptionsKind::ArgMin, {harmless("output_type")}},
    {OptionsKind::Pack, {harmless("values_count"), {"axis"}}},
    {OptionsKind::OneHot, {{"axis"}}},
    {OptionsKind::Unpack, {harmless("num"), {"axis"}}},
    {OptionsKind::SequenceLstm,
     {kActivation, kCellClip, kProjectionClip, byte_field("time_major"), kAsymmetric,
      byte_field("diagonal_recurrent_tensors")}},
    {OptionsKind::ResizeNearestNeighbor, {byte_field("align_corners"), byte_field("half_pixel_centers")}},
    {OptionsKind::LeakyRelu, {float_field("alpha")}},
    {OptionsKind::MirrorPad, {byte_field("mode")}},
    {OptionsKind::SplitV, {harmless("num_splits")}},
    {OptionsKind::Unique, {harmless("idx_out_type")}},
    {OptionsKind::ReverseSequence, {{"seq_dim"}, {"batch_dim"}}},
    {OptionsKind::If, {{"then_subgraph_index"}, {"else_subgraph_index"}}},
    {OptionsKind::While, {{"cond_subgraph_index"}, {"body_subgraph_index"}}},
    {OptionsKind::DepthToSpace, {{"block_size"}}},
    {OptionsKind::BatchMatMul, {byte_field("adj_x"), byte_field("adj_y"), kAsymmetric}},
    {OptionsKind::Cumsum, {byte_field("exclusive"), byte_field("reverse")}},
    {OptionsKind::Conv3D,
     {kPadding, {"stride_d"}, kStrideW, kStrideH, kActivation, dilation("dilation_d_factor"), kDilationW, kDilationH}},
    {OptionsKind::Bucketize, {{"boundaries", FieldType::Floats}}},
    {OptionsKind::Gelu, {byte_field("approximate")}},
    // The decomposition of a composite has its attributes built in.
    {OptionsKind::StableHloComposite,
     {harmless("name"),
      {"decomposition_subgraph_index"},
      harmless("composite_attributes"),
      harmless("composite_attributes_format"),
      harmless("version")}},
};

template <class T>
std::vector<double> as_doubles(const std::vector<T>& values) {
  return {values.begin(), values.end()};
}

std::vector<double> read_field(const Table& table, int position, const Field& field) {
  switch (field.type) {
    case FieldType::Byte:
      return {static_cast<double>(table.scalar(position, static_cast<std::int8_t>(field.fallback)))};
    case FieldType::Int:
      return {static_cast<double>(table.scalar<std::int32_t>(position, field.fallback))};
    case FieldType::Float:
      return {table.scalar<float>(position)};
    case FieldType::Ints:
      return as_doubles(table.vector<std::int32_t>(position));
    case FieldType::Floats:
      return as_doubles(table.vector<float>(position));
    case FieldType::Harmless:
      break;
  }
  return {};
}

}  // namespace

std::string builtin_name(int code) {
  return code >= 0 && code < std::ssize(kBuiltinNames) ? std::string(kBuiltinNames[code])
                                                       : fmt::format("builtin op {}", code);
}

bool is_builtin_name(std::string_view name) { return std::ranges::count(kBuiltinNames, name) > 0; }

std::optional<DType> dtype_of_code(std::int64_t code) {
  return code >= 0 && code < std::ssize(kTypes) ? kTypes[code].dtype : std::nullopt;
}

std::string type_name(std::int64_t code) {
  return code >= 0 && code < std::ssize(kTypes) ? std::string(kTypes[code].name) : fmt::format("number {}", code);
}

void read_options(int member, const Table& table, OperatorDef& node) {
  const auto* known = std::ranges::find(kOptionTables, member, &OptionTable::member);
  int position = 0;
  if (known != std::end(kOptionTables)) {
    for (const Field& field : known->fields) {
      if (field.name.empty()) break;
      std::vector<double> numbers = read_field(table, position++, field);
      const bool is_default = numbers.empty() || (field.type != FieldType::Ints && field.type != FieldType::Floats &&
                                                  numbers[0] == field.fallback);
      if (!numbers.empty()) node.options.push_back({std::string(field.name), std::move(numbers), is_default});
    }
  }
  for (; position < table.field_count(); ++position) {
    if (table.has(position)) node.obstacle = fmt::format("field {} of its options is newer than weft", position);
  }
}

}  // namespace weft::tflite
