// The checks in a traced graph, such as that ids are in range, as a plan of their own. That plan runs at the call, so a
// bad argument is reported where it is given, even if the rest of the work is deferred.
#pragma once

#include "core/backend.h"

namespace weft {

struct EarlyChecks {
  /// Takes out of the graph the checks that need next to no work.
  explicit EarlyChecks(Graph& graph);

  /// Throws if a check fails. `input` gives an input of the graph by its position.
  void run(const std::function<BufferPtr(std::size_t)>& input) const;

  /// Null if there are none.
  std::unique_ptr<Plan> plan;
  /// The positions, among the graph's inputs, of the plan's.
  std::vector<std::size_t> inputs;
  std::size_t outputs = 0;
};

}  // namespace weft
