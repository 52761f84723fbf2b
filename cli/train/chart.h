#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace weft::cli {

struct Curve {
  /// The CSS class that colours it.
  std::string style;
  /// One for each epoch. What is not finite leaves a gap.
  std::vector<double> values;
};

/// An inline SVG of the curves over epochs from `first_epoch`.
std::string line_chart(const std::vector<Curve>& curves, std::int64_t first_epoch);

}  // namespace weft::cli
