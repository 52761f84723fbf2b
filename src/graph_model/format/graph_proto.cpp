#include "graph_model/format/graph_proto.h"

#include "core/check.h"
#include "graph_model/format/message.h"

namespace weft::tf {
namespace {

// The field numbers of TensorFlow's messages.
struct TensorField {
  enum { Type = 1, Shape, Content = 4, Floats, Doubles, Ints, Strings, Complexes, Int64s, Bools };
  enum { DoubleComplexes = 12, Halves, Uint32s = 16, Uint64s };
};
struct AttrField {
  enum { List = 1, String, Int, Float, Bool, Type, Shape, Tensor, FunctionInList, Function };
};
struct NodeField {
  enum { Name = 1, Op, Input, Attr = 5 };
};
struct OpField {
  enum { Name = 1, Argument, Result };
  enum { ParameterName = 1, ParameterType = 3 };
};
struct FunctionField {
  enum { Signature = 1, Node = 3, Result, ControlResult = 6 };
};
struct GraphField {
  enum { Node = 1, Library, Versions = 4 };
  enum { FunctionInLibrary = 1, Producer = 1 };
};

template <class To, class From>
void append_all(std::vector<To>& to, const std::vector<From>& from) {
  to.insert(to.end(), from.begin(), from.end());
}

TensorFields proto_tensor(Message tensor) {
  TensorFields fields;
  while (tensor.next()) {
    switch (tensor.field()) {
      case TensorField::Type:
        fields.type = data_type_from_number(tensor.integer());
        break;
      case TensorField::Shape:
        fields.shape = shape_from_proto(tensor.message()).value_or(Shape{});
        break;
      case TensorField::Content:
        fields.content = tensor.bytes();
        break;
      case TensorField::Floats:
      case TensorField::Complexes:
        append_all(fields.reals, tensor.floats());
        break;
      case TensorField::Doubles:
      case TensorField::DoubleComplexes:
        append_all(fields.reals, tensor.doubles());
        break;
      case TensorField::Ints:
      case TensorField::Int64s:
      case TensorField::Bools:
      case TensorField::Halves:
      case TensorField::Uint32s:
      case TensorField::Uint64s:
        append_all(fields.integers, tensor.integers());
        break;
      case TensorField::Strings:
        fields.strings.push_back(tensor.text());
        break;
      default:
        break;
    }
  }
  return fields;
}

/// The bytes of the first field, which is the name in several messages.
std::string proto_name(Message message) {
  while (message.next()) {
    if (message.field() == 1) return message.text();
  }
  return {};
}

/// A ListValue numbers its fields as an AttrValue does, except for the field of functions.
void add_proto_value(const Message& value, Attr& attr) {
  using Kind = Attr::Kind;
  switch (value.field()) {
    case AttrField::String:
      attr.kind = Kind::String;
      attr.strings.push_back(value.text());
      break;
    case AttrField::Int:
    case AttrField::Bool:
    case AttrField::Type:
      attr.kind = value.field() == AttrField::Int    ? Kind::Int
                  : value.field() == AttrField::Bool ? Kind::Bool
                                                     : Kind::Type;
      append_all(attr.ints, value.integers());
      break;
    case AttrField::Float:
      attr.kind = Kind::Float;
      append_all(attr.floats, value.floats());
      break;
    case AttrField::Shape:
      attr.kind = Kind::Shape;
      attr.shapes.push_back(shape_from_proto(value.message()));
      break;
    case AttrField::Tensor:
      attr.set_tensor(proto_tensor(value.message()));
      break;
    default:
      if (value.field() == (attr.is_list ? AttrField::FunctionInList : AttrField::Function)) {
        attr.kind = Kind::Function;
        attr.strings.push_back(proto_name(value.message()));
      }
  }
}

Attr proto_attr(std::string name, Message value) {
  Attr attr{.name = std::move(name)};
  while (value.next()) {
    if (value.field() != AttrField::List) {
      add_proto_value(value, attr);
      continue;
    }
    attr.is_list = true;
    for (Message list = value.message(); list.next();) add_proto_value(list, attr);
  }
  return attr;
}

NodeDef proto_node(Message message) {
  NodeDef node;
  try {
    while (message.next()) {
      if (message.field() == NodeField::Name) node.name = message.text();
      if (message.field() == NodeField::Op) node.op = message.text();
      if (message.field() == NodeField::Input) node.inputs.push_back(message.text());
      if (message.field() != NodeField::Attr) continue;
      auto [name, value] = message.map_entry();
      if (!name.starts_with('_')) node.attrs.push_back(proto_attr(std::move(name), Message(value)));
    }
  } catch (const Error& error) {
    fail("node '{}': {}", node.name, error.what());
  }
  return node;
}

void read_proto_signature(Message signature, FunctionDef& function) {
  while (signature.next()) {
    if (signature.field() == OpField::Name) function.name = signature.text();
    if (signature.field() != OpField::Argument && signature.field() != OpField::Result) continue;
    Parameter& parameter =
        (signature.field() == OpField::Result ? function.results : function.arguments).emplace_back();
    for (Message message = signature.message(); message.next();) {
      if (message.field() == OpField::ParameterName) parameter.name = message.text();
      if (message.field() == OpField::ParameterType) parameter.type = data_type_from_number(message.integer());
    }
  }
}

FunctionDef proto_function(Message message) {
  FunctionDef function;
  std::vector<NodeDef> nodes;
  std::vector<std::pair<std::string, std::string_view>> sources;
  while (message.next()) {
    if (message.field() == FunctionField::Signature) read_proto_signature(message.message(), function);
    if (message.field() == FunctionField::Node) nodes.push_back(proto_node(message.message()));
    if (message.field() == FunctionField::Result) sources.push_back(message.map_entry());
    if (message.field() == FunctionField::ControlResult)
      function.control_results.emplace_back(message.map_entry().second);
  }
  for (const auto& [result, source] : sources) function.set_source(result, std::string(source));
  function.nodes = NodeList(std::move(nodes));
  return function;
}

}  // namespace

GraphDef graph_from_proto(std::string_view bytes) {
  GraphDef graph;
  std::vector<NodeDef> nodes;
  for (Message message(bytes); message.next();) {
    if (message.field() == GraphField::Node) nodes.push_back(proto_node(message.message()));
    if (message.field() != GraphField::Library && message.field() != GraphField::Versions) continue;
    for (Message part = message.message(); part.next();) {
      if (message.field() == GraphField::Versions) {
        if (part.field() == GraphField::Producer) graph.producer = part.integer();
        continue;
      }
      if (part.field() != GraphField::FunctionInLibrary) continue;
      FunctionDef function = proto_function(part.message());
      const std::string name = function.name;
      graph.functions.insert_or_assign(name, std::move(function));
    }
  }
  if (nodes.empty()) fail("the graph is empty: it has no nodes");
  graph.nodes = NodeList(std::move(nodes));
  return graph;
}

}  // namespace weft::tf
