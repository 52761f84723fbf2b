#include "onnx/format/model_proto.h"

#include "core/check.h"
#include "onnx/format/tensor_proto.h"
#include "weft/limits.h"

namespace weft::onnx {
namespace {

using io::Message;

std::string domain_name(std::string domain) { return domain == "ai.onnx" ? "" : std::move(domain); }

void add_opset(Message message, OpsetImports& opsets) {
  enum : std::uint32_t { Domain = 1, Version };
  std::string domain;
  std::int64_t version = 0;
  while (message.next()) {
    if (message.field() == Domain) domain = domain_name(message.text());
    if (message.field() == Version) version = message.integer();
  }
  opsets[domain] = version;
}

void parse_sizes(Message message, ValueInfo& info) {
  enum : std::uint32_t { Dim = 1, Value = 1, Param };
  info.shape.emplace();
  info.size_names.clear();
  while (message.next()) {
    if (message.field() != Dim) continue;
    info.shape->push_back(-1);
    info.size_names.emplace_back();
    for (Message dim = message.message(); dim.next();) {
      if (dim.field() == Value) info.shape->back() = std::max<std::int64_t>(dim.integer(), -1);
      if (dim.field() == Param) info.size_names.back() = dim.text();
    }
  }
}

void parse_type(Message message, ValueInfo& info, bool is_in_optional) {
  enum : std::uint32_t { TensorKind = 1, Sequence = 4, Map, Sparse = 8, Optional, Element = 1, Sizes };
  while (message.next()) {
    const std::uint32_t kind = message.field();
    if (kind == Sequence) info.container = "a sequence";
    if (kind == Map) info.container = "a map";
    if (kind == Sparse) info.container = "a sparse tensor";
    if (kind != TensorKind && (kind != Optional || is_in_optional)) continue;
    for (Message inner = message.message(); inner.next();) {
      if (kind == Optional && inner.field() == Element) parse_type(inner.message(), info, true);
      if (kind == TensorKind && inner.field() == Element) info.type = data_type_from_number(inner.integer());
      if (kind == TensorKind && inner.field() == Sizes) parse_sizes(inner.message(), info);
    }
  }
}

ValueInfo parse_value_info(Message message) {
  enum : std::uint32_t { Name = 1, Type };
  ValueInfo info;
  while (message.next()) {
    if (message.field() == Name) info.name = message.text();
    if (message.field() == Type) parse_type(message.message(), info, false);
  }
  return info;
}

/// Attributes are found by linear search, so their number is bounded. No op has more than about twenty.
void require_few_attributes(std::string_view op, std::size_t count) {
  constexpr std::size_t kMostAttributes = 256;
  if (count > kMostAttributes) fail("'{}' has {} attributes, and at most {} are supported", op, count, kMostAttributes);
}

class ModelParser {
 public:
  explicit ModelParser(WeightFiles& files) : files_(files) {}

  ModelProto model(Message message) {
    enum : std::uint32_t {
      Producer = 2,
      ProducerVersion,
      Graph = 7,
      Opset,
      Metadata = 14,
      Function = 25,
    };
    ModelProto result;
    std::string version;
    bool has_graph = false;
    while (next(message)) {
      const std::uint32_t field = message.field();
      if (field == Producer) result.producer = message.text();
      if (field == ProducerVersion) version = message.text();
      if (field == Graph) result.graph = graph(message.message());
      if (field == Opset) add_opset(message.message(), result.opsets);
      if (field == Metadata) result.metadata.insert(parse_entry(message));
      if (field == Function) result.functions.push_back(function(message.message()));
      has_graph = has_graph || field == Graph;
    }
    if (!has_graph) fail("it has no graph, so it is truncated or not an ONNX model");
    if (result.opsets.empty()) fail("it names no opset, so it is truncated or too old");
    if (!version.empty()) result.producer += " " + version;
    return result;
  }

 private:
  /// A field of two bytes in the file may become a struct of hundreds in memory, so the number of fields is bounded
  /// too.
  bool next(Message& message) {
    constexpr std::int64_t kFieldsForEachNode = 16;
    if (++fields_ / kFieldsForEachNode > limits_.model_nodes || nodes_ > limits_.model_nodes) {
      fail("the model is larger than {} nodes (limits().model_nodes)", limits_.model_nodes);
    }
    return message.next();
  }

