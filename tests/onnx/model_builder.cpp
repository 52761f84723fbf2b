#include "onnx/model_builder.h"

#include <sstream>

#include "engine/record.h"
#include "onnx/format/data_type.h"
#include "support/samples.h"

namespace weft::test {
namespace {

std::string proto_varint(std::uint64_t value) {
  std::string bytes;
  for (; value >= 128; value >>= 7) bytes += static_cast<char>(value | 128);
  return bytes + static_cast<char>(value);
}

std::vector<std::string> pieces_of(std::string_view text, char separator = ' ') {
  std::vector<std::string> pieces;
  std::istringstream stream{std::string(text)};
  for (std::string piece; std::getline(stream, piece, separator);) {
    if (!piece.empty()) pieces.push_back(piece);
  }
  return pieces;
}

std::string name_fields(int number, std::string_view names) {
  std::string bytes;
  for (const std::string& name : pieces_of(names)) bytes += proto_field(number, name == "_" ? "" : name);
  return bytes;
}

bool starts_as_number(const std::string& text) { return text.find_first_of("-0123456789") == 0; }

std::string value_info(const std::string& name, DType dtype, std::string_view sizes) {
  std::string dims;
  for (const std::string& size : pieces_of(sizes)) {
    dims += proto_field(1, starts_as_number(size) ? proto_field(1, std::stoll(size)) : proto_field(2, size));
  }
  const std::string type = proto_field(1, onnx_type(dtype)) + (sizes.empty() ? "" : proto_field(2, dims));
  return proto_field(1, name) + proto_field(2, proto_field(1, type));
}

std::string attribute_from_text(const std::string& text) {
  const std::size_t equals = text.find('=');
  const std::string value = text.substr(equals + 1);
  std::string bytes = proto_field(1, text.substr(0, equals));
  if (value.starts_with('@')) return bytes + proto_field(21, value.substr(1));
  // The fields for lists come five after those for single values.
  const int offset = value.starts_with('[') ? 5 : 0;
  for (const std::string& item : offset > 0 ? pieces_of(value.substr(1, value.size() - 2), ',') : std::vector{value}) {
    if (!starts_as_number(item)) {
      bytes += proto_field(4 + offset, item);
    } else if (value.find('.') == std::string::npos) {
      bytes += proto_field(3 + offset, std::stoll(item));
    } else {
      const float real = std::stof(item);
      bytes += proto_varint((2 + offset) << 3 | 5) + std::string(reinterpret_cast<const char*>(&real), sizeof real);
    }
  }
  return bytes;
}

/// The op's own name and its domain, as these two fields.
std::string op_fields(std::string_view op, int name_field, int domain_field) {
  const std::size_t dot = op.rfind('.');
  return proto_field(name_field, op.substr(dot + 1)) +
         proto_field(domain_field, dot == op.npos ? "" : op.substr(0, dot));
}

Tensors run_one_node(std::string_view op, std::string_view attributes, const Tensors& inputs, int count, int opset,
                     bool as_weights) {
  OnnxGraph graph;
  NamedTensors fed;
  std::string input_names, output_names;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const std::string name = inputs[i].defined() ? "x" + std::to_string(i) : "_";
    input_names += name + " ";
    if (!inputs[i].defined()) continue;
    as_weights ? graph.weight(name, inputs[i]) : graph.input(name, inputs[i].dtype());
    if (!as_weights) fed.push_back({name, inputs[i]});
  }
  for (int i = 0; i < count; ++i) output_names += "y" + std::to_string(i) + " ";
  Tensors results =
      graph.node(op, input_names, output_names, attributes).model(opset)->execute(fed, pieces_of(output_names));
  evaluate(results);
  if (keeps_samples()) {
    // Now the types of the outputs are known, without which a fuzzer would run nothing.
    for (int i = 0; i < count; ++i) graph.output("y" + std::to_string(i), results[i].dtype());
    graph.bytes(opset);
  }
  return results;
}

}  // namespace

std::string proto_field(int number, std::string_view bytes) {
  return proto_varint(number << 3 | 2) + proto_varint(bytes.size()) + std::string(bytes);
}

std::string proto_field(int number, std::int64_t value) { return proto_varint(number << 3) + proto_varint(value); }

int onnx_type(DType dtype) {
  int type = 1;
  while (onnx::exact_dtype(onnx::data_type_from_number(type)) != dtype) ++type;
  return type;
}

