// A program that runs as one cached plan if it can, and else as lazy segments.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>

#include "engine/evaluate.h"
#include "graph_model/run/library.h"
#include "graph_model/run/model_state.h"
#include "graph_model/run/stages.h"
#include "weft/compile.h"

namespace weft::tf {

class Executable {
 public:
  /// Gives an input the type that the graph declares. It is part of the plan.
  using Convert = std::function<Tensor(std::size_t position, const Tensor& value)>;

  /// `captured` are the program's last inputs, which stay the same. `library` and `state` must outlive this.
  Executable(const Library& library, ModelState& state, Program program, Values captured, Convert convert);

  Tensors run(const Tensors& inputs) const;
  std::string describe(const Tensors& inputs, PlanFormat format) const;

 private:
  /// Traces if there is a `stager`.
  Tensors interpret(const Tensors& inputs, Stager* stager) const;
  Tensors run_segments(const Tensors& inputs) const;
  CompiledFunction compiled() const;

  const Library& library_;
  ModelState& state_;
  const Program program_;
  const Values captured_;
  const Convert convert_;
  SegmentCache segments_;
  mutable std::atomic<bool> traceable_ = true;

  mutable std::mutex mutex_;
  mutable std::optional<CompiledFunction> compiled_;
  /// What `compiled_` has built in.
  mutable std::uint64_t compiled_changes_ = 0;
  mutable RegisteredOps compiled_ops_;
};

}  // namespace weft::tf
