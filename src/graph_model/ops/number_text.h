// Tensors as the text that TensorFlow makes of them.
#pragma once

#include <string>
#include <vector>

#include "weft/tensor.h"

namespace weft::tf {

/// A conversion of printf.
struct NumberFormat {
  /// 'f', 'e' or 'g'.
  char style = 'f';
  int precision = -1;
  int width = -1;
  /// A flag, or nothing.
  std::string_view fill;
};

/// Each element, as AsString writes it.
std::vector<std::string> formatted(const Tensor& x, const NumberFormat& format);

/// As StringFormat writes it: in brackets, with `edge_items` from each end of an axis, or all if that is negative.
std::string summarized(const Tensor& x, std::int64_t edge_items);

}  // namespace weft::tf
