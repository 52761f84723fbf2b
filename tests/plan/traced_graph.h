#pragma once

#include "engine/trace.h"
#include "support/harness.h"

namespace weft::test {

using GraphFunction = std::function<Tensors(Inputs)>;

inline Tensors random_inputs(const std::vector<Shape>& shapes) {
  Tensors inputs;
  for (const Shape& shape : shapes) inputs.push_back(random_tensor(shape, static_cast<int>(inputs.size()), -4, 4));
  return inputs;
}

/// The graph that `compile` would hand to the planner.
inline Graph traced_graph(const GraphFunction& function, Inputs inputs) {
  Trace trace(Trace::Stages::Inline);
  Tensors arguments;
  for (const Tensor& input : inputs) arguments.push_back(trace.argument(arguments.size(), input));
  return trace.finish(function(arguments)).graph;
}

}  // namespace weft::test
