#include "tflite/format/reader.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/check.h"
#include "core/numbers.h"
#include "core/tensor_type.h"
#include "tflite/format/constants.h"
#include "tflite/format/schema.h"
#include "weft/limits.h"

namespace weft::tflite {
namespace {

// The positions of fields in the schema's tables.
struct ModelField {
  enum : std::uint8_t { Version, OperatorCodes, Subgraphs, Description, Buffers, Signatures = 7 };
};
struct CodeField {
  enum : std::uint8_t { ShortCode, CustomName, Version, Code };
};
struct BufferField {
  enum : std::uint8_t { Data, Offset, Size };
};
struct SubgraphField {
  enum : std::uint8_t { Tensors, Inputs, Outputs, Operators, Name };
};
struct TensorField {
  enum : std::uint8_t {
    Shape,
    Type,
    Buffer,
    Name,
    Quantization,
    IsVariable,
    Sparsity,
    Signature,
    HasRank,
    External = 10
  };
};
struct QuantizationField {
  enum : std::uint8_t { Scale = 2, ZeroPoint, DetailsType, Axis = 6 };
};
struct OperatorField {
  enum : std::uint8_t { Code, Inputs, Outputs, OptionsType, Options, Custom, Options2Type = 11, Options2 };
};
struct SignatureField {
  enum : std::uint8_t { Inputs, Outputs, Key, Subgraph = 4 };
};

struct TensorMapField {
  enum : std::uint8_t { Name, TensorIndex };
};

constexpr std::uint32_t kSchemaVersion = 3;

int checked_index(std::int64_t index, std::size_t count, std::string_view what) {
  if (index < 0 || index >= count) fail("damaged: it refers to {} {}, but there are {}", what, index, count);
  return static_cast<int>(index);
}

void read_quantization(const Table& table, TensorDef& tensor) {
  if (table.scalar<std::uint8_t>(QuantizationField::DetailsType) != 0) {
    tensor.obstacle = "its quantization is custom or in blocks";
    return;
  }
  Quantization found{table.vector<float>(QuantizationField::Scale),
                     table.vector<std::int64_t>(QuantizationField::ZeroPoint)};
  const std::size_t count = found.scales.size();
  // Old converters write a scale of 0 for none.
  if (count == 0 || !is_integer(tensor.dtype) || (count == 1 && found.scales[0] == 0)) return;
  if (found.zero_points.size() <= 1)
    found.zero_points.resize(count, found.zero_points.empty() ? 0 : found.zero_points[0]);
  // A bias may repeat the axis of its filter.
  if (count > 1 && tensor.shape.rank() > 1) found.axis = table.scalar<std::int32_t>(QuantizationField::Axis);
  if (found.zero_points.size() != count ||
      (count > 1 && (found.axis < 0 || found.axis >= tensor.shape.rank() || tensor.shape[found.axis] != count))) {
    fail("{} scales and {} zero points do not fit axis {} of {}", count, found.zero_points.size(), found.axis,
         tensor.shape);
  }
  for (std::size_t i = 0; i < count; ++i) {
    if (!std::isfinite(found.scales[i]) || found.scales[i] < 0 || !holds(tensor.dtype, found.zero_points[i])) {
      fail("{} cannot have scale {} and zero point {}", tensor.dtype, found.scales[i], found.zero_points[i]);
    }
  }
  tensor.quantization = std::move(found);
}

class ModelReader {
 public:
  explicit ModelReader(ModelBytes& bytes) : bytes_(bytes) {}

  ModelDef read() {
    const Table root = Table::root(bytes_);
    const auto version = root.scalar<std::uint32_t>(ModelField::Version);
    if (version != kSchemaVersion)
      fail("it has version {} of TFLite's schema, and weft reads {}", version, kSchemaVersion);
    for (const Table& buffer : root.tables(ModelField::Buffers)) buffers_.push_back(range_of(buffer));
    codes_ = root.tables(ModelField::OperatorCodes);
    ModelDef model{.description = root.string(ModelField::Description)};
    for (const Table& subgraph : root.tables(ModelField::Subgraphs)) model.subgraphs.push_back(read_subgraph(subgraph));
    if (model.subgraphs.empty()) fail("it has no graph");
    for (const Table& signature : root.tables(ModelField::Signatures)) {
      model.signatures.push_back(read_signature(signature, model));
    }
    return model;
  }

