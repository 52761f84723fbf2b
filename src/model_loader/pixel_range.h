#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "weft/model.h"

namespace weft {

/// Whether the model starts by dividing `inputs[index]` by more than 16, or by shifting it by more than that, as one
/// does that takes pixels from 0 to 255. This follows the ops of `execute` as far as the first that mixes values.
bool rescales_pixels(const Model& model, const NamedTensors& inputs, std::size_t index,
                     const std::vector<std::string>& outputs = {});

}  // namespace weft
