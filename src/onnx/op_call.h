// What an op sees of its node. Whatever is missing or of the wrong kind throws, and the interpreter names the node.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "core/check.h"
#include "onnx/bound_node.h"
#include "runner/interpreter.h"
#include "runner/tensor_values.h"

namespace weft::onnx {

/// Tensors have the types that the graph declares, but for those that `dtype_for` widens. So an op on float16 computes
/// in float32, and only a Cast or an output of the model rounds.
class OpCall {
 public:
  OpCall(const BoundNode& node, Values& inputs, runner::Interpreter& interpreter)
      : node_(node), inputs_(inputs), interpreter_(interpreter) {}

  /// With the domain, as in the op's row.
  bool is(std::string_view op) const { return node_.op == op; }
  int opset() const { return node_.opset; }
  runner::Interpreter& interpreter() const { return interpreter_; }

  // Inputs.

  int count() const { return static_cast<int>(node_.input_types.size()); }
  /// False for an optional input that is left out.
  bool has(int input) const;
  const Tensor& operator[](int input) const;
  /// Undefined if it is left out.
  Tensor optional(int input) const { return has(input) ? (*this)[input] : Tensor(); }
  /// The inputs from `first` on.
  Tensors tensors(int first = 0) const;
  /// A tensor, a sequence, or neither. The op may move from it.
  Value& value(int input) const;
  /// The type in the file, which tells int4 from int8 and float16 from float. Undefined unless the input is a weight, a
  /// constant, an input of the model or the result of a cast.
  DataType declared_type(int input) const { return input < count() ? node_.input_types[input] : DataType::Undefined; }
  /// Whether the input is a constant of the model, whose values are the same in every call.
  bool is_constant(int input) const;
  /// An input of one element, with no axes.
  Tensor scalar(int input) const;

  // These read an input's values. While tracing, that throws `TraceError` if they depend on an input of the model.
  Ints ints(int input) const { return runner::integers_of((*this)[input]); }
  std::vector<double> reals(int input) const { return runner::reals_of((*this)[input]); }
  std::int64_t integer(int input) const { return runner::integers_of(scalar(input))[0]; }
  double number(int input) const { return runner::reals_of(scalar(input))[0]; }

  // Outputs. An op may give more than the node lists, and undefined tensors for those that it leaves out.

  int output_count() const { return static_cast<int>(node_.has_output.size()); }
  bool wants(int output) const { return output < output_count() && node_.has_output[output]; }

  // Attributes. One that the node lacks has the default of the op's row.

  /// Whether the node has it, or the row has a default for it.
  bool has_attr(std::string_view name) const { return find(name) != nullptr; }
  std::int64_t int_attr(std::string_view name) const;
  /// An attribute that must fit an `int`.
  int small_attr(std::string_view name) const;
  /// False if there is no such attribute.
  bool bool_attr(std::string_view name) const { return has_attr(name) && int_attr(name) != 0; }
  float float_attr(std::string_view name) const;
  std::string_view string_attr(std::string_view name) const;
  /// The value that `choices` pairs with the attribute's text. The first if there is no such attribute.
  template <class T>
  T enum_attr(std::string_view name, std::initializer_list<std::pair<std::string_view, T>> choices) const {
    std::vector<std::string_view> texts;
    for (const auto& choice : choices) texts.push_back(choice.first);
    return choices.begin()[position_of_choice(name, texts)].second;
  }
  /// An attribute in [-rank, rank), as an axis in [0, rank).
  int axis_attr(std::string_view name, int rank) const { return Check{}.axis(int_attr(name), rank); }
  DataType type_attr(std::string_view name) const { return data_type_from_number(int_attr(name)); }
  const Tensor& tensor_attr(std::string_view name) const;
  /// These are empty if there is no such attribute.
  const Attribute& list_attr(std::string_view name) const;
  Ints ints_attr(std::string_view name) const { return list_attr(name).ints; }
  /// For a list that later opsets made an input.
  Ints ints_of(std::string_view name, int input) const { return has(input) ? ints(input) : ints_attr(name); }

  const Subgraph& graph_attr(std::string_view name) const;
  Values call(const Subgraph& graph, Values arguments) const;

 private:
  int position_of_choice(std::string_view name, std::span<const std::string_view> choices) const;
  const Attribute* find(std::string_view name) const;

  const BoundNode& node_;
  Values& inputs_;
  runner::Interpreter& interpreter_;
};

/// int64, as ONNX has sizes and positions.
Tensor int64_tensor(const Ints& values, const Shape& shape = {-1});
/// As a graph holds values of this type, with the rounding of a 16-bit float.
Tensor cast_to(const Tensor& x, DataType type);
/// Throws unless the tensor has this rank.
const Tensor& of_rank(const Tensor& x, int rank, std::string_view name);

}  // namespace weft::onnx
