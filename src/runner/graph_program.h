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
    /// No later instruction reads the slot, so the value is moved out of it. A tensor that is still held has to be
    /// stored, which blocks fusion.
    bool is_last = false;
  };
  struct Output {
    /// Among the node's outputs, or -1 for its control edges.
    int position;
    int slot;
  };

  /// Null if the instruction runs the loop `frame`.
  OperatorPtr op;
  /// A Merge runs if any of its inputs is alive. Any other instruction needs all of them.
  bool is_merge = false;
  int frame = 0;
  std::vector<Input> inputs;
  /// Control edges: the instruction is skipped if one of them is dead. For a loop, they are instead the outer slots
  /// that the loop is the last to read, and frees when it ends.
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
