// What lies behind a `GraphModel`, for the converter.
#pragma once

#include "graph_model/interface.h"
#include "graph_model/run/model_state.h"
#include "weft/graph_model.h"

namespace weft {

/// Valid while the model lives.
struct GraphInternals {
  /// Fills the model's tables first.
  static GraphInternals of(const GraphModel& model);
  /// Those that the model may run, with those of functions.
  static std::vector<const tf::NodeDef*> nodes_of(const GraphModel& model);

  const tf::GraphDef& graph;
  const tf::Interface& interface;
  tf::ModelState& state;
};

namespace tf {

/// The keys of a lookup table, and a value for each.
std::pair<Tensor, Tensor> table_contents(const Handle& handle);

}  // namespace tf
}  // namespace weft
