#pragma once

#include <string>
#include <string_view>

#include "core/text.h"

namespace weft::train {

/// What the spellings of a name share: "meanSquaredError", "mean_squared_error" and Keras's "Custom>MeanSquaredError"
/// all give "meansquarederror".
inline std::string lookup_key(std::string_view name) {
  // Other packages have their own arithmetic under the same names, as in "Addons>AdamW".
  if (name.starts_with("Custom>")) name.remove_prefix(name.find('>') + 1);
  std::string key = lower_case(name);
  std::erase(key, '_');
  return key;
}

}  // namespace weft::train
