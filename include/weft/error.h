#pragma once

#include <stdexcept>

namespace weft {

/// Every failure that weft reports. The message names the file, op or layer, and the values.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A value was read while `compile` was tracing, before it exists.
class TraceError : public Error {
 public:
  using Error::Error;
};

}  // namespace weft
