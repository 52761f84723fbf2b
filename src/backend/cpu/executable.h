// The kernels of a graph, with every operand resolved to an offset. It owns no memory that a run writes.
#pragma once

#include <mutex>

#include "backend/cpu/lowering.h"

namespace weft::cpu {

class Executable {
 public:
  /// What an output of the graph is.
  struct Result {
    /// Its position among the inputs, if it is one. Otherwise -1.
    int input = -1;
    BufferPtr constant = {};
    /// The position of the first output that has this value. A graph may list one value several times.
    std::size_t first_output = 0;
    std::size_t bytes = 0;
    /// Inputs whose memory it may take over.
    std::vector<std::size_t> donors = {};
    int base = 0;

    bool is_computed() const { return input < 0 && constant == nullptr; }
  };

  /// The addresses and the arena of one run. A loop reuses one frame for all its iterations.
  class Frame {
   public:
    /// `memory` has `frame_bytes()`, and is aligned to 64.
    Frame(const Executable& executable, std::byte* memory);

    void set_input(std::size_t index, const void* data) {
      bases_[kFirstInputBase + index] = static_cast<std::byte*>(const_cast<void*>(data));
    }
    /// Only for a computed output, and only for the first output that has its value.
    void set_output(const Result& result, void* data) { bases_[result.base] = static_cast<std::byte*>(data); }
    const std::byte* output(const Result& result) const { return bases_[result.base]; }

    void run(Workers& workers, const RunContext& context) const;

   private:
    const Executable& executable_;
    std::byte** bases_;
    void** operands_;
  };

  Executable(Graph graph, const PlanOptions& options);

  std::size_t frame_bytes() const { return table_bytes_ + arena_bytes_; }
  /// The inputs that kernels read. The others, such as frozen weights, need not be set in a frame.
  const std::vector<std::size_t>& read_inputs() const { return read_inputs_; }
  const std::vector<Result>& results() const { return results_; }

  /// A small plan makes the descriptions on demand, because their text would cost more than the rest of the plan.
  const std::vector<KernelInfo>& descriptions() const;
  const Footprint& footprint() const { return footprint_; }
  std::vector<BufferPtr> prepared_weights() const;
  bool can_fail() const;

 private:
  /// An address is an offset from a base, which is a block of memory. Bases are numbered: null, the arena, the inputs,
  /// the constants, and the outputs.
  static constexpr int kNullBase = 0, kArenaBase = 1, kFirstInputBase = 2;

  struct Address {
    int base;
    std::size_t offset;
  };
  struct BoundKernel {
    const Kernel* kernel;
    std::size_t inputs, operands;
    std::int64_t input_row_stride;
    std::size_t scratch_offset, shared_scratch_bytes, thread_scratch_bytes;
  };

  const Graph& graph() const { return lowered_.schedule.graph; }
  /// Returns the base of each value that has one.
  std::vector<int> number_bases();
  Footprint measure() const;
  /// Lets the graph and the schedule go, which are most of a plan's memory, and which no run reads.
  void keep_only_kernels();

  LoweredGraph lowered_;
  Footprint footprint_;
  std::size_t arena_bytes_ = 0;
  /// The start of a frame holds a pointer for each base, and for each operand of the current call.
  std::size_t table_bytes_ = 0;
  std::vector<std::size_t> read_inputs_;
  std::vector<std::byte*> fixed_bases_;
  std::vector<Result> results_;
  std::vector<BoundKernel> calls_;
  /// The inputs and then the outputs of each call in turn.
  std::vector<Address> addresses_;
  /// For the outputs of each call in turn.
  std::vector<std::int64_t> output_row_strides_;

  mutable std::mutex mutex_;
  mutable std::vector<KernelInfo> descriptions_;
};

}  // namespace weft::cpu
