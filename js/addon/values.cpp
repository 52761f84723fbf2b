#include "values.h"

#include <cstring>
#include <limits>

namespace weft::addon {
namespace {

struct TypedArray {
  napi_typedarray_type type = napi_int8_array;
  std::size_t length = 0;
  void* data = nullptr;
};

TypedArray to_typed_array(napi_env env, napi_value value) {
  TypedArray array;
  if (napi_get_typedarray_info(env, value, &array.type, &array.length, &array.data, nullptr, nullptr) != napi_ok) {
    throw_to_js(env, "expected a typed array");
  }
  return array;
}

}  // namespace

void throw_to_js(napi_env env, const char* message) {
  bool pending = false;
  napi_is_exception_pending(env, &pending);
  if (!pending) napi_throw_error(env, nullptr, message);
  throw PendingJsException();
}

void require_ok(napi_env env, napi_status status) {
  if (status != napi_ok) throw_to_js(env, "a Node-API call failed");
}

double to_number(napi_env env, napi_value value) {
  double number = 0;
  if (napi_get_value_double(env, value, &number) != napi_ok) throw_to_js(env, "expected a number");
  return number;
}

std::uint32_t to_uint32(napi_env env, napi_value value) {
  const double number = to_number(env, value);
  const bool in_range = number >= 0 && number <= std::numeric_limits<std::uint32_t>::max();
  if (!in_range || number != static_cast<std::uint32_t>(number)) throw_to_js(env, "expected a 32-bit unsigned integer");
  return static_cast<std::uint32_t>(number);
}

std::span<double> to_buffer(napi_env env, napi_value array) {
  const TypedArray words = to_typed_array(env, array);
  if (words.type != napi_float64_array) throw_to_js(env, "expected a Float64Array");
  return {static_cast<double*>(words.data), words.length};
}

weft_words to_words(napi_env env, napi_value array, napi_value length) {
  const std::span<double> buffer = to_buffer(env, array);
  const std::uint32_t size = to_uint32(env, length);
  if (size > buffer.size()) throw_to_js(env, "the length is past the end of the array");
  return {buffer.data(), size};
}

weft_bytes to_bytes(napi_env env, napi_value array) {
  const TypedArray elements = to_typed_array(env, array);
  switch (elements.type) {
    case napi_uint8_array:
    case napi_uint8_clamped_array:
      return {elements.data, elements.length};
    case napi_int32_array:
    case napi_float32_array:
      return {elements.data, elements.length * sizeof(float)};
    default:
      throw_to_js(env, "expected a Float32Array, an Int32Array or a Uint8Array");
  }
}

napi_value from_number(napi_env env, double value) {
  napi_value number = nullptr;
  require_ok(env, napi_create_double(env, value, &number));
  return number;
}

napi_value to_array_buffer(napi_env env, weft_bytes bytes) {
  napi_value buffer = nullptr;
  void* data = nullptr;
  require_ok(env, napi_create_arraybuffer(env, bytes.size, &data, &buffer));
  if (bytes.size > 0) std::memcpy(data, bytes.data, bytes.size);
  return buffer;
}

napi_value to_float64_array(napi_env env, weft_words words) {
  napi_value buffer = to_array_buffer(env, {words.data, words.size * sizeof(double)});
  napi_value array = nullptr;
  require_ok(env, napi_create_typedarray(env, napi_float64_array, words.size, buffer, 0, &array));
  return array;
}

}  // namespace weft::addon
