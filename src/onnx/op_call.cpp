#include "onnx/op_call.h"

#include <utility>

#include "core/node.h"
#include "weft/ops/math.h"
#include "weft/ops/shape.h"

namespace weft::onnx {
namespace {

template <class T>
const T& only_value(const std::vector<T>& values, std::string_view name) {
  if (values.size() != 1) fail("attribute '{}' is missing, or of the wrong kind", name);
  return values[0];
}

}  // namespace

bool OpCall::has(int input) const {
  return input < count() && (inputs_[input].tensor.defined() || inputs_[input].handle != nullptr);
}

Value& OpCall::value(int input) const {
  if (input < 0 || input >= count()) fail("it has {} inputs, which is too few", count());
  return inputs_[input];
}

const Tensor& OpCall::operator[](int input) const {
  const Value& found = value(input);
  if (found.handle != nullptr) fail("input {} is a sequence, where a tensor is needed", input);
  if (!found.tensor.defined()) fail("input {} is missing", input);
  return found.tensor;
}

Tensors OpCall::tensors(int first) const {
  Tensors found;
  for (int input = first; input < count(); ++input) found.push_back((*this)[input]);
  return found;
}

bool OpCall::is_constant(int input) const {
  const Node& node = Node::of((*this)[input]);
  return node.is_stored() && node.buffer()->is_constant();
}

Tensor OpCall::scalar(int input) const {
  const Tensor& x = (*this)[input];
  if (x.size() != 1) fail("input {} must hold one value, and has shape {}", input, x.shape());
  return reshape(x, {});
}

const Attribute* OpCall::find(std::string_view name) const {
  for (const AttributePtr& attribute : node_.attributes) {
    if (attribute->name == name) return attribute.get();
  }
  return nullptr;
}

const Attribute& OpCall::list_attr(std::string_view name) const {
  static const Attribute missing;
  const Attribute* found = find(name);
  return found != nullptr ? *found : missing;
}

std::int64_t OpCall::int_attr(std::string_view name) const { return only_value(list_attr(name).ints, name); }
float OpCall::float_attr(std::string_view name) const { return only_value(list_attr(name).floats, name); }
std::string_view OpCall::string_attr(std::string_view name) const { return only_value(list_attr(name).strings, name); }

int OpCall::small_attr(std::string_view name) const {
  const std::int64_t found = int_attr(name);
  if (!std::in_range<int>(found)) fail("attribute '{}' is out of range: {}", name, found);
  return static_cast<int>(found);
}

int OpCall::position_of_choice(std::string_view name, std::span<const std::string_view> choices) const {
  if (!has_attr(name)) return 0;
  const auto found = std::find(choices.begin(), choices.end(), string_attr(name));
  if (found == choices.end()) fail("attribute '{}' has the unsupported value '{}'", name, string_attr(name));
  return static_cast<int>(found - choices.begin());
}

const Tensor& OpCall::tensor_attr(std::string_view name) const {
  const std::optional<TensorProto>& found = list_attr(name).tensor;
  if (!found) fail("attribute '{}' is missing, or not a tensor", name);
  return found->value;
}

const Subgraph& OpCall::graph_attr(std::string_view name) const {
  for (const Subgraph& graph : node_.subgraphs) {
    if (graph.attribute == name) return graph;
  }
  fail("attribute '{}' is missing, or not a graph", name);
}

Values OpCall::call(const Subgraph& graph, Values arguments) const {
  if (std::ssize(arguments) != graph.input_count) {
    fail("graph '{}' takes {} inputs, and got {}", graph.attribute, graph.input_count, arguments.size());
  }
  const auto captured = inputs_.begin() + graph.first_capture;
  arguments.insert(arguments.end(), captured, captured + (std::ssize(graph.program.inputs) - graph.input_count));
  return interpreter_.call(graph.program, std::move(arguments));
}

Tensor int64_tensor(const Ints& values, const Shape& shape) {
  return tensor(values.begin(), values.size(), DType::Int64, shape);
}

Tensor cast_to(const Tensor& x, DataType type) {
  const std::optional<DType> dtype = exact_dtype(type);
  if (!dtype) fail("the type {} is not supported", name_of(type));
  const DType held = runner::held_dtype(*dtype);
  // By way of float32, a wider number would be rounded twice.
  if (held != *dtype && x.dtype() == DType::Float64) return cast(cast(x, *dtype), held);
  return runner::rounded_to(cast(x, held), *dtype);
}

const Tensor& of_rank(const Tensor& x, int rank, std::string_view name) {
  if (x.rank() != rank) fail("{} must have rank {}, and has shape {}", name, rank, x.shape());
  return x;
}

}  // namespace weft::onnx
