#pragma once

#include "core/check.h"

namespace weft::keras_reader {

/// Checks without a subject: the parent puts the file's name before the message.
inline constexpr Check require{};

}  // namespace weft::keras_reader
