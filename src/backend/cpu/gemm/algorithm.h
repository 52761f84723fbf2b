// One way to compute a product or a convolution.
#pragma once

#include <memory>
#include <string>

#include "backend/cpu/gemm/microkernels.h"
#include "backend/cpu/gemm/output_stage.h"
#include "backend/cpu/runtime/kernel.h"

namespace weft::cpu {

/// The cache sizes that work is blocked for, in floats. They are not read from the processor, because the blocking
/// decides the order of sums, which should be the same on every machine with one instruction set.
inline constexpr Index kL1Floats = Index{32} * 1024 / 4;
inline constexpr Index kL2Floats = Index{512} * 1024 / 4;
inline constexpr Index kLineFloats = 16;

/// The operands and memory of one run of an `Algorithm`.
struct AlgorithmCall {
  const float* left;
  /// The floats between rows of `left`. Rows are dense unless `Needs::strided_input` is set.
  Index left_stride;
  /// What `prepare` made, or the operand itself if nothing is prepared.
  const float* right;
  const Output& output;
  float* shared;
  const KernelCall& kernel;

  float* scratch(int thread) const { return kernel.scratch(thread); }
  Workers& workers() const { return kernel.workers; }
};

class Algorithm {
 public:
  /// What the kernel that wraps an algorithm must allocate and know. Sizes are in floats.
  struct Needs {
    std::string name;
    Index prepared_floats = 0;
    /// How many of `prepared_floats`, at their end, are temporaries of `prepare` that need not be kept.
    Index staging_floats = 0;
    /// Identifies the packed layout in the weight store. It must not depend on the number of rows, so that every batch
    /// size shares one packed copy.
    Fingerprint layout = {};
    /// Whether `restore` is implemented.
    bool restores = false;
    Index shared_floats = 0;
    Index thread_floats = 0;
    /// Whether the algorithm applies a `Target`'s bias, scale, addend and activation. If not, it only stores plain
    /// sums.
    bool finishes_in_registers = true;
    bool strided_input = false;
    bool strided_output = true;
  };

  virtual ~Algorithm() = default;
  /// Rearranges the right operand: once if it is a constant, and otherwise before each run.
  virtual void prepare(const float* /*right*/, float* /*prepared*/, Workers& /*workers*/) const {}
  /// The inverse of `prepare`.
  virtual void restore(const float* /*prepared*/, float* /*right*/) const {}
  virtual void run(const AlgorithmCall& call) const = 0;

  Needs needs;

 protected:
  /// For an algorithm that wraps another and has copied its `needs`. Reserves `floats` for the rearranged weights that
  /// the inner algorithm is given. They are temporary if the inner algorithm packs them again, and otherwise kept.
  void stage_weights(Index floats, const Fingerprint& arrangement) {
    if (needs.prepared_floats > 0) needs.staging_floats += floats;
    needs.prepared_floats += floats;
    needs.layout.add(arrangement);
    needs.restores = false;
  }
};

using AlgorithmPtr = std::unique_ptr<Algorithm>;

/// What the choice of an algorithm depends on, besides the shapes.
struct AlgorithmOptions {
  const PlanOptions& plan;
  /// Whether the right operand is a constant, and so is prepared only once.
  bool constant;
  /// Each element of the operands is a pair of bf16 values.
  bool bf16_pairs = false;
  /// Whether the weight store has the constant in this layout already. May be empty.
  std::function<bool(const Fingerprint& layout)> is_prepared = {};
  /// Whether the constant holds whole numbers or the like, whose sums must stay exact. May be empty.
  std::function<bool()> is_coarse = {};

  bool allows(RuleName rule) const { return plan.optimize && plan.allows(rule); }
};

/// The `part`-th of `parts` nearly equal ranges of [0, count), which start at multiples of `unit`.
struct Span {
  Index begin;
  Index end;

  Index size() const { return end - begin; }
  static Span part(Index count, Index parts, Index part, Index unit = 1) {
    const Index units = ceil_div(count, unit);
    return {std::min(count, units * part / parts * unit), std::min(count, units * (part + 1) / parts * unit)};
  }
  /// The size of the largest part.
  static Index largest(Index count, Index parts, Index unit = 1) {
    return std::min(count, ceil_div(ceil_div(count, unit), parts) * unit);
  }
};

/// The options for an inner algorithm, whose weights its wrapper first rearranges as `arrangement` identifies.
AlgorithmOptions staged_options(const AlgorithmOptions& options, const Fingerprint& arrangement);

/// A key for `Needs::layout`, from the name of a layout and the sizes that it depends on.
Fingerprint layout_of(std::string_view name, std::initializer_list<Index> sizes);

/// The right operand, if it is a constant that the plan may pack.
BufferPtr constant_weights(const KernelSpec& spec);

/// The product of sizes, for scratch. Throws if so many floats are past the limits.
Index checked_floats(const Shape& sizes);

/// How many threads a job of so many multiply-adds is worth.
Index useful_threads(double multiply_adds, int threads);

}  // namespace weft::cpu
