// What an op sees of its node. Whatever is missing or of the wrong kind throws, and the interpreter names the node.
#pragma once

#include <map>
#include <memory>

#include "core/check.h"
#include "runner/interpreter.h"
#include "tflite/format/model_def.h"
#include "tflite/ops/op_table.h"
#include "weft/ops/shape.h"

namespace weft::tflite {

struct BoundNode {
  const SubgraphDef& graph;
  const OperatorDef& def;
  const OpDef& op;
  /// By the option that names each.
  std::map<std::string, std::shared_ptr<const runner::GraphProgram>, std::less<>> subgraphs = {};
};

class OpCall {
 public:
  OpCall(const BoundNode& node, runner::Values& inputs, runner::Interpreter& interpreter)
      : node_(node), inputs_(inputs), interpreter_(interpreter), options_(&node.def.options) {}

  /// Gives the results the form of their tensors. Throws if the op has ignored an option that is not at its default.
  runner::Values run();

  const OperatorDef& def() const { return node_.def; }
  bool is(std::string_view op) const { return def().op == op; }
  runner::Interpreter& interpreter() const { return interpreter_; }

  int count() const { return static_cast<int>(inputs_.size()); }
  bool has(int input) const { return input < count() && def().inputs[input] != kNoTensor; }
  const TensorDef& input_def(int input) const;
  const TensorDef& output_def(int output = 0) const;
  int output_count() const { return static_cast<int>(def().outputs.size()); }

  /// In the form that the op's `Operands` say.
  Tensor operator[](int input) const;
  Tensors tensors() const;
  const Tensor& levels(int input) const;
  Tensor real(int input) const;

  // These read an input's values. While tracing, that throws `TraceError` if they depend on an input of the model.
  Ints ints(int input) const;
  std::int64_t integer(int input) const;
  int axis(int input) const;
  double number(int input) const;
  /// A matrix with two columns.
  Paddings paddings(int input) const;

  /// An option that the node lacks is 0, as in TFLite.
  int int_option(std::string_view name, int fallback = 0);
  bool flag(std::string_view name) { return int_option(name) != 0; }
  float float_option(std::string_view name);
  std::vector<double> list_option(std::string_view name);
  Ints ints_option(std::string_view name);
  const runner::GraphProgram& subgraph(std::string_view option);
  /// For a custom op, before it reads an option: they are a FlexBuffers map, or these int32 fields of a C struct.
  void unpack_custom_map();
  void unpack_custom_struct(std::initializer_list<std::string_view> fields);

  /// Applies the fused activation.
  Tensor activated(const Tensor& x);
  /// The same for an op on levels, whose result `steps` is in units of the output's scale if that has one.
  Tensor activated_levels(const Tensor& steps);

 private:
  const Option* find_option(std::string_view name);
  Tensor finished(const Tensor& result, const TensorDef& tensor) const;

  const BoundNode& node_;
  runner::Values& inputs_;
  runner::Interpreter& interpreter_;
  const std::vector<Option>* options_;
  std::vector<Option> custom_options_;
  std::vector<const Option*> read_;
};

}  // namespace weft::tflite
