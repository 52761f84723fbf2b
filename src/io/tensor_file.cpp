// Tensors as JSON, and files of either tensor format.
#include "io/atomic_file.h"
#include "io/file.h"
#include "io/json_text.h"
#include "io/numbers.h"
#include "io/url.h"
#include "weft/io.h"

namespace weft::io {
namespace {

/// Such as "[1][0]".
std::string json_position(std::size_t index, const Shape& shape) {
  std::string position;
  for (std::size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
    position.insert(0, fmt::format("[{}]", index % shape[axis]));
  }
  return position.empty() ? "the top" : position;
}

/// Goes down one level of arrays at a time, and leaves their lengths in `shape`.
std::vector<const Json*> json_leaves(const Json& values, Shape& shape, const Check& check) {
  std::vector<const Json*> level = {&values};
  while (!level.empty() && level[0]->is_array()) {
    const std::size_t length = level[0]->size();
    std::vector<const Json*> next;
    for (std::size_t i = 0; i < level.size(); ++i) {
      if (!level[i]->is_array() || level[i]->size() != length) {
        check.fail("the arrays differ in length: expected {} items at {}, got {}", length, json_position(i, shape),
                   level[i]->brief());
      }
      for (const Json& item : level[i]->items()) next.push_back(&item);
    }
    shape.push_back(length);
    level = std::move(next);
  }
  return level;
}

DType natural_dtype(const std::vector<const Json*>& leaves) {
  if (leaves.empty()) return DType::Float32;
  if (leaves[0]->is_string()) return DType::String;
  if (leaves[0]->is_bool()) return DType::Bool;
  const auto is_int32 = [](const Json* leaf) { return std::in_range<std::int32_t>(leaf->as_int()); };
  if (!std::all_of(leaves.begin(), leaves.end(), std::mem_fn(&Json::is_integer))) return DType::Float32;
  return std::all_of(leaves.begin(), leaves.end(), is_int32) ? DType::Int32 : DType::Int64;
}

template <class T>
Json::Array json_elements(const Tensor& tensor) {
  const std::span<const T> values = tensor.data<T>();
  return Json::Array(values.begin(), values.end());
}

Json::Array json_elements_of(const Tensor& tensor) {
  const DType dtype = tensor.dtype();
  if (dtype == DType::Float32) return json_elements<float>(tensor);
  if (dtype == DType::Bool) return json_elements<bool>(tensor);
  if (dtype == DType::String) return json_elements<std::string>(tensor);
  if (dtype != DType::Complex64) {
    Json::Array numbers;
    with_wide_type(dtype, [&]<class T>(T) {
      for (std::int64_t i = 0; i < tensor.size(); ++i) {
        const T value = number_at<T>(buffer_of(tensor)->data(), dtype, i);
        Check{"JSON"}(dtype != DType::UInt64 || holds(DType::Int64, value), "{} is too large to be written exactly",
                      value);
        numbers.emplace_back(value);
      }
    });
    return numbers;
  }
  Json::Array pairs;
  for (const auto value : tensor.data<std::complex<float>>())
    pairs.push_back(Json::array({value.real(), value.imag()}));
  return pairs;
}

}  // namespace

Tensor tensor_from_json(const Json& values, std::optional<DType> dtype, std::string_view source) {
  const Check check{source};
  TensorType type;
  const std::vector<const Json*> leaves = json_leaves(values, type.shape, check);
  const DType natural = natural_dtype(leaves);
  type.dtype = dtype.value_or(natural);
  const bool text = type.dtype == DType::String;
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    const Json& leaf = *leaves[i];
    if (text ? leaf.is_string() : natural == DType::Bool ? leaf.is_bool() : leaf.is_number()) continue;
    check.fail("expected {} at {}, got {}",
               text                     ? "a string"
               : natural == DType::Bool ? "true or false"
                                        : "a number",
               json_position(i, type.shape), leaf.brief());
  }
  if (!text) {
    NumberFiller filler(type, check);
    for (const Json* leaf : leaves) {
      if (leaf->is_bool() || (leaf->is_integer() && !is_floating(type.dtype))) {
        filler.add<std::int64_t>(leaf->is_bool() ? leaf->as_bool() : leaf->as_int());
      } else {
        // Past 2^53, a number that was parsed as a double has been rounded.
        check(!is_integer(type.dtype) || std::abs(leaf->as_number()) <= 0x1p53, "{} is too large to be read exactly",
              leaf->brief());
        filler.add(leaf->as_number());
      }
    }
    return std::move(filler).finish();
  }
  std::vector<std::string> strings;
  for (const Json* leaf : leaves) strings.push_back(leaf->as_string());
  return from_buffer(type, Buffer::of_strings(std::move(strings)));
}

Json tensor_to_json(const Tensor& tensor) {
  Json::Array level = json_elements_of(tensor);
  for (int axis = tensor.rank() - 1; axis >= 0; --axis) {
    Json::Array outer(tensor.shape().slice(0, axis).elements());
    auto next = std::make_move_iterator(level.begin());
    for (Json& row : outer) {
      row = Json::array(Json::Array(next, next + tensor.dim(axis)));
      next += tensor.dim(axis);
    }
    level = std::move(outer);
  }
  return std::move(level[0]);
}

Tensor load_tensor(std::string_view url, std::optional<DType> dtype) {
  const Bytes bytes = fetch(url);
  refuse_placeholder(bytes.view, url);
  const bool is_npy = bytes.view.starts_with('\x93') || bytes.view.starts_with("PK") || has_extension(url, ".npy");
  return is_npy ? decode_npy(bytes.view, dtype, url) : tensor_from_json(Json::parse(bytes.view, url), dtype, url);
}

void save_tensor(const Tensor& tensor, std::string_view path) {
  const bool is_npy = has_extension(path, ".npy");
  Check{path}(is_npy || has_extension(path, ".json"), "the name of a tensor file must end in .npy or .json");
  write_bytes(path, is_npy ? encode_npy(tensor) : dump_json(tensor_to_json(tensor), NonFinite::Python) + "\n");
}

}  // namespace weft::io
