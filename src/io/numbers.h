// Stores numbers from a file as the elements of a tensor, and refuses those that the type cannot hold.
#pragma once

#include <cmath>
#include <complex>
#include <cstdint>

#include "core/check.h"
#include "engine/record.h"

namespace weft::io {

/// `number_at(i)` gives element `i` as a double, which holds every float32 and int32 exactly.
template <class Source>
Tensor tensor_of_numbers(const TensorType& type, const Check& check, Source number_at) {
  check(type.dtype != DType::String, "this holds numbers, but strings are needed");
  BufferPtr buffer = Buffer::allocate(type.bytes());
  const auto fill = [count = type.elements(), &number_at](auto* out, auto convert) {
    for (std::int64_t i = 0; i < count; ++i) out[i] = convert(number_at(i), i);
  };
  const auto to_float = [](double value, std::int64_t) { return static_cast<float>(value); };
  if (type.dtype == DType::Float32) {
    fill(buffer->data<float>(), to_float);
  } else if (type.dtype == DType::Complex64) {
    fill(buffer->data<std::complex<float>>(), to_float);
  } else if (type.dtype == DType::Int32) {
    fill(buffer->data<std::int32_t>(), [&](double value, std::int64_t index) {
      check(value >= INT32_MIN && value <= INT32_MAX && value == std::trunc(value),
            "element {} is {}, which int32 cannot hold", index, value);
      return static_cast<std::int32_t>(value);
    });
  } else {
    fill(buffer->data<bool>(), [&](double value, std::int64_t index) {
      check(value == 0 || value == 1, "element {} is {}, which bool cannot hold", index, value);
      return value == 1;
    });
  }
  return from_buffer(type, std::move(buffer));
}

}  // namespace weft::io
