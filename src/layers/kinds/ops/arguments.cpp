#include "layers/kinds/ops/arguments.h"

#include <cmath>

#include "layers/format/keras.h"
#include "weft/io.h"
#include "weft/ops/indexing.h"

namespace weft::layer_impl {
namespace {

bool holds_tensor(const Json& value) {
  return value.contains("tensor") ||
         (value.is_array() && std::any_of(value.items().begin(), value.items().end(), holds_tensor));
}

}  // namespace

OpArguments::OpArguments(std::string_view signature, const ConfigReader& arguments, const ConfigReader& config,
                         const Tensors& inputs)
    : positional_(arguments["args"]),
      keywords_(arguments.json()),
      inputs_(inputs),
      of_tensorflow_(config.get_bool("of_tensorflow", false)),
      real_constants_(config.get_bool("real_constants", false)) {
  for (const std::string_view entry : split_name(signature, " ")) {
    if (entry == "**") {
      for (const Json::Member& keyword : keywords_.members()) arguments.ignore(keyword.first);
      continue;
    }
    const std::vector<std::string_view> sides = split_name(entry, "="), names = split_name(sides[0], "|");
    if (sides.size() > 1) {
      for (const ConfigReader* source : {&arguments, &config}) source->ignore_at(names[0], Json::parse(sides[1]));
      continue;
    }
    Bound bound{names[0], &positional_[parameters_.size()]};
    for (const ConfigReader* source : {&arguments, &config}) {
      for (const std::string_view name : names) {
        if (const Json& value = (*source)[name]; !value.is_null()) bound.value = &value;
        bound.none |= source->is_none(name);
      }
    }
    bound.none &= bound.value->is_null();
    parameters_.push_back(bound);
  }
}

const OpArguments::Bound& OpArguments::parameter(std::string_view name) const {
  for (const Bound& bound : parameters_) {
    if (bound.name == name) return bound;
  }
  fail("the function has no parameter named {}", name);
}

Tensor OpArguments::to_constant(const Json& value) const {
  if (value.is_number()) return value.is_integer() ? Tensor(value.as_int()) : Tensor(value.as_number());
  const Tensor constant = io::tensor_from_json(value, {}, "constant");
  const bool beside_doubles = !inputs_.empty() && first_input().dtype() == DType::Float64;
  return beside_doubles && is_floating(constant.dtype()) ? io::tensor_from_json(value, DType::Float64) : constant;
}

Tensor OpArguments::to_tensor(const Json& value) const {
  if (!holds_tensor(value)) return to_constant(value);
  if (value.is_object()) {
    const auto index = static_cast<std::size_t>(value.get_int("tensor"));
    require(index < inputs_.size(), "an argument names input {} of {}", index, inputs_.size());
    return inputs_[index];
  }
  Tensors items;
  for (const Json& item : value.items()) items.push_back(to_tensor(item));
  return stack(items);
}

Ints OpArguments::to_ints(const Json& value) const {
  if (value.is_null()) return {};
  // Python marks an open end with the largest integer. Ops add to these values, which must not overflow.
  constexpr std::int64_t kBeyondAnySize = std::int64_t{1} << 53;
  if (value.is_number()) return std::clamp(value.as_int(), -kBeyondAnySize, kBeyondAnySize);
  if (!value.is_array()) return cast(to_tensor(value), DType::Int64).to_vector<std::int64_t>();
  Ints values;
  for (const Json& item : value.items()) {
    for (const std::int64_t number : item.is_null() ? Ints(-1) : to_ints(item)) values.push_back(number);
  }
  return values;
}

Tensor OpArguments::tensor(std::string_view name) const {
  if (!has(name)) throw Unsupported(fmt::format("weft lacks this function without its argument {}", name));
  return to_tensor(get(name));
}

Tensor OpArguments::operand(std::size_t position) const {
  const std::string_view name = parameters_.at(position).name;
  if (real_constants_ && get(name).is_number()) return get(name).as_number();
  const Tensor value = tensor(name);
  // TensorFlow converts a list to the type of the tensor beside it.
  const bool adapts = of_tensorflow_ && get(name).is_array() && !holds_tensor(get(name)) && is_integer(value.dtype());
  return adapts && is_integer(first_input().dtype()) ? cast(value, first_input().dtype()) : value;
}

Tensors OpArguments::list(std::string_view name) const {
  Tensors tensors;
  for (const Json& item : get(name).items()) tensors.push_back(to_tensor(item));
  require(!tensors.empty(), "the list {} is empty", name);
  DType common = tensors[0].dtype();
  for (const Tensor& item : tensors) common = upcast_type(common, item.dtype());
  for (Tensor& item : tensors) item = cast(item, common);
  return tensors;
}

double OpArguments::number(std::string_view name, double fallback) const {
  const Json& value = get(name);
  if (value.is_null()) return fallback;
  return value.is_number() ? value.as_number() : cast(to_tensor(value), DType::Float64).item<double>();
}

int OpArguments::integer(std::string_view name, int fallback) const {
  const double value = number(name, fallback);
  require(std::abs(value) < 2147483648.0, "{} is too large: {}", name, value);
  return static_cast<int>(value);
}

std::string OpArguments::text(std::string_view name, std::string_view fallback) const {
  return has(name) ? get(name).as_string() : std::string(fallback);
}

DType OpArguments::dtype(DType fallback) const {
  return has("dtype") ? parse_dtype(nearest_dtype(get("dtype"))) : fallback;
}

Tensor index_tensor(const OpArguments& arguments, const Tensor& x, const Json& key) {
  const Json entries = key.is_array() ? key : Json::array({key});
  constexpr std::size_t kMaskBits = 31;  // Each entry has a bit in the int masks of `strided_slice`.
  require(entries.size() < kMaskBits, "the index has {} entries", entries.size());
  if (key.contains("tensor") && arguments.to_tensor(key).rank() > 0) return gather(x, arguments.to_tensor(key));
  const auto scalar_of = [&](const Json& value, std::int64_t fallback) {
    const Ints values = value.is_null() ? Ints(fallback) : arguments.to_ints(value);
    require(values.size() == 1, "only slices and single positions can index a tensor, got {}", values);
    return values[0];
  };
  Ints begin, end, strides;
  SliceMasks masks;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const Json& entry = entries[i];
    const int bit = 1 << i;
    const bool is_slice = entry.contains("start");
    const bool is_position = !is_slice && !entry.is_null() && !entry.is_string();
    begin.push_back(scalar_of(is_position ? entry : entry["start"], 0));
    end.push_back(is_position ? begin.back() + 1 : scalar_of(entry["stop"], 0));
    strides.push_back(scalar_of(entry["step"], 1));
    if (entry.is_null()) masks.new_axis |= bit;
    if (entry.is_string()) masks.ellipsis |= bit;
    if (is_position) masks.shrink_axis |= bit;
    if (is_slice && entry["start"].is_null()) masks.begin |= bit;
    if (is_slice && entry["stop"].is_null()) masks.end |= bit;
  }
  return strided_slice(x, begin, end, strides, masks);
}

}  // namespace weft::layer_impl
