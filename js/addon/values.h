// Checked conversions between JavaScript values and the C interface's types.
#pragma once

#include <node_api.h>

#include <cstdint>
#include <span>

#include "weft/c_api.h"

namespace weft::addon {

/// Unwinds to the addon's entry point once a JavaScript exception is pending.
struct PendingJsException {};

/// Throws the message into JavaScript, unless an exception is already on its way.
[[noreturn]] void throw_to_js(napi_env env, const char* message);
void require_ok(napi_env env, napi_status status);

double to_number(napi_env env, napi_value value);
std::uint32_t to_uint32(napi_env env, napi_value value);
/// The whole of a Float64Array.
std::span<double> to_buffer(napi_env env, napi_value array);
/// The first `length` words of a Float64Array.
weft_words to_words(napi_env env, napi_value array, napi_value length);
/// The memory of any typed array.
weft_bytes to_bytes(napi_env env, napi_value array);

napi_value from_number(napi_env env, double value);
napi_value to_array_buffer(napi_env env, weft_bytes bytes);
napi_value to_float64_array(napi_env env, weft_words words);

}  // namespace weft::addon
