#include "graph_model/run/op_call.h"

#include <algorithm>
#include <utility>

#include "core/text.h"
#include "graph_model/ops/conversions.h"
#include "graph_model/ops/support.h"
#include "weft/limits.h"
#include "weft/ops/math.h"

namespace weft::tf {
namespace {

template <class T>
const T& first_of(const std::vector<T>& values, std::string_view name) {
  if (values.empty()) fail("attribute '{}' is missing, or of the wrong kind", name);
  return values[0];
}

}  // namespace

Values OpCall::run() {
  if (op_.is_refused) fail("{}", join(refusals_of(node_, op_), "; "));
  const OpDef& code = *op_.code;
  Values results;
  if (code.general != nullptr) {
    results = code.general(*this);
  } else {
    results.emplace_back(code.single != nullptr  ? code.single(*this)
                         : code.unary != nullptr ? code.unary((*this)[0])
                                                 : code.binary((*this)[0], (*this)[1]));
  }
  if ((op_.must_read & ~attributes_read_) != 0) require_attributes_read();
  for (std::size_t i = 0; i < std::min(results.size(), op_.output_types.size()); ++i) {
    Tensor& result = results[i].tensor;
    if (!result.defined()) continue;
    const DataType type = op_.output_types[i];
    const DType dtype = dtype_for(type).value_or(result.dtype());
    const bool computes = op_.group == OpGroup::Computing;
    if (dtype != result.dtype() && (computes || !is_promoted_integer(result.dtype(), dtype))) {
      result = in_declared_width(result, type);
    }
    if (computes && is_short_float(type)) result = rounded_to(result, type);
  }
  return results;
}

void OpCall::require_attributes_read() const {
  for (std::size_t i = 0; i < node_.attrs.size(); ++i) {
    if ((op_.must_read & ~attributes_read_ & attribute_bit(i)) == 0) continue;
    fail("attribute '{}' is supported only at its default", node_.attrs[i].name);
  }
}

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

Tensor OpCall::typed(int input) { return in_declared_width((*this)[input], type_attr("T")); }

Tensors OpCall::tensors(int first, int skip_last) {
  Tensors found;
  for (int i = first; i < count() - skip_last; ++i) found.push_back((*this)[i]);
  return found;
}

Ints OpCall::ints(int input) { return integers_of((*this)[input]); }

const Tensor& OpCall::single(int input) {
  const Tensor& x = (*this)[input];
  if (x.size() != 1) fail("input {} must hold one value, and has shape {}", input, x.shape());
  return x;
}

std::int64_t OpCall::integer(int input) { return integers_of(single(input))[0]; }

int OpCall::axis(int input) {
  const std::int64_t found = integer(input);
  if (!std::in_range<int>(found)) fail("input {} is out of range: {}", input, found);
  return static_cast<int>(found);
}

std::string OpCall::text(int input) { return single(input).item<std::string>(); }

double OpCall::number(int input) { return cast(single(input), DType::Float64).item<double>(); }

Paddings OpCall::paddings(int input) {
  const Ints amounts = ints(input);
  if (amounts.size() % 2 != 0) fail("input {} must have two columns, and has shape {}", input, (*this)[input].shape());
  Paddings pairs;
  for (std::size_t i = 0; i < amounts.size(); i += 2) pairs.emplace_back(amounts[i], amounts[i + 1]);
  return pairs;
}

const Attr& OpCall::list_attr(std::string_view name) const {
  if (const Attr* given = node_.attr(name)) {
    attributes_read_ |= attribute_bit(given - node_.attrs.data());
    return *given;
  }
  static const Attr missing;
  const AttrSignature* known = op_.signature->find(name);
  return known != nullptr && known->default_value ? *known->default_value : missing;
}

std::int64_t OpCall::int_attr(std::string_view name) const { return first_of(list_attr(name).ints, name); }

int OpCall::small_attr(std::string_view name) const {
  const std::int64_t found = int_attr(name);
  if (!std::in_range<int>(found)) fail("attribute '{}' is out of range: {}", name, found);
  return static_cast<int>(found);
}

float OpCall::float_attr(std::string_view name) const { return first_of(list_attr(name).floats, name); }

std::string_view OpCall::string_attr(std::string_view name) const { return first_of(list_attr(name).strings, name); }

int OpCall::position_of_choice(std::string_view name, std::span<const std::string_view> choices) const {
  if (!has_attr(name)) return 0;
  const std::string_view found = string_attr(name);
  int position = 0;
  for (const std::string_view choice : choices) {
    if (equal_ignoring_case(found, choice)) return position;
    ++position;
  }
  fail("attribute '{}' has the unsupported value '{}'", name, found);
}

DType OpCall::dtype_attr(std::string_view name) const { return dtype_for(type_attr(name)).value_or(DType::Float32); }

PartialShape OpCall::shape_attr(std::string_view name) const {
  const Attr& attr = list_attr(name);
  return attr.shapes.empty() ? std::nullopt : attr.shapes[0];
}

DataFormat OpCall::data_format() const {
  const std::string_view format =
      choice_attr("data_format", {"NHWC", "NDHWC", "NWC", "CHANNELS_LAST", "NCHW", "NCDHW", "NCW", "CHANNELS_FIRST"});
  return format.starts_with("NC") || format == "CHANNELS_FIRST" ? DataFormat::ChannelsFirst : DataFormat::ChannelsLast;
}

Tensor int_tensor(const Ints& values, const Shape& shape) {
  if (std::all_of(values.begin(), values.end(), std::in_range<std::int32_t, std::int64_t>)) {
    return tensor(std::vector<std::int32_t>(values.begin(), values.end()), shape);
  }
  return tensor(std::vector<std::int64_t>(values.begin(), values.end()), shape);
}

bool equal_ignoring_case(std::string_view a, std::string_view b) { return lower_case(a) == lower_case(b); }

}  // namespace weft::tf
