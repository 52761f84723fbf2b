#include "backend/cuda/execution/choose_plan.h"

#include "backend/cuda/codegen/blocks.h"
#include "backend/cuda/codegen/shape_family.h"
#include "backend/cuda/execution/appending.h"
#include "backend/cuda/execution/gpu_plan.h"
#include "backend/cuda/runtime/launch_queue.h"

namespace weft::cuda {
namespace {

constexpr int kRunsBeforeSpecializing = 16;

// Runs the kernels that its family shares, until one shape repeats enough to repay kernels with constant sizes.
class SpecializingPlan final : public Plan {
 public:
  SpecializingPlan(Graph graph, LaunchList list, const PlanOptions& options, const Target& target)
      : graph_(std::move(graph)),
        options_(options),
        target_(target),
        family_(list.family),
        general_(make_plan(std::move(list), options, Addresses::Borrowed)) {}
  SpecializingPlan(const SpecializingPlan&) = delete;
  SpecializingPlan& operator=(const SpecializingPlan&) = delete;
  ~SpecializingPlan() override {
    const std::lock_guard lock(specialization().mutex);
    if (specialization().last == this) specialization().last = nullptr;
    if (specialization().owner != this) return;
    specialization().owner = nullptr;
    specialization().plan = nullptr;
  }

  void run(std::span<const BufferPtr> inputs, std::span<BufferPtr> outputs, const RunContext& context) const override {
    if (count_run()) {
      std::shared_ptr<const Plan> own =
          make_plan(make_launch_list(graph_, options_, target_), options_, Addresses::Fixed);
      const std::lock_guard lock(specialization().mutex);
      specialization().owner = this;
      specialization().plan.swap(own);
    }
    current()->run(inputs, outputs, context);
  }

  std::vector<KernelInfo> kernels() const override { return current()->kernels(); }
  Footprint footprint() const override { return {.code = general_->footprint().code + graph_.bytes()}; }
  bool can_overwrite(std::size_t input) const override { return current()->can_overwrite(input); }

 private:
  ShapeFamily::Specialization& specialization() const { return family_->specialization; }

  // Counts a run, and tells whether the shape has now run often enough in a row to get a plan of its own.
  bool count_run() const {
    const std::lock_guard lock(specialization().mutex);
    if (std::exchange(specialization().last, this) != this) specialization().streak = 0;
    return specialization().owner != this && ++specialization().streak == kRunsBeforeSpecializing;
  }

  std::shared_ptr<const Plan> current() const {
    const std::lock_guard lock(specialization().mutex);
    return specialization().owner == this ? specialization().plan : general_;
  }

  const Graph graph_;
  const PlanOptions options_;
  const Target& target_;
  const std::shared_ptr<ShapeFamily> family_;
  const std::shared_ptr<const Plan> general_;
};

}  // namespace

std::unique_ptr<Plan> choose_plan(Graph graph, const PlanOptions& options, const Target& target) {
  const Sizes sizes = options.allows("size_arguments") ? Sizes::AsSeen : Sizes::Constant;
  if (auto plan = try_appending_plan(graph, options, target, sizes)) return plan;
  // A stage's launches join those of the whole call.
  if (!options.optimize || submits_later())
    return make_plan(make_launch_list(std::move(graph), options, target, sizes), options, Addresses::Borrowed);
  std::optional<LaunchList> by_blocks;
  if (sizes == Sizes::AsSeen) {
    constexpr std::int64_t kBeforeLowering = 2;
    const std::shared_ptr<ShapeFamily> family = ShapeFamily::of(graph, kBeforeLowering);
    if (!family->add(graph).empty()) by_blocks = make_launch_list_by_blocks(graph, options, target, family);
  }
  LaunchList list = by_blocks ? std::move(*by_blocks) : make_launch_list(graph, options, target, sizes);
  if (!list.is_general) return make_plan(std::move(list), options, Addresses::Fixed);
  if (!by_blocks) list.graph.nodes.shrink_to_fit();
  return std::make_unique<SpecializingPlan>(std::move(graph), std::move(list), options, target);
}

}  // namespace weft::cuda