 private:
  /// Weights that FlatBuffers' 2 GB cannot hold follow the tables.
  ByteRange range_of(const Table& buffer) const {
    const ByteRange outside{buffer.scalar<std::uint64_t>(BufferField::Offset),
                            buffer.scalar<std::uint64_t>(BufferField::Size)};
    if (outside.offset <= 1) return buffer.elements(BufferField::Data, 1);
    bytes_.require(outside);
    return outside;
  }

  std::vector<Table> counted(std::vector<Table> tables, std::int64_t& total, std::string_view what) {
    total += std::ssize(tables);
    if (total > limits().model_nodes)
      fail("it has more than limits().model_nodes, {}, of {}", limits().model_nodes, what);
    return tables;
  }

  static std::vector<int> tensor_list(const Table& table, int field, const SubgraphDef& graph, bool may_be_absent) {
    std::vector<int> list = table.vector<std::int32_t>(field);
    for (const int index : list) {
      if (index != kNoTensor || !may_be_absent) checked_index(index, graph.tensors.size(), "tensor");
    }
    return list;
  }

  SubgraphDef read_subgraph(const Table& table) {
    SubgraphDef graph{.name = table.string(SubgraphField::Name)};
    const std::vector<Table> operators = counted(table.tables(SubgraphField::Operators), operators_, "operators");
    for (const Table& each : counted(table.tables(SubgraphField::Tensors), tensors_, "tensors")) {
      TensorDef& tensor = graph.tensors.emplace_back(TensorDef{.name = each.string(TensorField::Name)});
      try {
        read_tensor(each, tensor);
      } catch (const Error& error) {
        fail("tensor '{}': {}", tensor.name, error.what());
      }
    }
    graph.inputs = tensor_list(table, SubgraphField::Inputs, graph, false);
    graph.outputs = tensor_list(table, SubgraphField::Outputs, graph, false);
    for (const Table& each : operators) graph.operators.push_back(read_operator(each, graph));
    return graph;
  }

  void read_tensor(const Table& table, TensorDef& tensor) {
    tensor.shape = table.vector<std::int32_t>(TensorField::Shape);
    const Shape signature = table.vector<std::int32_t>(TensorField::Signature);
    if (std::ranges::any_of(tensor.shape, [](std::int64_t size) { return size < -1; }) ||
        std::ranges::any_of(signature, [](std::int64_t size) { return size < -1; })) {
      fail("its shape {} or {} is negative", tensor.shape, signature);
    }
    // Files from before `has_rank` do not tell a scalar from any shape.
    if (!tensor.shape.empty() || table.scalar<std::uint8_t>(TensorField::HasRank) != 0) {
      tensor.signature = signature.empty() ? tensor.shape : signature;
    }
    const int code = table.scalar<std::uint8_t>(TensorField::Type);
    const std::optional<DType> dtype = dtype_of_code(code);
    if (!dtype) tensor.obstacle = fmt::format("its type is {}", type_name(code));
    if (table.has(TensorField::External)) tensor.obstacle = "its values are in another file";
    if (!tensor.obstacle.empty()) return;
    tensor.dtype = *dtype;
    read_quantization(table.table(TensorField::Quantization), tensor);

    const auto buffer = table.scalar<std::uint32_t>(TensorField::Buffer);
    Encoding encoding{buffer == 0 ? ByteRange{} : buffers_[checked_index(buffer, buffers_.size(), "buffer")],
                      code == kInt4Code};
    if (table.has(TensorField::Sparsity)) {
      static_cast<void>(TensorType{tensor.shape, tensor.dtype}.bytes());
      encoding.sparsity = std::make_shared<Sparsity>(table.table(TensorField::Sparsity), tensor.shape);
      tensor.constant = read_constant(bytes_, tensor, encoding);
    } else if (table.scalar<std::uint8_t>(TensorField::IsVariable) != 0) {
      tensor.is_variable = true;
    } else if (encoding.range.size > 0) {
      tensor.constant = shared_constant(tensor, encoding, code);
    } else if (code == kInt4Code) {
      tensor.obstacle = "its type is int4, and it is not a weight";
    }
  }

