// Writes ONNX models for tests.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "support/literal.h"
#include "weft/onnx.h"

namespace weft::test {

/// A field of a protobuf message.
std::string proto_field(int number, std::string_view bytes);
std::string proto_field(int number, std::int64_t value);

/// ONNX's number for the type.
int onnx_type(DType dtype);
/// A TensorProto. With a `type`, the tensor holds the bytes of values of that type and this shape, such as int4.
std::string onnx_tensor(const std::string& name, const Tensor& value);
std::string onnx_tensor(const std::string& name, const Tensor& bytes, int type, const Shape& shape);

/// Names and sizes are separated by spaces, and "_" leaves an input or output out.
class OnnxGraph {
 public:
  /// A size is a number or a name. Without sizes, the shape is unknown.
  OnnxGraph& input(const std::string& name, DType dtype = DType::Float32, std::string_view sizes = "");
  OnnxGraph& output(const std::string& name, DType dtype = DType::Float32, std::string_view sizes = "");
  OnnxGraph& weight(const std::string& name, const Tensor& value) { return weight(onnx_tensor(name, value)); }
  OnnxGraph& weight(std::string_view tensor_proto);
  /// `op` is like "Add" or "com.microsoft.Gelu". `attributes` is like "axis=1 alpha=0.5 mode=edge pads=[1,2] k=@outer",
  /// where a number with a point is a float and @ refers to an attribute of the function. `more` is what
  /// `onnx_attribute` gives, joined.
  OnnxGraph& node(std::string_view op, std::string_view inputs, std::string_view outputs,
                  std::string_view attributes = "", std::string_view more = "");
  /// Adds a function to the model. `attributes` lists names, and defaults as `node` takes them.
  OnnxGraph& function(std::string_view op, std::string_view inputs, std::string_view outputs,
                      std::string_view attributes, const OnnxGraph& body, int opset = 21);

  const std::string& graph_bytes() const { return graph_; }
  /// The file. Other domains get version 1, or the same if it is ai.onnx.ml.
  std::string bytes(int opset = 21) const;
  std::shared_ptr<Model> model(int opset = 21) const { return onnx_model_from_bytes(bytes(opset)); }

 private:
  std::string graph_;
  std::vector<std::string> nodes_;
  std::string functions_;
};

std::string onnx_attribute(const std::string& name, const OnnxGraph& graph);
std::string onnx_attribute(const std::string& name, const Tensor& value);

/// Runs one node, whose inputs are those of the model. An undefined tensor leaves its input out.
Tensors run_onnx_op(std::string_view op, std::string_view attributes, const Tensors& inputs, int outputs = 1,
                    int opset = 27);

struct OnnxRow {
  std::string op;
  std::string attributes;
  /// As `literals` takes them, with "_" for an input that is left out.
  std::string inputs;
  /// The outputs, or "!" and a part of the error.
  std::string expected;
  int opset = 27;
};

/// Runs each row with its inputs fed, and again with them as weights.
void expect_onnx_rows(std::span<const OnnxRow> rows, double tolerance = 1e-5);

}  // namespace weft::test
