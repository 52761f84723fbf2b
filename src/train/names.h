#pragma once

#include <cctype>
#include <string>
#include <string_view>

namespace weft::train {

/// What the spellings of a name share: "meanSquaredError", "mean_squared_error" and Keras's "Custom>MeanSquaredError"
/// all give "meansquarederror".
inline std::string lookup_key(std::string_view name) {
  std::string key;
  for (const char c : name.substr(name.rfind('>') + 1)) {
    if (c != '_') key += static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  }
  return key;
}

}  // namespace weft::train
