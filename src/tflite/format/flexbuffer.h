// FlexBuffers, in which most custom ops keep their options.
#pragma once

#include <string>
#include <vector>

#include "tflite/format/model_def.h"

namespace weft::tflite {

/// A map whose values are numbers, bools or lists of them. Throws on anything else.
std::vector<Option> read_flexbuffer_map(const std::string& bytes);

}  // namespace weft::tflite
