// Stores numbers from a file as the elements of a tensor, and refuses those that the type cannot hold.
#pragma once

#include "core/check.h"
#include "core/numbers.h"
#include "engine/record.h"

namespace weft::io {

class NumberFiller {
 public:
  NumberFiller(TensorType type, const Check& check) : type_(std::move(type)), check_(check) {
    check(type_.dtype != DType::String, "this holds numbers, but strings are needed");
    buffer_ = Buffer::allocate(type_.bytes());
    elements_ = buffer_->data();
  }

  /// Sets the next element. A float is rounded, and an integer must be exact.
  template <Wide T>
  void add(T value) {
    if (type_.dtype == DType::Complex64) {
      static_cast<std::complex<float>*>(elements_)[next_++] = static_cast<float>(value);
      return;
    }
    check_(is_floating(type_.dtype) || holds(type_.dtype, value), "element {} is {}, which {} cannot hold", next_,
           value, type_.dtype);
    set_number(elements_, type_.dtype, next_++, value);
  }

  /// Sets all the elements.
  void add_all(const void* values, DType dtype) {
    const std::int64_t count = type_.elements();
    if (is_floating(type_.dtype) || (type_.dtype != DType::Complex64 && is_widening(dtype, type_.dtype))) {
      return cast_numbers(values, dtype, elements_, type_.dtype, count);
    }
    with_wide_type(dtype, [&]<class T>(T) {
      for (std::int64_t i = 0; i < count; ++i) add(number_at<T>(values, dtype, i));
    });
  }

  Tensor finish() && { return from_buffer(std::move(type_), std::move(buffer_)); }

 private:
  TensorType type_;
  Check check_;
  BufferPtr buffer_;
  void* elements_;
  std::int64_t next_ = 0;
};

}  // namespace weft::io
