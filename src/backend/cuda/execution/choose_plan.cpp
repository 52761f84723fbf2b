#include "backend/cuda/execution/choose_plan.h"

#include "backend/cuda/codegen/blocks.h"
#include "backend/cuda/codegen/shape_family.h"
#include "backend/cuda/execution/appending.h"
#include "backend/cuda/execution/gpu_plan.h"
#include "backend/cuda/runtime/launch_queue.h"

namespace weft::cuda {
namespace {

constexpr int kRunsThatSettleAShape = 16;

class SettlingPlan final : public Plan {
 public:
  SettlingPlan(Graph graph, Program program, const PlanOptions& options, const Target& target)
      : graph_(std::move(graph)),
        options_(options),
        target_(target),
        family_(program.family),
        general_(make_plan(std::move(program), options, Addresses::Borrowed)) {}
  SettlingPlan(const SettlingPlan&) = delete;
  SettlingPlan& operator=(const SettlingPlan&) = delete;
  ~SettlingPlan() override {
    const std::lock_guard lock(favourite().mutex);
    if (favourite().last == this) favourite().last = nullptr;
    if (favourite().owner != this) return;
    favourite().owner = nullptr;
    favourite().plan = nullptr;
  }

  void run(std::span<const BufferPtr> inputs, std::span<BufferPtr> outputs, const RunContext& context) const override {
    if (count_run()) {
      std::shared_ptr<const Plan> own = make_plan(make_program(graph_, options_, target_), options_, Addresses::Fixed);
      const std::lock_guard lock(favourite().mutex);
      favourite().owner = this;
      favourite().plan.swap(own);
    }
    current()->run(inputs, outputs, context);
  }

  std::vector<KernelInfo> kernels() const override { return current()->kernels(); }
  Footprint footprint() const override { return {.code = general_->footprint().code + graph_.bytes()}; }
  bool can_overwrite(std::size_t input) const override { return current()->can_overwrite(input); }

 private:
  ShapeFamily::Favourite& favourite() const { return family_->favourite; }

  // Whether this run settles its shape.
  bool count_run() const {
    const std::lock_guard lock(favourite().mutex);
    if (std::exchange(favourite().last, this) != this) favourite().streak = 0;
    return favourite().owner != this && ++favourite().streak == kRunsThatSettleAShape;
  }

  std::shared_ptr<const Plan> current() const {
    const std::lock_guard lock(favourite().mutex);
    return favourite().owner == this ? favourite().plan : general_;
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
    return make_plan(make_program(std::move(graph), options, target, sizes), options, Addresses::Borrowed);
  std::optional<Program> by_blocks;
  if (sizes == Sizes::AsSeen) {
    constexpr std::int64_t kBeforeLowering = 2;
    const std::shared_ptr<ShapeFamily> family = ShapeFamily::of(graph, kBeforeLowering);
    if (!family->add(graph).empty()) by_blocks = make_program_by_blocks(graph, options, target, family);
  }
  Program program = by_blocks ? std::move(*by_blocks) : make_program(graph, options, target, sizes);
  if (!program.is_general) return make_plan(std::move(program), options, Addresses::Fixed);
  if (!by_blocks) program.graph.nodes.shrink_to_fit();
  return std::make_unique<SettlingPlan>(std::move(graph), std::move(program), options, target);
}

}  // namespace weft::cuda
