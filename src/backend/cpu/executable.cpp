#include "backend/cpu/executable.h"

#include <algorithm>

#include "backend/cpu/placement.h"

namespace weft::cpu {
namespace {

// Estimates of the heap memory behind each step and each kernel, measured on a transformer.
constexpr std::size_t kBytesOfAStep = 768, kBytesOfAKernel = 1536;

std::vector<KernelInfo> describe_kernels(const LoweredGraph& lowered) {
  const Graph& graph = lowered.schedule.graph;
  std::vector<KernelInfo> kernels;
  kernels.reserve(lowered.launches.size());
  std::vector<std::vector<int>> writers(graph.nodes.size());
  for (const Launch& launch : lowered.launches) {
    KernelInfo info;
    info.reads.reserve(launch.inputs.size());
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
      const plan::Step& step = lowered.schedule.steps[index];
      const char* separator = info.name.empty() ? "" : launch.is_merged() ? " | " : " > ";
      info.name += separator + plan::step_name(graph, step);
      info.detail += separator + plan::step_shapes(graph, step);
      info.flops += plan::step_flops(graph, step);
    }
    if (!launch.kernel->traits.algorithm.empty()) info.detail += ", " + launch.kernel->traits.algorithm;
    kernels.push_back(std::move(info));
  }
  return kernels;
}

}  // namespace

Executable::Executable(Graph source, const PlanOptions& options) : lowered_(lower(std::move(source), options)) {
  const Placement placement = place_values(lowered_, options);
  arena_bytes_ = placement.arena_bytes;
  const std::vector<int> base_of = number_bases();
  const auto locate = [&](ValueId id) -> Address {
    if (id == kNoValue) return {kNullBase, 0};
    const Place& place = placement.places[id];
    const std::size_t start = placement.arena_offsets[place.root];
    return start == Placement::kOutsideArena ? Address{base_of[place.root], place.offset}
                                             : Address{kArenaBase, start + place.offset};
  };
  std::size_t most_operands = 0;
  for (std::size_t i = 0; i < lowered_.launches.size(); ++i) {
    const Launch& launch = lowered_.launches[i];
    if (!launch.kernel) continue;
    const KernelTraits& traits = launch.kernel->traits;
    for (const ValueId input : launch.inputs) addresses_.push_back(locate(input));
    for (const ValueId output : launch.outputs) addresses_.push_back(locate(output));
    for (const ValueId output : launch.outputs) output_row_strides_.push_back(placement.places[output].row_stride);
    const bool spaced = traits.strided_input && launch.inputs[0] != kNoValue;
    const std::size_t operands = launch.inputs.size() + launch.outputs.size();
    most_operands = std::max(most_operands, operands);
    calls_.push_back({launch.kernel.get(), launch.inputs.size(), operands,
                      spaced ? placement.places[launch.inputs[0]].row_stride : 0, placement.scratch_offsets[i],
                      padded_bytes(traits.shared_scratch_bytes), padded_bytes(traits.thread_scratch_bytes)});
  }
  table_bytes_ = padded_bytes((fixed_bases_.size() + most_operands) * sizeof(void*));
  for (const auto& [input, output] : placement.donations) {
    const auto is_it = [base = base_of[output]](const Result& result) { return result.base == base; };
    std::find_if(results_.begin(), results_.end(), is_it)->donors.push_back(base_of[input] - kFirstInputBase);
  }
  // Without its graph a plan is much smaller, so the cache holds plans for more shapes. An unoptimised plan does not
  // stay in the cache, and gains nothing.
  constexpr std::size_t kLeastCallsWorthShrinking = 16;
  footprint_ = measure();
  if (options.optimize && calls_.size() >= kLeastCallsWorthShrinking) keep_only_kernels();
}

void Executable::keep_only_kernels() {
  descriptions_ = describe_kernels(lowered_);
  for (GraphNode& node : lowered_.schedule.graph.nodes) {
    if (node.constant) lowered_.constants.push_back(std::move(node.constant));
  }
  footprint_.code -= graph().bytes() + lowered_.schedule.steps.size() * kBytesOfAStep;
  lowered_.schedule = {};
  for (Launch& launch : lowered_.launches) launch = {.kernel = std::move(launch.kernel)};
}

