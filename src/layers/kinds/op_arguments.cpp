#include "layers/kinds/op_arguments.h"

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

const Json& OpArguments::get(std::size_t position, std::string_view names) const {
  const Json& positional = call_.arguments["args"][position];
  if (!positional.is_null()) return positional;
  for (const Json* source : {&call_.arguments, &config_}) {
    for (const std::string_view name : split_name(names, "|")) {
      if (const Json& value = (*source)[name]; !value.is_null()) return value;
    }
  }
  return positional;
}

Tensor OpArguments::to_tensor(const Json& value) const {
  if (!holds_tensor(value)) return io::tensor_from_json(value, {}, "constant");
  if (value.is_object()) {
    const auto index = static_cast<std::size_t>(value.get_int("tensor"));
    require(index < call_.inputs.size(), "an argument names input {} of {}", index, call_.inputs.size());
    return call_.inputs[index];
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
  if (!value.is_array()) return cast(to_tensor(value), DType::Int32).to_vector<std::int32_t>();
  Ints values;
  for (const Json& item : value.items()) {
    for (const std::int64_t number : item.is_null() ? Ints(-1) : to_ints(item)) values.push_back(number);
  }
  return values;
}

Tensor OpArguments::tensor(std::size_t position, std::string_view names) const {
  require(has(position, names), "the argument {} is missing", split_name(names, "|")[0]);
  return to_tensor(get(position, names));
}

Tensors OpArguments::list(std::size_t position, std::string_view names) const {
  Tensors tensors;
  for (const Json& item : get(position, names).items()) tensors.push_back(to_tensor(item));
  require(!tensors.empty(), "the list {} is empty", split_name(names, "|")[0]);
  DType common = tensors[0].dtype();
  for (const Tensor& item : tensors) common = upcast_type(common, item.dtype());
  for (Tensor& item : tensors) item = cast(item, common);
  return tensors;
}

double OpArguments::number(std::size_t position, std::string_view names, double fallback) const {
  const Json& value = get(position, names);
  if (value.is_null()) return fallback;
  return value.is_number() ? value.as_number() : cast(to_tensor(value), DType::Float32).item();
}

int OpArguments::integer(std::size_t position, std::string_view names, int fallback) const {
  const double value = number(position, names, fallback);
  require(std::abs(value) < 2147483648.0, "{} is too large: {}", split_name(names, "|")[0], value);
  return static_cast<int>(value);
}

std::string OpArguments::text(std::size_t position, std::string_view names, std::string_view fallback) const {
  return has(position, names) ? get(position, names).as_string() : std::string(fallback);
}

DType OpArguments::dtype(std::size_t position, DType fallback) const {
  return has(position, "dtype") ? parse_dtype(nearest_dtype(get(position, "dtype"))) : fallback;
}

Tensor index_tensor(const OpArguments& arguments, const Tensor& x, const Json& key) {
  const Json entries = key.is_array() ? key : Json::array({key});
  require(entries.size() < 31, "the index has {} entries", entries.size());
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
