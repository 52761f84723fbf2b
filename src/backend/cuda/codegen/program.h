// A graph as launches. Making one needs no GPU.
#pragma once

#include <string>
#include <vector>

#include "backend/cuda/lowering/task.h"

namespace weft::cuda {

/// The address `offset` bytes into a value, or with no value, the number `offset`.
struct Argument {
  ValueId value;
  std::int64_t offset = 0;
  bool is_read = false;
  bool is_written = false;
};

struct Launch {
  KernelInfo info;
  std::vector<Argument> arguments;

  /// A whole CUDA program, whose kernel is named `run`.
  std::string source = {};
  std::int64_t blocks = 1;
  int threads = 256;
  std::int64_t shared_bytes = 0;
  /// The kernel takes one parameter: the address of an array of its arguments.
  bool by_table = false;

  /// Otherwise: the anchor's operands, its output, then the bias and the addend of the epilogue.
  Maker maker = Maker::Generated;
  ValueId anchor = kNoValue;
  bool adds_bias = false;
  bool adds_addend = false;
  bool applies_relu = false;
};

struct Program {
  /// With further nodes for the launches' tables and scratch memory.
  Graph graph;
  std::vector<ValueId> storage;
  std::vector<Launch> launches;
};

Program make_program(Graph graph, const PlanOptions& options, const Target& target);

}  // namespace weft::cuda
