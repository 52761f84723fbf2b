#pragma once

#include <cstdint>
#include <string>

#include "weft/json.h"

namespace weft::io {

/// How to write the numbers that JSON has no words for.
enum class NonFinite : std::uint8_t {
  /// As `Json::dump` does: an infinity is a number too large for a double, and NaN is null.
  Standard,
  /// The same, but NaN is `NaN`.
  KeepNan,
  /// `NaN`, `Infinity` and `-Infinity`.
  Python,
};

std::string dump_json(const Json& value, NonFinite style);

}  // namespace weft::io