std::vector<int> Executable::number_bases() {
  std::vector<int> base_of(graph().nodes.size(), kNullBase);
  fixed_bases_.resize(kFirstInputBase);
  const auto add_base = [&](ValueId id, std::byte* data) {
    base_of[id] = static_cast<int>(fixed_bases_.size());
    fixed_bases_.push_back(data);
  };
  // An input that is only passed on as an output is not read, so a view of a KV cache is not copied into dense memory.
  std::vector<int> uses = graph().use_counts();
  for (const ValueId output : graph().outputs) --uses[output];
  for (std::size_t i = 0; i < graph().inputs.size(); ++i) {
    add_base(graph().inputs[i], nullptr);
    if (uses[graph().inputs[i]] > 0) read_inputs_.push_back(i);
  }
  for (ValueId id = 0; id < graph().size(); ++id) {
    if (graph()[id].constant) add_base(id, graph()[id].constant->data<std::byte>());
  }
  std::vector<std::size_t> first_outputs(graph().nodes.size());
  for (const ValueId output : graph().outputs) {
    const ValueId value = lowered_.schedule.storage[output];
    const GraphNode& node = graph()[value];
    if (base_of[value] == kNullBase) {
      add_base(value, nullptr);
      first_outputs[value] = results_.size();
    }
    results_.push_back({.input = node.is(Prim::Input) ? base_of[value] - kFirstInputBase : -1,
                        .constant = node.constant,
                        .first_output = first_outputs[value],
                        .bytes = node.type.bytes(),
                        .base = base_of[value]});
  }
  return base_of;
}

const std::vector<KernelInfo>& Executable::descriptions() const {
  const std::lock_guard lock(mutex_);
  if (descriptions_.size() != calls_.size()) descriptions_ = describe_kernels(lowered_);
  return descriptions_;
}

std::vector<BufferPtr> Executable::prepared_weights() const {
  std::vector<BufferPtr> all;
  for (const BoundKernel& call : calls_) {
    const std::vector<BufferPtr>& own = call.kernel->traits.prepared_weights;
    all.insert(all.end(), own.begin(), own.end());
  }
  std::sort(all.begin(), all.end());
  all.erase(std::unique(all.begin(), all.end()), all.end());
  return all;
}

Footprint Executable::measure() const {
  Footprint footprint{
      .code = graph().bytes() + lowered_.schedule.steps.size() * kBytesOfAStep + calls_.size() * kBytesOfAKernel,
      .arena = arena_bytes_};
  for (const BoundKernel& call : calls_) footprint.code += call.kernel->traits.retained_bytes;
  for (const GraphNode& node : graph().nodes) {
    // A constant that only this plan holds, such as a mask folded for its sizes, counts towards the plan.
    if (node.constant && node.constant.use_count() == 1) footprint.code += node.constant->bytes();
  }
  for (const BufferPtr& weights : prepared_weights()) footprint.prepared_weights += weights->bytes();
  return footprint;
}

bool Executable::can_fail() const {
  return std::any_of(calls_.begin(), calls_.end(),
                     [](const BoundKernel& call) { return call.kernel->traits.can_fail; });
}

Executable::Frame::Frame(const Executable& executable, std::byte* memory)
    : executable_(executable),
      bases_(reinterpret_cast<std::byte**>(memory)),
      operands_(reinterpret_cast<void**>(bases_ + executable.fixed_bases_.size())) {
  std::copy(executable.fixed_bases_.begin(), executable.fixed_bases_.end(), bases_);
  bases_[kArenaBase] = memory + executable.table_bytes_;
}

void Executable::Frame::run(Workers& workers, const RunContext& context) const {
  const std::vector<KernelInfo>* infos = context.observer != nullptr ? &executable_.descriptions() : nullptr;
  const Address* address = executable_.addresses_.data();
  const std::int64_t* strides = executable_.output_row_strides_.data();
  for (std::size_t i = 0; i < executable_.calls_.size(); ++i) {
    if (context.cancelled != nullptr) context.throw_if_cancelled();
    const BoundKernel& call = executable_.calls_[i];
    for (std::size_t j = 0; j < call.operands; ++j, ++address) operands_[j] = bases_[address->base] + address->offset;
    std::byte* scratch = bases_[kArenaBase] + call.scratch_offset;
    const double start_ms = infos != nullptr ? now_ms() : 0;
    call.kernel->run({operands_, operands_ + call.inputs, call.input_row_stride, strides, scratch,
                      scratch + call.shared_scratch_bytes, call.thread_scratch_bytes, workers, context});
    strides += call.operands - call.inputs;
    if (infos != nullptr) context.observer->on_kernel((*infos)[i], start_ms, now_ms() - start_ms);
  }
}

}  // namespace weft::cpu
