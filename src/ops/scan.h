// A loop over the first axis of some sequences.
#pragma once

#include <functional>
#include <memory>

#include "weft/tensor.h"

namespace weft {

class LoopTrace;

class Scan {
 public:
  struct StepResult {
    Tensors states;
    Tensors outputs;
  };
  /// It is called once if the loop can be one plan for any length, and otherwise for each index.
  using StepFunction = std::function<StepResult(const Tensors& states, const Tensors& rows)>;

  /// The sequences are equally long, and not empty.
  Scan(const Tensors& initial_states, const Tensors& sequences, const StepFunction& step);
  ~Scan();

  Tensors final_states() const;
  Tensor last(std::size_t output) const;
  /// With the steps along `axis`, which is 0 or 1.
  Tensor stacked(std::size_t output, int axis = 0) const;

 private:
  bool roll(const Tensors& initial_states, const Tensors& sequences, const StepFunction& step);

  /// Null if the loop is unrolled. Otherwise `steps_` has one entry, the traced step.
  std::unique_ptr<LoopTrace> loop_;
  std::vector<StepResult> steps_;
};

}  // namespace weft
