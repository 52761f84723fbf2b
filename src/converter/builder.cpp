#include "converter/builder.h"

#include "core/check.h"
#include "core/dtype_traits.h"
#include "engine/record.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/reduce.h"

namespace weft::converter {
namespace {

using AttrKind = tf::Attr::Kind;

tf::DataType data_type_of(DType dtype) {
  using enum tf::DataType;
  return dtype == DType::Int32       ? Int32
         : dtype == DType::Bool      ? Bool
         : dtype == DType::String    ? String
         : dtype == DType::Complex64 ? Complex64
                                     : Float;
}

}  // namespace

DType tfjs_dtype(DType dtype) {
  return !is_extended(dtype) ? dtype : is_integer(dtype) ? DType::Int32 : DType::Float32;
}

tf::Attr int_attr(std::string name, std::int64_t value) { return {std::move(name), AttrKind::Int, false, {value}}; }
tf::Attr ints_attr(std::string name, const Ints& values) {
  return {std::move(name), AttrKind::Int, true, {values.begin(), values.end()}};
}
tf::Attr bool_attr(std::string name, bool value) { return {std::move(name), AttrKind::Bool, false, {value ? 1 : 0}}; }
tf::Attr float_attr(std::string name, float value) {
  return {.name = std::move(name), .kind = AttrKind::Float, .floats = {value}};
}
tf::Attr text_attr(std::string name, std::string value) {
  return {.name = std::move(name), .kind = AttrKind::String, .strings = {std::move(value)}};
}
tf::Attr type_attr(std::string name, DType dtype) {
  return {std::move(name), AttrKind::Type, false, {static_cast<std::int64_t>(data_type_of(dtype))}};
}

Value constant(const Tensor& value) {
  const Tensor held = cast(value, tfjs_dtype(value.dtype()));
  if (is_integer(value.dtype()) && value.dtype() != DType::Int32) {
    const Tensor lost = logical_or(not_equal(cast(held, value.dtype()), value), not_equal(held < 0, value < 0));
    if (any(lost).item<bool>()) fail("it has {} constants past the range of int32, TF.js's widest", value.dtype());
  }
  return {.dtype = held.dtype(), .shape = sizes_of(value.shape()), .constant = held};
}

Value number(double value, DType dtype) { return constant(cast(tensor({value}, Shape{}), dtype)); }

Attributes constant_attributes(const Value& value) {
  tf::Attr held = type_attr("value", value.dtype);
  held.kind = AttrKind::Tensor;
  held.shapes = {value.constant.shape()};
  held.tensor = value.constant;
  return {type_attr("dtype", value.dtype), held};
}

std::string Builder::push(const std::string& name, std::string op, std::vector<std::string> inputs,
                          Attributes attributes) {
  nodes_.push_back({parts_.claim(name), std::move(op), std::move(inputs), std::move(attributes)});
  return nodes_.back().name;
}

std::string Builder::node_of(const Value& value) {
  if (!value.constant.defined()) return value.node;
  const Tensor& values = value.constant;
  const BufferPtr& buffer = buffer_of(values);
  const Fingerprint print = value.dtype == DType::String ? Fingerprint{buffer->id(), 0} : buffer->fingerprint();
  std::vector<std::int64_t> key(values.shape().begin(), values.shape().end());
  key.insert(key.end(), {static_cast<std::int64_t>(value.dtype), static_cast<std::int64_t>(print.low),
                         static_cast<std::int64_t>(print.high)});
  std::string& node = constants_[key];
  if (node.empty()) node = push("graph/Const", "Const", {}, constant_attributes(value));
  return node;
}

Value Builder::noted(Value value) {
  for (int axis = 0; axis < value.rank(); ++axis) {
    const Size& size = value.shape[axis];
    if (size.is_fixed() || std::find(known_.begin(), known_.end(), size) != known_.end()) continue;
    known_.push_back(size);
    axes_.push_back({value.node, value.rank(), axis});
  }
  return value;
}

Value Builder::add(std::string op, const Values& inputs, DType dtype, Sizes shape, Attributes attributes) {
  std::vector<std::string> names;
  for (const Value& input : inputs) names.push_back(node_of(input));
  const std::string name = "graph/" + op;
  return noted({push(name, std::move(op), std::move(names), std::move(attributes)), dtype, std::move(shape)});
}

Value Builder::output(const Value& first, int index, DType dtype, Sizes shape) {
  return noted({index == 0 ? first.node : fmt::format("{}:{}", first.node, index), dtype, std::move(shape)});
}

Value Builder::placeholder(const std::string& name, DType dtype, Sizes shape) {
  const tf::Attr shape_attr{.name = "shape", .kind = AttrKind::Shape, .shapes = {declared_shape(shape)}};
  return noted({push(name, "Placeholder", {}, {type_attr("dtype", dtype), shape_attr}), dtype, std::move(shape)});
}

Value Builder::table(const Tensor& keys, const Tensor& values) {
  return {nodes_.emplace_back(add_table(parts_, constant(keys), constant(values))).name};
}

Value Builder::argument(const Value& like) {
  arguments_.push_back({parts_.claim("argument"), data_type_of(like.dtype)});
  return noted({arguments_.back().name, like.dtype, like.shape});
}

Value Builder::named(const std::string& name, const Value& value) {
  return {push(name, "Identity", {node_of(value)}, {type_attr("T", value.dtype)}), value.dtype, value.shape};
}

Value Builder::known_size(std::size_t index) {
  const Axis& axis = axes_[index];
  std::string& unpacked = shapes_[axis.node];
  if (unpacked.empty()) {
    const std::string shape = push("graph/Shape", "Shape", {axis.node}, {});
    unpacked = push("graph/Unpack", "Unpack", {shape}, {int_attr("num", axis.rank), int_attr("axis", 0)});
  }
  return output({unpacked}, axis.index, DType::Int32, {});
}

bool Builder::knows(const Size& size) const { return size.is_fixed() || find_formula(size, known_); }

Value Builder::size(const Size& size) {
  const auto integer = [](std::int64_t value) { return constant(tensor({value}, Shape{})); };
  if (size.is_fixed()) return integer(size[0]);
  if (const auto found = std::find(known_.begin(), known_.end(), size); found != known_.end())
    return known_size(found - known_.begin());
  for (const auto& [earlier, value] : computed_) {
    if (earlier == size) return value;
  }
  const std::optional<SizeFormula> formula = find_formula(size, known_);
  if (!formula) throw SizeError("one of its sizes follows from the free ones by no simple formula");
  Value value = known_size(formula->terms[0]);
  const auto apply = [&](const char* op, const Value& operand) { value = add(op, {value, operand}, DType::Int32, {}); };
  for (std::size_t i = 1; i < formula->terms.size(); ++i) apply(formula->op, known_size(formula->terms[i]));
  if (formula->scale != 1) apply("Mul", integer(formula->scale));
  if (formula->offset != 0) apply("AddV2", integer(formula->offset));
  if (formula->divisor != 1) apply("FloorDiv", integer(formula->divisor));
  return computed_.emplace_back(size, value).second;
}

Value Builder::sizes(const Sizes& sizes) {
  if (const std::optional<Shape> fixed = fixed_shape(sizes))
    return constant(tensor(std::vector<std::int64_t>(fixed->begin(), fixed->end())));
  Values parts;
  for (const Size& each : sizes) parts.push_back(size(each));
  return add("Pack", parts, DType::Int32, {std::ssize(sizes)}, {int_attr("N", std::ssize(sizes)), int_attr("axis", 0)});
}

std::vector<tf::NodeDef> Builder::finish(const Values& outputs) {
  std::vector<std::string> roots;
  for (const Value& output : outputs) roots.push_back(output.node);
  return nodes_needed_for(std::move(nodes_), std::move(roots));
}

tf::Attr Builder::finish_function(std::string attribute, const Values& results) {
  const std::string name = parts_.claim("loop_" + attribute);
  tf::FunctionDef& function = parts_.functions[name];
  function.name = name;
  function.arguments = arguments_;
  Values given;
  for (const Value& result : results) {
    given.push_back(named("graph/Identity", result));
    function.results.push_back({parts_.claim("result"), data_type_of(result.dtype), given.back().node + ":output:0"});
  }
  function.nodes = tf::NodeList(finish(given));
  return {.name = std::move(attribute), .kind = AttrKind::Function, .strings = {name}};
}

}  // namespace weft::converter