std::string onnx_tensor(const std::string& name, const Tensor& bytes, int type, const Shape& shape) {
  std::string message = proto_field(8, name) + proto_field(2, type);
  for (const std::int64_t size : shape) message += proto_field(1, size);
  if (bytes.dtype() != DType::String) {
    return message + proto_field(9, std::string_view(buffer_of(bytes)->data<char>(), type_of(bytes).bytes()));
  }
  for (const std::string& text : bytes.data<std::string>()) message += proto_field(6, text);
  return message;
}

std::string onnx_tensor(const std::string& name, const Tensor& value) {
  return onnx_tensor(name, value, onnx_type(value.dtype()), value.shape());
}

OnnxGraph& OnnxGraph::input(const std::string& name, DType dtype, std::string_view sizes) {
  graph_ += proto_field(11, value_info(name, dtype, sizes));
  return *this;
}

OnnxGraph& OnnxGraph::output(const std::string& name, DType dtype, std::string_view sizes) {
  graph_ += proto_field(12, value_info(name, dtype, sizes));
  return *this;
}

OnnxGraph& OnnxGraph::weight(std::string_view tensor_proto) {
  graph_ += proto_field(5, tensor_proto);
  return *this;
}

OnnxGraph& OnnxGraph::node(std::string_view op, std::string_view inputs, std::string_view outputs,
                           std::string_view attributes, std::string_view more) {
  std::string& node = nodes_.emplace_back(name_fields(1, inputs) + name_fields(2, outputs) + op_fields(op, 4, 7));
  for (const std::string& attribute : pieces_of(attributes)) node += proto_field(5, attribute_from_text(attribute));
  graph_ += proto_field(1, node += more);
  return *this;
}

OnnxGraph& OnnxGraph::function(std::string_view op, std::string_view inputs, std::string_view outputs,
                               std::string_view attributes, const OnnxGraph& body, int opset) {
  std::string bytes =
      op_fields(op, 1, 10) + name_fields(4, inputs) + name_fields(5, outputs) + proto_field(9, proto_field(2, opset));
  for (const std::string& attribute : pieces_of(attributes)) {
    bytes += attribute.find('=') == std::string::npos ? proto_field(6, attribute)
                                                      : proto_field(11, attribute_from_text(attribute));
  }
  for (const std::string& node : body.nodes_) bytes += proto_field(7, node);
  functions_ += proto_field(25, bytes);
  return *this;
}

std::string OnnxGraph::bytes(int opset) const {
  std::string file = proto_field(1, 10) + proto_field(2, "test") + proto_field(7, graph_) +
                     proto_field(8, proto_field(2, opset)) +
                     proto_field(8, proto_field(1, "ai.onnx.ml") + proto_field(2, opset)) + functions_;
  keep_sample("onnx", file);
  return file;
}

std::string onnx_attribute(const std::string& name, const OnnxGraph& graph) {
  return proto_field(5, proto_field(1, name) + proto_field(6, graph.graph_bytes()));
}

std::string onnx_attribute(const std::string& name, const Tensor& value) {
  return proto_field(5, proto_field(1, name) + proto_field(5, onnx_tensor("", value)));
}

Tensors run_onnx_op(std::string_view op, std::string_view attributes, const Tensors& inputs, int outputs, int opset) {
  return run_one_node(op, attributes, inputs, outputs, opset, false);
}

void expect_onnx_rows(std::span<const OnnxRow> rows, double tolerance) {
  for (const OnnxRow& row : rows) {
    SCOPED_TRACE(row.op + " " + row.attributes + " of " + row.inputs);
    Tensors inputs;
    for (const std::string& text : pieces_of(row.inputs, ';')) {
      inputs.push_back(pieces_of(text) == std::vector<std::string>{"_"} ? Tensor() : literal(text));
    }
    const bool fails = row.expected.starts_with('!');
    const int count = fails ? 1 : static_cast<int>(literals(row.expected).size());
    for (const bool as_weights : {false, true}) {
      Tensors results;
      const auto run = [&] { results = run_one_node(row.op, row.attributes, inputs, count, row.opset, as_weights); };
      if (fails) {
        EXPECT_TRUE(throws(run, row.expected.substr(1)));
      } else {
        EXPECT_NO_THROW(run());
        EXPECT_TRUE(are(results, row.expected, tolerance));
      }
    }
  }
}

}  // namespace weft::test
