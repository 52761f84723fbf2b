// The part of a graph that some outputs need, as a list of instructions over numbered slots.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runner/operator.h"

namespace weft::runner {

struct Instruction {
  struct Input {
    int slot;
    /// Nothing reads the slot later, so the instruction takes its value. Held tensors are stored, which blocks fusion.
    bool is_last = false;
  };
  struct Output {
    /// Among the node's outputs, or -1 for its control edges.
    int position;
    int slot;
  };

  /// Null if the instruction runs the loop `frame`.
  OperatorPtr op;
  /// It runs if any of its inputs is alive, and not only if all are.
  bool is_merge = false;
  int frame = 0;
  std::vector<Input> inputs;
  /// The instruction is dead if one of these is. For a loop, they are the outer slots that it is the last to read.
  std::vector<Input> controls;
  std::vector<Output> outputs;
};

/// The top level of a graph, or one iteration of a loop that is a cycle in it, as TensorFlow 1 has them.
struct Frame {
  struct Carry {
    int from;
    int to;
  };

  std::string name;
  std::vector<Instruction> instructions;
  /// Slots that are alive in the first iteration alone.
  std::vector<int> initial;
  /// From each NextIteration to its Merge.
  std::vector<Carry> carried;
  std::vector<int> exits;
};

struct GraphProgram {
  /// The first is the top level.
  std::vector<Frame> frames;
  int slot_count = 0;
  /// A slot for each input, or -1 if nothing reads it.
  std::vector<int> inputs;
  std::vector<int> outputs;
  std::vector<std::string> output_names;
};

}  // namespace weft::runner
