#include "graph_model/run/op_call.h"

#include <cctype>
#include <utility>

#include "weft/limits.h"
#include "weft/ops/math.h"

namespace weft::tf {
namespace {

template <class T, class Stored>
T first_or(const std::vector<Stored>& values, const std::optional<T>& fallback, std::string_view name) {
  if (!values.empty()) return values[0];
  if (!fallback) fail("attribute '{}' is missing, or of the wrong kind", name);
  return *fallback;
}

}  // namespace

Value& OpCall::value(int input) {
  if (input < 0 || input >= count()) fail("it has {} inputs, which is too few", count());
  return inputs_[input];
}

Values OpCall::take_values(int first) {
  if (first > 0) value(first - 1);
  Values taken = std::move(inputs_);
  inputs_.clear();
  taken.erase(taken.begin(), taken.begin() + first);
  return taken;
}

const Tensor& OpCall::operator[](int input) {
  Value& found = value(input);
  found.dereference();
  if (!found.tensor.defined())
    fail("input {} is a handle to a list, table or variable, where a tensor is needed", input);
  return found.tensor;
}

Tensors OpCall::tensors(int first, int skip_last) {
  Tensors found;
  for (int i = first; i < count() - skip_last; ++i) found.push_back((*this)[i]);
  return found;
}

Ints OpCall::ints(int input) {
  const Tensor integers = cast((*this)[input], DType::Int32);
  const std::span<const std::int32_t> values = integers.data<std::int32_t>();
  return {values.begin(), values.end()};
}

const Tensor& OpCall::single(int input) {
  const Tensor& x = (*this)[input];
  if (x.size() != 1) fail("input {} must hold one value, and has shape {}", input, x.shape());
  return x;
}

std::int64_t OpCall::integer(int input) { return cast(single(input), DType::Int32).item<std::int32_t>(); }
int OpCall::axis(int input) { return static_cast<int>(integer(input)); }
std::string OpCall::text(int input) { return single(input).item<std::string>(); }

double OpCall::number(int input) {
  const Tensor& x = single(input);
  return x.dtype() == DType::Float32 ? x.item<float>() : static_cast<double>(integer(input));
}

Paddings OpCall::paddings(int input) {
  const Ints amounts = ints(input);
  if (amounts.size() % 2 != 0) fail("input {} must have two columns, and has shape {}", input, (*this)[input].shape());
  Paddings pairs;
  for (std::size_t i = 0; i < amounts.size(); i += 2) pairs.emplace_back(amounts[i], amounts[i + 1]);
  return pairs;
}

const Attr& OpCall::list_attr(std::string_view name) const {
  static const Attr missing;
  const Attr* found = node_.attr(name);
  return found != nullptr ? *found : missing;
}

std::int64_t OpCall::int_attr(std::string_view name, std::optional<std::int64_t> fallback) const {
  return first_or(list_attr(name).ints, fallback, name);
}

int OpCall::small_attr(std::string_view name, std::optional<int> fallback) const {
  const std::int64_t found = int_attr(name, fallback);
  if (!std::in_range<int>(found)) fail("attribute '{}' is out of range: {}", name, found);
  return static_cast<int>(found);
}

float OpCall::float_attr(std::string_view name, std::optional<float> fallback) const {
  return first_or(list_attr(name).floats, fallback, name);
}

std::string_view OpCall::string_attr(std::string_view name, std::optional<std::string_view> fallback) const {
  return first_or(list_attr(name).strings, fallback, name);
}

int OpCall::choice_attr(std::string_view name, std::initializer_list<std::string_view> choices) const {
  const std::string_view found = string_attr(name, *choices.begin());
  int position = 0;
  for (const std::string_view choice : choices) {
    if (equal_ignoring_case(found, choice)) return position;
    ++position;
  }
  fail("attribute '{}' has the unsupported value '{}'", name, found);
}

DataType OpCall::type_attr(std::string_view name, DataType fallback) const {
  return has_attr(name) ? list_attr(name).type() : fallback;
}

DType OpCall::dtype_attr(std::string_view name, DataType fallback) const {
  const DataType type = type_attr(name, fallback);
  if (!dtype_for(type)) fail("attribute '{}' has the unsupported type {}", name, name_of(type));
  return *dtype_for(type);
}

PartialShape OpCall::shape_attr(std::string_view name) const {
  const Attr& attr = list_attr(name);
  return attr.shapes.empty() ? std::nullopt : attr.shapes[0];
}

DataFormat OpCall::data_format() const {
  const int choice =
      choice_attr("data_format", {"NHWC", "NDHWC", "NWC", "CHANNELS_LAST", "NCHW", "NCDHW", "NCW", "CHANNELS_FIRST"});
  return choice < 4 ? DataFormat::ChannelsLast : DataFormat::ChannelsFirst;
}

Tensor int_tensor(const Ints& values, const Shape& shape) {
  for (const std::int64_t value : values) {
    if (!std::in_range<std::int32_t>(value)) fail("{} does not fit int32", value);
  }
  return tensor(std::vector<std::int32_t>(values.begin(), values.end()), shape);
}

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](unsigned char x, unsigned char y) { return std::tolower(x) == std::tolower(y); });
}

void require_room(std::int64_t count, std::int64_t bytes_each) {
  if (count < 0) fail("the size {} is negative", count);
  if (bytes_each > 0 && count > limits().tensor_bytes / bytes_each) {
    fail("{} elements exceed the limit of {} bytes (limits().tensor_bytes)", count, limits().tensor_bytes);
  }
}

}  // namespace weft::tf
