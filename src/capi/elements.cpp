#include "capi/elements.h"

#include <cstring>
#include <limits>

#include "core/check.h"
#include "engine/evaluate.h"
#include "engine/record.h"

namespace weft::capi {
namespace {

constexpr Check kCheckElements{"tensor"};

std::vector<std::string> unpack_strings(std::string_view bytes) {
  std::vector<std::string> strings;
  while (!bytes.empty()) {
    std::uint32_t length = 0;
    kCheckElements(bytes.size() >= sizeof length, "a string's length is cut short");
    std::memcpy(&length, bytes.data(), sizeof length);
    bytes.remove_prefix(sizeof length);
    kCheckElements(length <= bytes.size(), "a string of {} bytes is cut short at {}", length, bytes.size());
    strings.emplace_back(bytes.substr(0, length));
    bytes.remove_prefix(length);
  }
  return strings;
}

}  // namespace

Tensor tensor_from_elements(DType dtype, const Shape& shape, std::string_view bytes) {
  if (dtype == DType::String) {
    const std::vector<std::string> strings = unpack_strings(bytes);
    return tensor(strings.data(), strings.size(), dtype, shape);
  }
  if (dtype == DType::Bool) {
    // JavaScript lets any byte stand for true, and C++ does not.
    std::string truths(bytes);
    for (char& truth : truths) truth = static_cast<char>(truth != 0);
    return tensor(truths.data(), truths.size(), dtype, shape);
  }
  const std::size_t width = dtype == DType::Complex64 ? 2 * sizeof(float) : sizeof(float);
  kCheckElements(bytes.size() % width == 0, "{} bytes are no whole number of {} elements", bytes.size(), dtype);
  return tensor(bytes.data(), bytes.size() / width, dtype, shape);
}

std::string_view elements_of(const Tensor& tensor, std::string& scratch) {
  if (tensor.dtype() != DType::String) {
    if (!Node::of(tensor).is_stored()) evaluate(std::span(&tensor, 1), {.store_held = false});
    return {buffer_of(tensor)->data<char>(), static_cast<std::size_t>(type_of(tensor).bytes())};
  }
  scratch = {};
  for (const std::string& text : tensor.data<std::string>()) {
    kCheckElements(text.size() <= std::numeric_limits<std::uint32_t>::max(), "a string has {} bytes", text.size());
    const auto length = static_cast<std::uint32_t>(text.size());
    scratch.append(reinterpret_cast<const char*>(&length), sizeof length).append(text);
  }
  return scratch;
}

}  // namespace weft::capi
