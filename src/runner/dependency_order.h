#pragma once

#include <functional>
#include <string>
#include <vector>

namespace weft::runner {

/// The vertices that `roots` reach, each after those that it needs. Throws at a cycle. The order is depth first, so
/// that values are short-lived. `needs(v)` is called once for each vertex reached, and may append to `roots`.
std::vector<int> dependency_order(int vertices, const std::vector<int>& roots,
                                  const std::function<std::vector<int>(int)>& needs,
                                  const std::function<std::string(int)>& describe);

}  // namespace weft::runner
