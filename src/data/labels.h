#pragma once

#include <vector>

#include "weft/tensor.h"

namespace weft::data {

inline Tensor one_hot_label(std::size_t label, std::size_t classes) {
  std::vector<float> values(classes);
  values.at(label) = 1;
  return tensor(values);
}

}  // namespace weft::data