  GraphProto graph(Message message) {
    enum : std::uint32_t { Node = 1, Initializer = 5, Input = 11, Output, Sparse = 15 };
    if (++depth_ > limits_.nesting) fail("graphs nest deeper than {} (limits().nesting)", limits_.nesting);
    GraphProto result;
    while (next(message)) {
      const std::uint32_t field = message.field();
      if (field == Node) result.nodes.push_back(node(message.message()));
      if (field == Initializer) result.initializers.push_back(parse_tensor(message.message(), files_));
      if (field == Sparse) result.initializers.push_back(parse_sparse_tensor(message.message(), files_));
      if (field == Input) result.inputs.push_back(parse_value_info(message.message()));
      if (field == Output) result.outputs.push_back(parse_value_info(message.message()));
    }
    --depth_;
    return result;
  }

  NodeProto node(Message message) {
    enum : std::uint32_t { Input = 1, Output, Name, Op, Attr, Domain = 7, Overload };
    ++nodes_;
    NodeProto result;
    while (next(message)) {
      const std::uint32_t field = message.field();
      if (field == Input) result.inputs.push_back(message.text());
      if (field == Output) result.outputs.push_back(message.text());
      if (field == Name) result.name = message.text();
      if (field == Op) result.op = message.text();
      if (field == Attr) result.attributes.push_back(attribute(message.message()));
      if (field == Domain) result.domain = domain_name(message.text());
      if (field == Overload) result.overload = message.text();
    }
    require_few_attributes(result.op, result.attributes.size());
    if (result.name.empty() && !result.outputs.empty()) result.name = result.outputs[0];
    return result;
  }

  AttributePtr attribute(Message message) {
    enum : std::uint32_t {
      Name = 1,
      Float,
      Int,
      String,
      Value,
      Graph,
      Floats,
      Integers,
      Strings,
      Kind = 20,
      Reference,
      Sparse,
    };
    enum : std::int64_t { FloatKind = 1, IntKind, StringKind };
    Attribute result;
    std::int64_t kind = 0;
    while (message.next()) {
      const std::uint32_t field = message.field();
      if (field == Name) result.name = message.text();
      if (field == Float || field == Floats) {
        for (const float value : message.floats()) result.floats.push_back(value);
      }
      if (field == Int || field == Integers) {
        for (const std::int64_t value : message.integers()) result.ints.push_back(value);
      }
      if (field == String || field == Strings) result.strings.push_back(message.text());
      if (field == Value) result.tensor = parse_tensor(message.message(), files_);
      if (field == Sparse) result.tensor = parse_sparse_tensor(message.message(), files_);
      if (field == Graph) result.graph = std::make_shared<const GraphProto>(graph(message.message()));
      if (field == Kind) kind = message.integer();
      if (field == Reference) result.reference = message.text();
    }
    // Writers of proto3 leave out a value that is zero or empty.
    if (kind == FloatKind) result.floats.resize(1);
    if (kind == IntKind) result.ints.resize(1);
    if (kind == StringKind) result.strings.resize(1);
    return std::make_shared<const Attribute>(std::move(result));
  }

  FunctionProto function(Message message) {
    enum : std::uint32_t { Name = 1, Input = 4, Output, AttrName, Node, Opset = 9, Domain, Attr, Overload = 13 };
    ++nodes_;
    FunctionProto result;
    while (next(message)) {
      const std::uint32_t field = message.field();
      if (field == Name) result.signature.op = message.text();
      if (field == Input) result.signature.inputs.push_back(message.text());
      if (field == Output) result.signature.outputs.push_back(message.text());
      if (field == AttrName) result.attribute_names.push_back(message.text());
      if (field == Node) result.nodes.push_back(node(message.message()));
      if (field == Opset) add_opset(message.message(), result.opsets);
      if (field == Domain) result.signature.domain = domain_name(message.text());
      if (field == Attr) result.signature.attributes.push_back(attribute(message.message()));
      if (field == Overload) result.signature.overload = message.text();
    }
    require_few_attributes(result.signature.op, result.signature.attributes.size() + result.attribute_names.size());
    return result;
  }

  WeightFiles& files_;
  const Limits limits_ = limits();
  std::int64_t nodes_ = 0;
  std::int64_t fields_ = 0;
  int depth_ = 0;
};

}  // namespace

ModelProto parse_model(std::string_view bytes, WeightFiles& files) { return ModelParser(files).model(Message(bytes)); }

}  // namespace weft::onnx
