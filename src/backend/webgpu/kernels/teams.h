// Reductions: the threads of a workgroup form teams, and each team folds one line of terms.
#pragma once

#include "backend/webgpu/kernels/kernels.h"

namespace weft::webgpu {

/// Work is split until there are about this many threads, which keeps a large GPU busy.
inline constexpr std::int64_t kEnoughThreads = 32768;

struct Lines {
  std::int64_t count;
  std::int64_t length;
  /// Whether a line's terms lie next to each other in memory, rather than the lines.
  bool contiguous;
};

class Teams {
 public:
  explicit Teams(const Lines& lines);
  std::int64_t lanes() const { return lanes_; }

  /// Declares `fn NAME(local: u32, value: TYPE) -> TYPE`, which gives each thread the fold of its team's values by an
  /// expression in `a` and `b`. All threads must call it.
  void add_fold(Shader& shader, const std::string& name, const std::string& type, const std::string& combined) const;
  /// `body` sees `line`, `lane`, `$lanes`, `$length` and `live`. A team that is not live must store nothing.
  void dispatch(Shader& shader, std::string_view body) const;

 private:
  void describe(Shader& shader) const;

  Lines lines_;
  std::int64_t lanes_ = 1;
};

struct Reduction {
  Lines lines;
  ReduceOp op = ReduceOp::Sum;
  /// For Mean.
  std::int64_t divisor = 1;
};

/// Finishes element i of the step with the fold of line i. The shader has `fn term(line: u32, j: u32)`.
void reduce_terms(Shader& shader, const Reduction& reduction);
/// The same over `partials`, which is [length, count].
void reduce_partials(const Kernel& kernel, ValueId partials, const Reduction& reduction);

}  // namespace weft::webgpu
