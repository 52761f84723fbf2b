// What an op sees of its node. Whatever is missing or of the wrong kind throws, and the interpreter names the node.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/check.h"
#include "graph_model/run/op_table.h"
#include "weft/ops/shape.h"

namespace weft::tf {

class Interpreter;

class OpCall {
 public:
  OpCall(const NodeDef& node, const BoundOp& op, Values& inputs, Interpreter& interpreter)
      : node_(node), op_(op), inputs_(inputs), interpreter_(interpreter) {}

  /// Runs the built-in op, and gives its results the types that the node declares. Throws if the op has ignored an
  /// attribute that is neither at its default nor harmless.
  Values run();

  const NodeDef& node() const { return node_; }
  bool is(std::string_view op) const { return node_.op == op; }
  Interpreter& interpreter() const { return interpreter_; }

  int count() const { return static_cast<int>(inputs_.size()); }
  Value& value(int input);
  /// Moves out the inputs from `first` on, so that a list which nothing else holds can change in place.
  Values take_values(int first = 0);
  const Tensor& operator[](int input);
  /// The input at the width of attribute T, for an op whose result depends on that.
  Tensor typed(int input);
  /// The inputs from `first` on, but for the last `skip_last`.
  Tensors tensors(int first = 0, int skip_last = 0);
  template <class H>
  H& handle(int input) {
    auto* found = dynamic_cast<H*>(value(input).handle.get());
    if (found == nullptr) fail("input {} is not {}", input, H::kKind);
    return *found;
  }

  // These read an input's values. While tracing, that throws `TraceError` if they depend on an input of the model.
  Ints ints(int input);
  Shape shape(int input) { return ints(input); }
  std::int64_t integer(int input);
  /// An integer that is small enough to be an axis.
  int axis(int input);
  double number(int input);
  std::string text(int input);
  /// A matrix with two columns.
  Paddings paddings(int input);

  // An attribute that the node lacks has the default of the op's definition. An op must read each of its attributes on
  // every call, whatever its inputs are.

  /// Whether the node has it, or the op has a default for it.
  bool has_attr(std::string_view name) const { return op_.signature->value_for(node_, name) != nullptr; }
  std::int64_t int_attr(std::string_view name) const;
  /// An attribute that must fit an `int`.
  int small_attr(std::string_view name) const;
  bool bool_attr(std::string_view name) const { return int_attr(name) != 0; }
  /// For code that serves several ops: false if this one has no such attribute.
  bool optional_flag(std::string_view name) const { return has_attr(name) && bool_attr(name); }
  float float_attr(std::string_view name) const;
  std::string_view string_attr(std::string_view name) const;
  /// The one of `choices` that the attribute's text equals, in any letter case. The first if there is no such
  /// attribute.
  std::string_view choice_attr(std::string_view name, std::initializer_list<std::string_view> choices) const {
    return choices.begin()[position_of_choice(name, {choices.begin(), choices.size()})];
  }
  /// The value that `choices` pairs with the attribute's text. The first if there is no such attribute.
  template <class T>
  T enum_attr(std::string_view name, std::initializer_list<std::pair<std::string_view, T>> choices) const {
    std::vector<std::string_view> texts;
    for (const auto& choice : choices) texts.push_back(choice.first);
    return choices.begin()[position_of_choice(name, texts)].second;
  }
  /// Invalid if there is no such attribute.
  DataType type_attr(std::string_view name) const { return list_attr(name).type(); }
  /// float32 if there is no such attribute.
  DType dtype_attr(std::string_view name) const;
  PartialShape shape_attr(std::string_view name) const;
  /// Empty if there is no such attribute.
  const Attr& list_attr(std::string_view name) const;
  Ints ints_attr(std::string_view name) const { return list_attr(name).ints; }
  DataFormat data_format() const;

 private:
  int position_of_choice(std::string_view name, std::span<const std::string_view> choices) const;
  const Tensor& single(int input);

  void require_attributes_read() const;

  const NodeDef& node_;
  const BoundOp& op_;
  Values& inputs_;
  Interpreter& interpreter_;
  mutable std::uint64_t attributes_read_ = 0;
};

/// Sizes and counts: int32 if they all fit, and otherwise int64.
Tensor int_tensor(const Ints& values, const Shape& shape = {-1});
inline Tensor int_scalar(std::int64_t value) { return int_tensor(value, Shape{}); }
bool equal_ignoring_case(std::string_view a, std::string_view b);

}  // namespace weft::tf
