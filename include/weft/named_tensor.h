#pragma once

#include <string>
#include <vector>

#include "weft/tensor.h"

namespace weft {

struct NamedTensor {
  std::string name;
  Tensor value;
};

using NamedTensors = std::vector<NamedTensor>;

}  // namespace weft
