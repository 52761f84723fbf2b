#pragma once

#include <cctype>
#include <string>
#include <string_view>

namespace weft::train {

/// What the spellings of a name share: "meanSquaredError", "mean_squared_error" and Keras's "Custom>MeanSquaredError"
/// all give "meansquarederror".
inline std::string lookup_key(std::string_view name) {
  std::string key;
  // Other packages have their own arithmetic under the same names, as in "Addons>AdamW".
  if (name.starts_with("Custom>")) name.remove_prefix(name.find('>') + 1);
  for (const char c : name) {
    if (c != '_') key += static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  }
  return key;
}

}  // namespace weft::train
