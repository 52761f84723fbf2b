// A graph as launches. Making one needs no GPU.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "backend/cuda/lowering/training_passes.h"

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

  /// The kernel's body, in CUDA and in the language of `KernelSource`. See `nvrtc_source`.
  std::string source = {};
  /// The declarations of its pointers.
  std::string parameters = {};
  std::vector<const char*> headers = {};
  std::vector<std::int64_t> sizes = {};
  /// For each size, whether it is to follow the pointers as an argument. If this is empty, all are constants.
  std::vector<bool> is_argument = {};
  /// A fingerprint of `nvrtc_source` without the sizes. Copies of a launch then need not be hashed again.
  std::optional<Fingerprint> text_key = {};
  /// Whether positions have 64 bits.
  bool is_wide = false;
  std::int64_t blocks = 1;
  int threads = 256;
  /// If set, the kernel's registers leave room for so many blocks on a processor.
  int resident_blocks = 0;
  std::int64_t shared_bytes = 0;
  /// The kernel takes one parameter: the address of an array of its arguments.
  bool by_table = false;
  /// The launch runs every time, even if it reads only constants, since keeping its result would cost too much memory.
  /// Dequantized weights are such a result.
  bool is_transient = false;

  /// For any provider but `Generated`, `arguments` are the anchor's operands, its output, and then the epilogue's bias
  /// and addend.
  Provider provider = Provider::Generated;
  ValueId anchor = kNoValue;
  bool adds_bias = false;
  bool adds_addend = false;
  bool applies_relu = false;
};

class ShapeFamily;

struct LaunchList {
  /// The lowered graph, with further nodes for the launches' tables and scratch memory.
  Graph graph;
  std::vector<ValueId> storage;
  std::vector<Launch> launches;
  /// Whether its kernels may take sizes as arguments.
  bool is_general = false;
  std::shared_ptr<ShapeFamily> family = {};
  std::vector<Overwrite> overwrites = {};
};

/// A whole CUDA program, whose kernel is named `run`.
std::string nvrtc_source(const Launch& launch);
Fingerprint key_of_text(const Launch& launch);

enum class Sizes : std::uint8_t {
  Constant,
  /// Sizes that have differed within the graph's `ShapeFamily` are kernel arguments.
  AsSeen,
};

/// Graphs of different `variants` are never in one family.
LaunchList make_launch_list(Graph graph, const PlanOptions& options, const Target& target,
                            Sizes sizes = Sizes::Constant, std::int64_t variant = 0);

}  // namespace weft::cuda
