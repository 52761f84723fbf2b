#pragma once

#include "engine/adaptive_plan.h"
#include "engine/checks.h"
#include "engine/trace.h"

namespace weft {

/// A traced function for one set of argument types.
class Specialization final : public CacheEntry {
 public:
  Specialization(TracedGraph traced, AdaptivePlan::Policy policy);

  /// What the plan takes in a call that is made now.
  Tensors operands(Tensors arguments, Tensor (*draw_key)() = draw_random_key) const;
  void check(const Tensors& operands) const;
  /// Assigns the variables if all goes well, and returns the results.
  Tensors run(const Tensors& operands);
  /// Checks the arguments now, and leaves the run to the first evaluation that needs a result.
  static Tensors call_later(const std::shared_ptr<Specialization>& function, Tensors arguments);

  bool has_stages() const { return !stages_.calls.empty(); }
  std::size_t output_count() const { return plan_.output_types().size(); }
  std::shared_ptr<const Plan> plan_for(const Tensors& arguments);
  Footprint footprint() const override { return plan_.footprint(); }

 private:
  const TensorType& output_type(std::size_t index) const { return plan_.output_types()[index]; }

  std::vector<TraceSource> sources_;
  StageCalls stages_;
  std::vector<Variable> assigned_;
  EarlyChecks checks_;
  AdaptivePlan plan_;
  bool donates_;
};

/// Whether a trace, a loop, a gradient or debug mode has to see each op of a function, which then cannot run as a plan.
bool must_inline();

}  // namespace weft
