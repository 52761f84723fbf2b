// One way to compute a product or a convolution.
#pragma once

#include <memory>
#include <string>

#include "backend/cpu/gemm/microkernels.h"
#include "backend/cpu/gemm/output_stage.h"
#include "backend/cpu/runtime/kernel.h"

namespace weft::cpu {

/// The cache sizes that blocks are cut for, in floats. They are fixed, so that sums are the same on every machine with
/// one instruction set.
inline constexpr Index kL1Floats = Index{32} * 1024 / 4;
inline constexpr Index kL2Floats = Index{512} * 1024 / 4;
inline constexpr Index kLineFloats = 16;

struct AlgorithmCall {
  const float* left;
  /// From one run of the last axis to the next. It is dense unless `Needs::strided_input` is set.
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
  struct Needs {
    std::string name;
    Index prepared_floats = 0;
    /// The last of the prepared floats, which only `prepare` itself uses.
    Index staging_floats = 0;
    /// Tells what `prepare` makes from every other form of the same weights. It must not depend on the number of rows.
    Fingerprint layout = {};
    /// Whether it has `restore`.
    bool restores = false;
    Index shared_floats = 0;
    Index thread_floats = 0;
    /// Whether it honours all of a `Target`, rather than only its place.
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
  /// For an algorithm that has taken on another's needs, and hands that one weights which it has rearranged in `floats`
  /// further floats. If the other prepares nothing, those are what it runs on.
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
  /// The right operand is prepared once.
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

/// The options for an algorithm that is given weights in such an arrangement.
AlgorithmOptions staged_options(const AlgorithmOptions& options, const Fingerprint& arrangement);

Fingerprint layout_of(std::string_view name, std::initializer_list<Index> sizes);

/// The right operand, if it is a constant that the plan may pack.
BufferPtr constant_weights(const KernelSpec& spec);

/// The product of sizes, for scratch. Throws if so many floats are past the limits.
Index checked_floats(const Shape& sizes);

/// How many threads a job of so many multiply-adds is worth.
Index useful_threads(double multiply_adds, int threads);

}  // namespace weft::cpu
