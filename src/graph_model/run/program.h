// The part of a graph that some outputs need, as a list of steps over numbered slots.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "graph_model/format/graph_def.h"
#include "graph_model/run/op_table.h"

namespace weft::tf {

struct Step {
  struct Input {
    int slot;
    /// Nothing reads the slot later, so the step takes its value. Held tensors are stored, which blocks fusion.
    bool is_last = false;
  };
  struct Output {
    /// Among the node's outputs, or -1 for its control edges.
    int position;
    int slot;
  };

  /// Null if the step runs the loop `frame`.
  const NodeDef* node = nullptr;
  BoundOp op;
  bool is_merge = false;
  int frame = 0;
  std::vector<Input> inputs;
  /// The step is dead if one of these is. For a loop, they are the outer slots that it is the last to read.
  std::vector<Input> controls;
  std::vector<Output> outputs;
};

/// The top level of a graph, or one iteration of a loop of Enter, Merge, Switch, NextIteration and Exit nodes.
struct Frame {
  struct Carry {
    int from;
    int to;
  };

  std::string name;
  std::vector<Step> steps;
  /// Slots that are alive in the first iteration alone.
  std::vector<int> initial;
  /// From each NextIteration to its Merge.
  std::vector<Carry> carried;
  std::vector<int> exits;
};

struct Program {
  /// The first is the top level.
  std::vector<Frame> frames;
  int slot_count = 0;
  /// A slot for each input, or -1 if nothing reads it.
  std::vector<int> inputs;
  std::vector<int> outputs;
  std::vector<std::string> output_names;
};

/// Inputs and outputs are named as a node's inputs are. `effects` are nodes that must run although nothing reads them.
/// Throws if the outputs depend on a cycle, or on a name that the graph lacks.
Program schedule(const NodeList& nodes, const std::vector<std::string>& inputs, const std::vector<std::string>& outputs,
                 const std::vector<std::string>& effects = {});
Program schedule(const FunctionDef& function);

}  // namespace weft::tf
