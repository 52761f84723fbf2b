#include "capi/elements.h"

#include <cstring>
#include <limits>

#include "core/check.h"
#include "engine/evaluate.h"
#include "engine/record.h"

namespace weft::capi {
namespace {

constexpr Check kCheckElements{"tensor"};

constexpr std::size_t kLeastUnstoredZeros = std::size_t{256} << 10;

bool is_all_zero(std::string_view bytes) {
  return bytes[0] == 0 && std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0;
}

struct Zeros final : BufferSource {
  explicit Zeros(std::size_t size) : bytes(size) {}

  BufferPtr make() const override {
    BufferPtr buffer = Buffer::allocate(bytes);
    std::memset(buffer->data(), 0, bytes);
    return buffer;
  }

  std::size_t bytes;
};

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
  const std::size_t width = element_bytes(dtype);
  kCheckElements(bytes.size() % width == 0, "{} bytes are no whole number of {} elements", bytes.size(), dtype);
  // TF.js fills each weight with zeros before it loads the real one, so a large tensor of zeros is not stored.
  if (bytes.size() >= kLeastUnstoredZeros && is_all_zero(bytes)) {
    TensorType type{kCheckElements.resolve(shape, static_cast<std::int64_t>(bytes.size() / width)), dtype};
    return from_buffer(type, Buffer::deferred(std::make_shared<Zeros>(type.bytes()), bytes.size()));
  }
  return tensor(bytes.data(), bytes.size() / width, dtype, shape);
}

std::string_view elements_of(const Tensor& tensor, ElementsScratch& scratch) {
  scratch = {};
  if (tensor.dtype() != DType::String) {
    if (!Node::of(tensor).is_stored()) evaluate(std::span(&tensor, 1), {.store_held = false});
    scratch.numbers = buffer_of(tensor)->read_once();
    return {scratch.numbers.as<char>(), static_cast<std::size_t>(type_of(tensor).bytes())};
  }
  for (const std::string& text : tensor.data<std::string>()) {
    kCheckElements(text.size() <= std::numeric_limits<std::uint32_t>::max(), "a string has {} bytes", text.size());
    const auto length = static_cast<std::uint32_t>(text.size());
    scratch.strings.append(reinterpret_cast<const char*>(&length), sizeof length).append(text);
  }
  return scratch.strings;
}

}  // namespace weft::capi
