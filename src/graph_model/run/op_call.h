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
  OpCall(const NodeDef& node, Values& inputs, Interpreter& interpreter)
      : node_(node), inputs_(inputs), interpreter_(interpreter) {}

  const NodeDef& node() const { return node_; }
  bool is(std::string_view op) const { return node_.op == op; }
  Interpreter& interpreter() const { return interpreter_; }

  int count() const { return static_cast<int>(inputs_.size()); }
  Value& value(int input);
  /// Moves out the inputs from `first` on, so that a list which nothing else holds can change in place.
  Values take_values(int first = 0);
  const Tensor& operator[](int input);
  /// The inputs from `first` on, but for the last `skip_last`.
  Tensors tensors(int first = 0, int skip_last = 0);
  template <class H>
  H& handle(int input) {
    auto* found = dynamic_cast<H*>(value(input).handle.get());
    if (found == nullptr) fail("input {} is not {}", input, H::kKind);
    return *found;
  }

  // These read an input's values, which ends a trace unless they are known in it.
  Ints ints(int input);
  Shape shape(int input) { return ints(input); }
  std::int64_t integer(int input);
  /// An integer that is small enough to be an axis.
  int axis(int input);
  double number(int input);
  std::string text(int input);
  /// A matrix with two columns.
  Paddings paddings(int input);

  // Exporters strip the attributes that have their default value, so each fallback must be TensorFlow's.
  bool has_attr(std::string_view name) const { return node_.attr(name) != nullptr; }
  std::int64_t int_attr(std::string_view name, std::optional<std::int64_t> fallback = {}) const;
  /// An attribute that must fit an `int`.
  int small_attr(std::string_view name, std::optional<int> fallback = {}) const;
  bool bool_attr(std::string_view name, bool fallback = false) const { return int_attr(name, fallback) != 0; }
  float float_attr(std::string_view name, std::optional<float> fallback = {}) const;
  std::string_view string_attr(std::string_view name, std::optional<std::string_view> fallback = {}) const;
  /// The position of the attribute's value among `choices`, in any letter case. The first is the default.
  int choice_attr(std::string_view name, std::initializer_list<std::string_view> choices) const;
  DataType type_attr(std::string_view name, DataType fallback = DataType::Float) const;
  DType dtype_attr(std::string_view name, DataType fallback = DataType::Float) const;
  PartialShape shape_attr(std::string_view name) const;
  /// A missing list is empty.
  const Attr& list_attr(std::string_view name) const;
  Ints ints_attr(std::string_view name) const { return list_attr(name).ints; }
  DataFormat data_format() const;

 private:
  const Tensor& single(int input);

  const NodeDef& node_;
  Values& inputs_;
  Interpreter& interpreter_;
};

/// Sizes and counts as int32. Throws if one does not fit.
Tensor int_tensor(const Ints& values, const Shape& shape = {-1});
inline Tensor int_scalar(std::int64_t value) { return int_tensor(value, Shape{}); }
bool equal_ignoring_case(std::string_view a, std::string_view b);
/// Throws if `count` elements of `bytes_each` are more than `limits()` allows a tensor.
void require_room(std::int64_t count, std::int64_t bytes_each);

}  // namespace weft::tf