  /// Signatures and tied layers name one buffer several times.
  Tensor shared_constant(const TensorDef& tensor, const Encoding& encoding, int code) {
    std::vector<std::int64_t> key = {static_cast<std::int64_t>(encoding.range.offset), code, tensor.quantization.axis,
                                     tensor.shape.rank()};
    key.insert(key.end(), tensor.shape.begin(), tensor.shape.end());
    key.insert(key.end(), tensor.quantization.zero_points.begin(), tensor.quantization.zero_points.end());
    Tensor& value = constants_[std::move(key)];
    if (!value.defined()) value = read_constant(bytes_, tensor, encoding);
    return value;
  }

  OperatorDef read_operator(const Table& table, const SubgraphDef& graph) const {
    const Table& code =
        codes_[checked_index(table.scalar<std::uint32_t>(OperatorField::Code), codes_.size(), "operator code")];
    const int builtin =
        std::max<int>(code.scalar<std::uint8_t>(CodeField::ShortCode), code.scalar<std::int32_t>(CodeField::Code));
    OperatorDef node{.op = builtin == kCustomOpCode ? code.string(CodeField::CustomName) : builtin_name(builtin),
                     .is_custom = builtin == kCustomOpCode,
                     .version = code.scalar<std::int32_t>(CodeField::Version, 1),
                     .inputs = tensor_list(table, OperatorField::Inputs, graph, true),
                     .outputs = tensor_list(table, OperatorField::Outputs, graph, false)};
    if (node.is_custom) {
      if (node.op.empty()) fail("damaged: a custom op has no name");
      if (is_builtin_name(node.op)) node.obstacle = "a custom op has this name";
      node.custom_options = table.string(OperatorField::Custom);
    } else if (const int second = table.scalar<std::uint8_t>(OperatorField::Options2Type); second != 0) {
      read_options(kSecondUnion + second, table.table(OperatorField::Options2), node);
    } else {
      read_options(table.scalar<std::uint8_t>(OperatorField::OptionsType), table.table(OperatorField::Options), node);
    }
    return node;
  }

  static SignatureDef read_signature(const Table& table, const ModelDef& model) {
    SignatureDef signature{
        table.string(SignatureField::Key),
        checked_index(table.scalar<std::uint32_t>(SignatureField::Subgraph), model.subgraphs.size(), "subgraph")};
    const auto entries = [&](int field) {
      std::vector<SignatureDef::Entry> found;
      for (const Table& entry : table.tables(field)) {
        found.push_back({entry.string(TensorMapField::Name),
                         checked_index(entry.scalar<std::uint32_t>(TensorMapField::TensorIndex),
                                       model.subgraphs[signature.subgraph].tensors.size(), "tensor")});
      }
      return found;
    };
    signature.inputs = entries(SignatureField::Inputs);
    signature.outputs = entries(SignatureField::Outputs);
    return signature;
  }

  ModelBytes& bytes_;
  std::vector<ByteRange> buffers_;
  std::vector<Table> codes_;
  std::map<std::vector<std::int64_t>, Tensor> constants_;
  std::int64_t operators_ = 0;
  std::int64_t tensors_ = 0;
};

}  // namespace

bool has_identifier(std::string_view head) { return head.size() >= 8 && head.substr(4, 4) == "TFL3"; }

ModelDef read_model_def(ModelBytes& bytes) { return ModelReader(bytes).read(); }

}  // namespace weft::tflite
