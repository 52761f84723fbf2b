// A part of a traced function with plans of its own. When only some of a function's shapes change, as a decoder's do
// with each token, the stages that do not see the change are neither traced nor planned again.
#pragma once

#include "engine/stage_calls.h"
#include "weft/compile.h"

namespace weft {

/// Whether the value is a small constant, such as a shape. A stage is specialised for such values, and can read them
/// while it is traced.
bool is_known_to_stages(const Tensor& value);

class Stage {
 public:
  /// Whether stages would get plans of their own now, and not just be inlined.
  static bool is_wanted();

  /// `body` is traced once for each set of input types and known values, so all bodies that one stage is given must
  /// compute the same. It assigns no variable. If an input is neither known, nor an argument of the open trace, nor the
  /// result of a stage, then `body` is simply called.
  Tensors operator()(const Tensors& inputs, const CompiledFunction::Body& body) const;

 private:
  mutable PlanCache<StagePlan> plans_;
};

}  // namespace weft
