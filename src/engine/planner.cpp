#include "engine/planner.h"

#include "engine/appending_plan.h"
#include "engine/backends.h"
#include "engine/checks.h"
#include "engine/host_fallback.h"
#include "plan/loops.h"
#include "plan/optimize.h"

namespace weft {

namespace {

class CheckedPlan final : public Plan {
 public:
  CheckedPlan(EarlyChecks checks, std::unique_ptr<Plan> inner) : checks_(std::move(checks)), inner_(std::move(inner)) {}

  void run(std::span<const BufferPtr> inputs, std::span<BufferPtr> outputs, const RunContext& context) const override {
    checks_.run([&](std::size_t input) { return inputs[input]; });
    inner_->run(inputs, outputs, context);
  }

  std::vector<KernelInfo> kernels() const override { return inner_->kernels(); }
  Footprint footprint() const override { return inner_->footprint(); }
  bool can_overwrite(std::size_t input) const override { return inner_->can_overwrite(input); }

 private:
  EarlyChecks checks_;
  std::unique_ptr<Plan> inner_;
};

}  // namespace

std::unique_ptr<Plan> make_plan(Graph graph, const Backend& backend, const PlanOptions& options) {
  // A device would have to stop in the middle of its work for a check on the host.
  if (&backend != &host_backend()) {
    if (EarlyChecks checks(graph); checks.plan != nullptr) {
      return std::make_unique<CheckedPlan>(std::move(checks), make_plan(std::move(graph), backend, options));
    }
  }
  if (!options.backend.loops) plan::unroll_loops(graph);
  if (options.optimize) graph = plan::optimize(std::move(graph), options, host_backend());
  const auto is_special = [&](const GraphNode& node) {
    return is_extended(node.dtype()) || (node.is(Prim::Host) && options.backend.awaits_reads) ||
           (node.is(PrimKind::Composite) && !options.backend.composites.has(node.prim));
  };
  if (!options.backend.extended_dtypes && std::any_of(graph.nodes.begin(), graph.nodes.end(), is_special)) {
    return make_host_fallback_plan(graph, backend, options);
  }
  if (options.backend.in_place && options.allows("append_in_place")) {
    return make_appending_plan(std::move(graph), backend, options);
  }
  return backend.compile(std::move(graph), options);
}

}  // namespace weft
