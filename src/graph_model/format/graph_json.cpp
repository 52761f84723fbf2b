#include "graph_model/format/graph_json.h"

#include "core/check.h"
#include "core/text.h"
#include "graph_model/format/base64.h"

namespace weft::tf {
namespace {

const Json& either(const Json& object, std::string_view camel_case, std::string_view snake_case) {
  const Json* found = object.find(camel_case);
  return found != nullptr ? *found : object[snake_case];
}

template <class T>
T json_number_in_text(const Json& value) {
  const std::string& text = value.as_string();
  T number = 0;
  if (!read_only_number(text, number)) fail("{} is not a number", value.brief());
  return number;
}

std::int64_t json_integer(const Json& value) {
  if (value.is_null()) return 0;
  return value.is_string() ? json_number_in_text<std::int64_t>(value) : value.as_int();
}

double json_real(const Json& value) {
  if (!value.is_string()) return value.as_number();
  return Json::parse(value.as_string(), "a number").as_number();
}

std::string json_bytes(const Json& value) {
  if (!value.is_array()) return decode_base64(value.as_string());
  std::string bytes;
  for (const Json& code : value.items()) bytes.push_back(static_cast<char>(code.as_int()));
  return bytes;
}

DataType json_type(const Json& value) {
  return value.is_string() ? data_type_from_name(value.as_string()) : data_type_from_number(json_integer(value));
}

PartialShape json_shape(const Json& shape) {
  if (shape.is_null() || either(shape, "unknownRank", "unknown_rank") == Json(true)) return std::nullopt;
  Shape sizes;
  for (const Json& dim : shape["dim"].items()) sizes.push_back(json_integer(dim["size"]));
  return sizes;
}

void add_json_number(const Json& value, TensorFields& fields) {
  if (fields.type == DataType::Float || fields.type == DataType::Double || fields.type == DataType::Complex64) {
    fields.reals.push_back(json_real(value));
  } else if (fields.type == DataType::Uint64 && value.is_string()) {
    fields.integers.push_back(static_cast<std::int64_t>(json_number_in_text<std::uint64_t>(value)));
  } else {
    fields.integers.push_back(value.is_bool() ? static_cast<int>(value.as_bool()) : json_integer(value));
  }
}

void read_json_tensor(const Json& tensor, Attr& attr) {
  TensorFields fields{.type = json_type(tensor["dtype"]),
                      .shape = json_shape(either(tensor, "tensorShape", "tensor_shape")).value_or(Shape{})};
  std::string content;
  for (const auto& [key, value] : tensor.members()) {
    if (key == "tensorContent" || key == "tensor_content") {
      content = json_bytes(value);
    } else if (key == "stringVal" || key == "string_val") {
      for (const Json& item : value.items()) fields.strings.push_back(json_bytes(item));
    } else if ((key.ends_with("Val") || key.ends_with("_val")) && dtype_for(fields.type)) {
      for (const Json& item : value.items()) add_json_number(item, fields);
    }
  }
  fields.content = content;
  attr.set_tensor(std::move(fields));
}

void add_json_value(std::string_view field, const Json& value, Attr& attr) {
  using Kind = Attr::Kind;
  if (field == "type") {
    attr.kind = Kind::Type;
    attr.ints.push_back(static_cast<std::int64_t>(json_type(value)));
  } else if (field == "i") {
    attr.kind = Kind::Int;
    attr.ints.push_back(json_integer(value));
  } else if (field == "b") {
    attr.kind = Kind::Bool;
    attr.ints.push_back(value.as_bool() ? 1 : 0);
  } else if (field == "f") {
    attr.kind = Kind::Float;
    attr.floats.push_back(static_cast<float>(json_real(value)));
  } else if (field == "s") {
    attr.kind = Kind::String;
    attr.strings.push_back(json_bytes(value));
  } else if (field == "func") {
    attr.kind = Kind::Function;
    attr.strings.push_back(value.get_string("name"));
  } else if (field == "shape") {
    attr.kind = Kind::Shape;
    attr.shapes.push_back(json_shape(value));
  } else if (field == "tensor") {
    read_json_tensor(value, attr);
  }
}

Attr json_attr(const std::string& name, const Json& value) {
  Attr attr{.name = name};
  for (const auto& [field, content] : value.members()) {
    if (content.is_null()) continue;
    if (field != "list") {
      add_json_value(field, content, attr);
      continue;
    }
    attr.is_list = true;
    for (const auto& [item_field, items] : content.members()) {
      for (const Json& item : items.items()) add_json_value(item_field, item, attr);
    }
  }
  return attr;
}

NodeDef json_node(const Json& json) {
  NodeDef node{.name = json.get_string("name")};
  try {
    node.op = json.get_string("op");
    const Json::Array& inputs = json["input"].items();
    node.inputs.reserve(inputs.size());
    for (const Json& input : inputs) node.inputs.push_back(input.as_string());
    const Json::Object& attrs = json["attr"].members();
    node.attrs.reserve(attrs.size());
    for (const auto& [name, value] : attrs) {
      // A leading underscore marks TensorFlow's notes to itself.
      if (!name.starts_with('_')) node.attrs.push_back(json_attr(name, value));
    }
  } catch (const Error& error) {
    fail("node '{}': {}", node.name, error.what());
  }
  return node;
}

NodeList json_nodes(const Json& list) {
  std::vector<NodeDef> nodes;
  nodes.reserve(list.size());
  for (const Json& node : list.items()) nodes.push_back(json_node(node));
  return NodeList(std::move(nodes));
}

std::vector<Parameter> json_parameters(const Json& list) {
  std::vector<Parameter> parameters;
  for (const Json& item : list.items()) {
    parameters.push_back({.name = item.get_string("name"), .type = json_type(item["type"])});
  }
  return parameters;
}

FunctionDef json_function(const Json& json) {
  const Json& signature = json.at("signature");
  FunctionDef function{.name = signature.get_string("name"),
                       .arguments = json_parameters(either(signature, "inputArg", "input_arg")),
                       .results = json_parameters(either(signature, "outputArg", "output_arg")),
                       .nodes = json_nodes(either(json, "nodeDef", "node_def"))};
  for (const auto& [result, source] : json["ret"].members()) function.set_source(result, source.as_string());
  for (const auto& [name, node] : either(json, "controlRet", "control_ret").members()) {
    function.control_results.push_back(node.as_string());
  }
  return function;
}

std::vector<SignatureEntry> json_signature_entries(const Json& entries) {
  std::vector<SignatureEntry> result;
  for (const auto& [key, json] : entries.members()) {
    SignatureEntry entry{.key = key,
                         .node = json.get_string("name", key),
                         .type = json_type(json["dtype"]),
                         .shape = json_shape(either(json, "tensorShape", "tensor_shape"))};
    if (const Json& id = json["resourceId"]; !id.is_null()) entry.resource_id = json_integer(id);
    result.push_back(std::move(entry));
  }
  return result;
}

}  // namespace

GraphDef graph_from_json(const Json& topology) {
  if (!topology["node"].is_array()) fail("this is not a graph model: its topology has no list of nodes");
  GraphDef graph{.nodes = json_nodes(topology["node"]), .producer = json_integer(topology["versions"]["producer"])};
  for (const Json& json : topology["library"]["function"].items()) {
    FunctionDef function = json_function(json);
    const std::string name = function.name;
    graph.functions.insert_or_assign(name, std::move(function));
  }
  return graph;
}

Signature signature_from_json(const Json& signature) {
  return {.inputs = json_signature_entries(signature["inputs"]),
          .outputs = json_signature_entries(signature["outputs"])};
}

}  // namespace weft::tf
