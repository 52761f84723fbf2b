#include "backend/cpu/cpu_backend.h"

#include <mutex>

#include "backend/cpu/matrix/matrix_kernels.h"
#include "backend/cpu/placement.h"
#include "backend/cpu/plan_memory.h"
#include "backend/cpu/simd_target.h"

namespace weft::cpu {
namespace {

std::vector<KernelInfo> describe_kernels(const Program& program) {
  const Graph& graph = program.schedule.graph;
  std::vector<KernelInfo> kernels;
  std::vector<std::vector<int>> writers(graph.nodes.size());
  for (const Launch& launch : program.launches) {
    KernelInfo info;
    for (const ValueId input : launch.inputs) {
      if (input != kNoValue) info.reads.insert(info.reads.end(), writers[input].begin(), writers[input].end());
    }
    std::sort(info.reads.begin(), info.reads.end());
    info.reads.erase(std::unique(info.reads.begin(), info.reads.end()), info.reads.end());
    for (const ValueId output : launch.outputs) {
      writers[output] = launch.kernel ? std::vector{static_cast<int>(kernels.size())} : info.reads;
    }
    if (!launch.kernel) continue;
    for (const int index : launch.steps) {
      const plan::Step& step = program.schedule.steps[index];
      const char* separator = info.name.empty() ? "" : " > ";
      info.name += separator + plan::step_name(graph, step);
      info.detail += separator + plan::step_shapes(graph, step);
      info.flops += plan::step_flops(graph, step);
    }
    if (!launch.kernel->traits.algorithm.empty()) info.detail += ", " + launch.kernel->traits.algorithm;
    kernels.push_back(std::move(info));
  }
  return kernels;
}

class CpuPlan final : public Plan {
 public:
  CpuPlan(Graph graph, const PlanOptions& options)
      : program_(lower(std::move(graph), options)), threads_(options.threads), lasting_(options.optimize) {
    const Placement placement = place_values(program_, options);
    arena_bytes_ = placement.arena_bytes;
    number_bases();
    const auto locate = [&](ValueId id) -> Address {
      if (id == kNoValue) return {kNullBase, 0};
      const Place& place = placement.places[id];
      const std::size_t start = placement.arena_offsets[place.root];
      return start == Placement::kOutsideArena ? Address{base_of_[place.root], place.offset}
                                               : Address{kArenaBase, start + place.offset};
    };
    for (std::size_t i = 0; i < program_.launches.size(); ++i) {
      const Launch& launch = program_.launches[i];
      if (!launch.kernel) continue;
      const KernelTraits& traits = launch.kernel->traits;
      for (const ValueId input : launch.inputs) addresses_.push_back(locate(input));
      for (const ValueId output : launch.outputs) addresses_.push_back(locate(output));
      for (const ValueId output : launch.outputs) output_row_strides_.push_back(placement.places[output].row_stride);
      const bool spaced = traits.strided_input && launch.inputs[0] != kNoValue;
      const std::size_t operands = launch.inputs.size() + launch.outputs.size();
      most_operands_ = std::max(most_operands_, operands);
      calls_.push_back({launch.kernel.get(), launch.inputs.size(), operands,
                        spaced ? placement.places[launch.inputs[0]].row_stride : 0, placement.scratch_offsets[i],
                        padded_bytes(traits.shared_scratch_bytes), padded_bytes(traits.thread_scratch_bytes)});
    }
  }

  void run(std::span<const BufferPtr> inputs, std::span<BufferPtr> outputs, const RunContext& context) const override {
    std::unique_ptr<Arena> arena = take_arena();
    bind(inputs, outputs, arena->bases);
    const std::vector<KernelInfo>* infos = context.observer != nullptr ? &descriptions() : nullptr;
    Workers workers(threads_);
    const Address* address = addresses_.data();
    const std::int64_t* strides = output_row_strides_.data();
    void** operands = arena->operands.data();
    for (std::size_t i = 0; i < calls_.size(); ++i) {
      if (context.cancelled != nullptr) context.throw_if_cancelled();
      const Call& call = calls_[i];
      for (std::size_t j = 0; j < call.operands; ++j, ++address)
        operands[j] = arena->bases[address->base] + address->offset;
      std::byte* scratch = arena->bases[kArenaBase] + call.scratch_offset;
      const double start_ms = infos != nullptr ? now_ms() : 0;
      call.kernel->run({operands, operands + call.inputs, call.input_row_stride, strides, scratch,
                        scratch + call.shared_scratch_bytes, call.thread_scratch_bytes, workers});
      strides += call.operands - call.inputs;
      if (infos != nullptr) context.observer->on_kernel((*infos)[i], start_ms, now_ms() - start_ms);
    }
    const std::lock_guard lock(mutex_);
    spare_arenas_.push_back(std::move(arena));
  }

  std::vector<KernelInfo> kernels() const override { return descriptions(); }

  std::size_t retained_bytes() const override {
    std::size_t bytes = arena_bytes_;
    for (const Call& call : calls_) bytes += call.kernel->traits.retained_bytes;
    for (const GraphNode& node : graph().nodes) {
      if (node.constant && !node.constant->is_constant()) bytes += node.constant->bytes();
    }
    return bytes;
  }

