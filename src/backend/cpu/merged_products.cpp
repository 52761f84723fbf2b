#include "backend/cpu/merged_products.h"

#include <algorithm>

namespace weft::cpu {
namespace {

constexpr std::size_t kMostMerged = 4;

class MergedKernel final : public Kernel {
 public:
  MergedKernel(const plan::Schedule& schedule, const Launch& launch, std::vector<KernelPtr> kernels) {
    int inputs = 0;
    for (KernelPtr& kernel : kernels) {
      const KernelTraits& own = kernel->traits;
      for (const int input : own.absorbed_inputs) traits.absorbed_inputs.push_back(inputs + input);
      traits.prepared_weights.insert(traits.prepared_weights.end(), own.prepared_weights.begin(),
                                     own.prepared_weights.end());
      traits.algorithm = "merged " + own.algorithm;
      traits.thread_scratch_bytes = std::max(traits.thread_scratch_bytes, own.thread_scratch_bytes);
      parts_.push_back({std::move(kernel), inputs, traits.reserve_shared(own.shared_scratch_bytes)});
      inputs += static_cast<int>(schedule.steps[launch.steps[parts_.size() - 1]].inputs.size());
    }
  }

  void run(const KernelCall& call) const override {
    MergedRun run(*this, call);
    call.workers.set_merger(&run);
    run.run_remaining();
    call.workers.set_merger(nullptr);
  }

 private:
  struct Part {
    KernelPtr kernel;
    int first_input;
    std::size_t scratch_offset;
  };

  /// A kernel's tasks refer to its stack frame, so it must not return before they have run. Each kernel is therefore
  /// started from within the `run_last` of the one before, and the innermost call runs all the tasks.
  class MergedRun final : public Workers::Merger {
   public:
    MergedRun(const MergedKernel& kernel, const KernelCall& call) : parts_(kernel.parts_), call_(call) {}

    void add(const Workers::Tasks& tasks) override {
      waiting_[count_++] = tasks;
      total_ += tasks.count;
      run_remaining();
    }

    void run_remaining() {
      while (next_ < parts_.size()) {
        KernelCall own = call_;
        own.inputs += parts_[next_].first_input;
        own.outputs += next_;
        own.shared_scratch += parts_[next_].scratch_offset;
        parts_[next_++].kernel->run(own);
      }
      call_.workers.run(std::exchange(total_, 0), [this](std::int64_t task, int thread) {
        const Workers::Tasks* tasks = waiting_;
        for (; task >= tasks->count; ++tasks) task -= tasks->count;
        tasks->function(tasks->closure, task, thread);
      });
    }

   private:
    const std::vector<Part>& parts_;
    const KernelCall& call_;
    std::size_t next_ = 0;
    Workers::Tasks waiting_[kMostMerged] = {};
    std::size_t count_ = 0;
    std::int64_t total_ = 0;
  };

  std::vector<Part> parts_;
};

bool multiplies_by_weights(const plan::Schedule& schedule, const Launch& launch) {
  constexpr double kLeastFlops = 1 << 17;
  const ValueId anchor = schedule.steps[launch.steps[0]].anchor;
  if (anchor == kNoValue || launch.steps.size() > 1) return false;
  const Graph& graph = schedule.graph;
  const GraphNode& node = graph[anchor];
  return (node.is(Prim::MatMul) || node.is(Prim::IntegerMatMul) || node.is(Prim::QuantizedMatMul)) &&
         graph[launch.inputs[1]].is(Prim::Constant) && graph.flops(anchor) >= kLeastFlops;
}

}  // namespace

void merge_products(const plan::Schedule& schedule, std::vector<Launch>& launches, const PlanOptions& options) {
  constexpr std::size_t kFurthest = 12;
  if (options.threads == 1 || !options.optimize || options.precision == Precision::Bf16 ||
      !options.allows("merge_products"))
    return;
  for (auto first = launches.begin(); first != launches.end(); ++first) {
    if (first->steps.empty() || !multiplies_by_weights(schedule, *first)) continue;
    const auto waits = [&](auto launch) {
      return std::any_of(first, launch, [&](const Launch& earlier) {
        return std::ranges::find_first_of(earlier.outputs, launch->inputs) != earlier.outputs.end();
      });
    };
    const auto end = first + std::min<std::ptrdiff_t>(kFurthest, launches.end() - first);
    for (auto other = first + 1; other != end && first->steps.size() < kMostMerged; ++other) {
      if (other->steps.empty() || !multiplies_by_weights(schedule, *other) || other->inputs[0] != first->inputs[0])
        continue;
      // Launches in between that feed `other`, such as a product of quantization scales, move ahead of `first` if they
      // can.
      for (auto between = first + 1; between != other; ++between) {
        const bool feeds = std::ranges::find_first_of(between->outputs, other->inputs) != between->outputs.end();
        if (feeds && !waits(between)) first = std::rotate(first, between, between + 1);
      }
      if (waits(other)) continue;
      const Launch part = std::exchange(*other, {});
      first->steps.push_back(part.steps[0]);
      first->inputs.insert(first->inputs.end(), part.inputs.begin(), part.inputs.end());
      first->outputs.push_back(part.outputs[0]);
    }
  }
  std::erase_if(launches, [](const Launch& launch) { return launch.steps.empty(); });
}

KernelPtr make_merged_kernel(const plan::Schedule& schedule, const Launch& launch, std::vector<KernelPtr> parts) {
  return std::make_unique<MergedKernel>(schedule, launch, std::move(parts));
}

}  // namespace weft::cpu