 private:
  /// The blocks of memory that a run touches are numbered: these two, the inputs, the constants, and the outputs.
  static constexpr int kNullBase = 0, kArenaBase = 1, kFirstInputBase = 2;

  struct Address {
    int base;
    std::size_t offset;
  };

  struct Call {
    const Kernel* kernel;
    std::size_t inputs, operands;
    std::int64_t input_row_stride;
    std::size_t scratch_offset, shared_scratch_bytes, thread_scratch_bytes;
  };

  struct Result {
    ValueId value;
    /// An earlier output with the same value, or this one.
    std::size_t first_mention;
    std::size_t bytes;
  };

  /// All that one run writes, but for its outputs.
  struct Arena {
    BufferPtr memory;
    std::vector<std::byte*> bases;
    std::vector<void*> operands;
  };

  const Graph& graph() const { return program_.schedule.graph; }

  void number_bases() {
    base_of_.assign(graph().nodes.size(), kNullBase);
    fixed_bases_.resize(kFirstInputBase);
    const auto add_base = [&](ValueId id, std::byte* data) {
      base_of_[id] = static_cast<int>(fixed_bases_.size());
      fixed_bases_.push_back(data);
    };
    const std::vector<int> uses = graph().use_counts();
    for (std::size_t i = 0; i < graph().inputs.size(); ++i) {
      add_base(graph().inputs[i], nullptr);
      if (uses[graph().inputs[i]] > 0) read_inputs_.push_back(i);
    }
    for (ValueId id = 0; id < graph().size(); ++id) {
      if (graph()[id].constant) add_base(id, graph()[id].constant->data<std::byte>());
    }
    std::vector<std::size_t> first_mentions(graph().nodes.size());
    for (const ValueId output : graph().outputs) {
      const ValueId value = program_.schedule.storage[output];
      if (base_of_[value] == kNullBase) {
        add_base(value, nullptr);
        first_mentions[value] = results_.size();
      }
      results_.push_back({value, first_mentions[value], graph()[value].type.bytes()});
    }
  }

  void bind(std::span<const BufferPtr> inputs, std::span<BufferPtr> outputs, std::vector<std::byte*>& bases) const {
    for (const std::size_t i : read_inputs_) bases[kFirstInputBase + i] = inputs[i]->data<std::byte>();
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const Result& result = results_[i];
      const GraphNode& node = graph()[result.value];
      if (node.is_leaf()) {
        outputs[i] = node.is(Prim::Input) ? inputs[base_of_[result.value] - kFirstInputBase] : node.constant;
      } else {
        outputs[i] = result.first_mention == i ? Buffer::allocate(result.bytes) : outputs[result.first_mention];
        bases[base_of_[result.value]] = outputs[i]->data<std::byte>();
      }
    }
  }

  std::unique_ptr<Arena> take_arena() const {
    if (const std::lock_guard lock(mutex_); !spare_arenas_.empty()) {
      std::unique_ptr<Arena> arena = std::move(spare_arenas_.back());
      spare_arenas_.pop_back();
      return arena;
    }
    auto arena = std::make_unique<Arena>(Arena{nullptr, fixed_bases_, std::vector<void*>(most_operands_)});
    if (arena_bytes_ > 0) {
      arena->memory = lasting_ ? allocate_for_plan(arena_bytes_) : Buffer::allocate(arena_bytes_);
      arena->bases[kArenaBase] = arena->memory->data<std::byte>();
    }
    return arena;
  }

  /// Made on demand: the text would cost more than the rest of a small plan.
  const std::vector<KernelInfo>& descriptions() const {
    const std::lock_guard lock(mutex_);
    if (descriptions_.size() != calls_.size()) descriptions_ = describe_kernels(program_);
    return descriptions_;
  }

  Program program_;
  int threads_;
  /// False for a plan that may run only once, whose arena is better taken from recently freed memory.
  bool lasting_;
  std::size_t arena_bytes_ = 0;
  std::size_t most_operands_ = 0;
  std::vector<int> base_of_;
  /// The others, such as weights that were frozen, need not be fetched or decoded.
  std::vector<std::size_t> read_inputs_;
  std::vector<std::byte*> fixed_bases_;
  std::vector<Result> results_;
  std::vector<Call> calls_;
  /// The inputs and then the outputs of each call in turn.
  std::vector<Address> addresses_;
  /// For the outputs of each call in turn.
  std::vector<std::int64_t> output_row_strides_;

  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<Arena>> spare_arenas_;
  mutable std::vector<KernelInfo> descriptions_;
};

class CpuBackend final : public Backend {
 public:
  std::string_view name() const override { return "cpu"; }
  std::string description() const override {
    return "this processor, with " + std::string(to_string(simd_target())) + " kernels" +
           (has_bf16_products() ? " and bf16" : "; it lacks bf16, which runs as float32");
  }

  std::unique_ptr<Plan> compile(Graph graph, const PlanOptions& options) const override {
    simd_target();  // A bad WEFT_SIMD is reported here, where it is still safe to throw.
    return std::make_unique<CpuPlan>(std::move(graph), options);
  }
};

}  // namespace

const Backend& backend() {
  static const CpuBackend instance;
  return instance;
}

}  // namespace weft::cpu
