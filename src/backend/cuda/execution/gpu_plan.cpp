#include "backend/cuda/execution/gpu_plan.h"

#include <bit>
#include <map>
#include <optional>
#include <utility>

#include "backend/cuda/execution/calls.h"
#include "backend/cuda/execution/captured_graph.h"
#include "backend/cuda/runtime/kernels.h"
#include "backend/cuda/runtime/memory.h"
#include "core/check.h"

namespace weft::cuda {
namespace {

// Queues `work`. For a profile, it also waits for it and reports the GPU's own time.
template <class F>
void observed(const RunContext& context, const KernelInfo& info, F work) {
  if (context.observer == nullptr) return work();
  static CUevent start = Device::make_event(CU_EVENT_DEFAULT);
  static CUevent end = Device::make_event(CU_EVENT_DEFAULT);
  const double start_ms = now_ms();
  require_success(driver().cuEventRecord(start, Device::get().stream), "time a kernel");
  work();
  require_success(driver().cuEventRecord(end, Device::get().stream), "time a kernel");
  require_success(driver().cuEventSynchronize(end), "run " + info.name);
  float duration_ms = 0;
  require_success(driver().cuEventElapsedTime(&duration_ms, start, end), "time a kernel");
  context.observer->on_kernel(info, start_ms, duration_ms);
}

KernelInfo upload_info(const RunContext& context, const GraphNode& node) {
  return context.observer != nullptr ? KernelInfo{"CopyToDevice", to_string(node.type)} : KernelInfo{};
}

// Runs take turns under the device's lock, and their work goes into one stream. So they can share one arena.
class GpuPlan final : public Plan {
 public:
  GpuPlan(LaunchList list, const PlanOptions& options, bool fixed)
      : list_(std::move(list)),
        calls_(make_calls(list_, options.precision)),
        fixed_(fixed),
        layout_(list_, workspace_sizes(), fixed_),
        can_capture_(options.optimize && options.allows("cuda_graph")),
        can_overwrite_(graph().inputs.size()),
        addresses_(graph().nodes.size()),
        input_ids_(graph().inputs.size()) {
    bool has_host_op = false;
    for (Launch& launch : list_.launches) {
      std::string().swap(launch.source);
      has_host_op |= launch.provider == Provider::Host;
    }
    can_capture_ &= !has_host_op;
    // A host op could fail once an input has been overwritten.
    for (const auto [input, output] : has_host_op ? std::vector<Overwrite>() : list_.overwrites) {
      if (!is_indirect(output)) continue;
      const auto position = std::find(graph().inputs.begin(), graph().inputs.end(), input) - graph().inputs.begin();
      overwritten_[output] = position;
      can_overwrite_[position] = true;
    }
  }

  void run(std::span<const BufferPtr> inputs, std::span<BufferPtr> outputs, const RunContext& context) const override {
    const auto lock = Device::get().lock();
    context.throw_if_cancelled();
    if (fixed_) {
      flushed_stream();
      run_fixed(inputs, outputs, context);
    } else {
      run_in_place(inputs, outputs, context);
    }
  }

  std::vector<KernelInfo> kernels() const override {
    std::vector<KernelInfo> infos;
    for (const Launch& launch : list_.launches) {
      infos.push_back(launch.info);
      infos.back().reads = layout_.launches[infos.size() - 1].sources;
    }
    return infos;
  }

  Footprint footprint() const override {
    if (fixed_) return {.code = 3 * graph().bytes(), .device = layout_.arena_bytes};
    return {.code = graph().bytes() + calls_.size() * 2 * sizeof(Launch)};
  }

  bool can_overwrite(std::size_t input) const override { return can_overwrite_[input]; }

 private:
  const Graph& graph() const { return list_.graph; }
  bool is_indirect(ValueId value) const {
    return std::binary_search(layout_.indirect.begin(), layout_.indirect.end(), value);
  }

  // The memory of a donated input, if this output may take that.
  std::shared_ptr<DeviceBlock> donated_block(ValueId output, std::span<const BufferPtr> inputs) const {
    const auto input = overwritten_.find(output);
    if (input == overwritten_.end() || !inputs[input->second]->is_donated()) return nullptr;
    auto block = std::dynamic_pointer_cast<DeviceBlock>(inputs[input->second]->device());
    return block.use_count() == 2 ? block : nullptr;
  }

  // Uploads the argument tables that have changed since the last run.
  void upload_tables() const {
    for (std::size_t index = 0; index < calls_.size(); ++index) {
      if (!list_.launches[index].by_table) continue;
      std::vector<CUdeviceptr> table = arguments_of(list_.launches[index]);
      if (table == tables_[index]) continue;
      upload(base_ + layout_.launches[index].table, table.data(), table.size() * sizeof(CUdeviceptr));
      tables_[index] = std::move(table);
    }
  }

  std::vector<std::size_t> workspace_sizes() const {
    std::vector<std::size_t> sizes;
    for (const std::unique_ptr<Call>& call : calls_) sizes.push_back(call->workspace_bytes);
    return sizes;
  }

  std::vector<CUdeviceptr> arguments_of(const Launch& launch) const {
    std::vector<CUdeviceptr> arguments;
    arguments.reserve(launch.arguments.size());
    for (const Argument& argument : launch.arguments) {
      arguments.push_back((argument.value != kNoValue ? addresses_[argument.value] : 0) + argument.offset);
    }
    return arguments;
  }

  void bind(const DeviceBlock& arena) const {
    base_ = arena.address();
    for (const Launch& launch : list_.launches) {
      for (const Argument& argument : launch.arguments) {
        const ValueId value = argument.value;
        if (value == kNoValue) continue;
        if (layout_.values[value] != MemoryLayout::kOutside) addresses_[value] = base_ + layout_.values[value];
        if (graph()[value].is(Prim::Constant)) addresses_[value] = resident_address(*graph()[value].constant);
      }
    }
  }

  void queue(int index, CUstream stream) const {
    const Launch& launch = list_.launches[index];
    const MemoryLayout::OfLaunch& place = layout_.launches[index];
    std::vector<CUdeviceptr> arguments = launch.by_table ? std::vector{base_ + place.table} : arguments_of(launch);
    calls_[index]->queue(arguments, base_ + place.workspace, stream);
  }

  void queue_each(const RunContext& context, bool constant) const {
    for (int index = 0; index < static_cast<int>(calls_.size()); ++index) {
      if (layout_.launches[index].is_constant != constant) continue;
      if (constant || overwritten_.empty()) context.throw_if_cancelled();
      observed(context, list_.launches[index].info, [&] { queue(index, Device::get().stream); });
    }
  }

  // Gives each output its buffer. `made(value, address, bytes)` is called for each output that is not an input, a
  // constant or an earlier output.
  template <class F>
  void make_outputs(std::span<const BufferPtr> inputs, std::span<BufferPtr> outputs, F made) const {
    std::vector<BufferPtr>& buffers = buffers_;
    buffers.resize(graph().nodes.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) buffers[graph().inputs[i]] = inputs[i];
    const auto forget = [&](const GpuPlan*) {
      for (const ValueId input : graph().inputs) buffers[input] = nullptr;
      for (const ValueId output : graph().outputs) buffers[list_.storage[output]] = nullptr;
    };
    const std::unique_ptr<const GpuPlan, decltype(forget)> at_exit(this, forget);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const ValueId value = list_.storage[graph().outputs[i]];
      const GraphNode& node = graph()[value];
      if (node.is(Prim::Constant)) buffers[value] = node.constant;
      if (buffers[value] == nullptr) {
        const std::size_t bytes = node.type.bytes();
        std::shared_ptr<DeviceBlock> block = donated_block(value, inputs);
        if (block == nullptr) block = std::make_shared<DeviceBlock>(bytes);
        made(value, block->address(), bytes);
        buffers[value] = Buffer::on_device(std::move(block), bytes);
      }
      outputs[i] = buffers[value];
    }
  }

  void run_in_place(std::span<const BufferPtr> inputs, std::span<BufferPtr> outputs, const RunContext& context) const {
    // Coarse sizes let the plans of many shapes borrow the same block.
    constexpr std::size_t kLargestRoundedArena = std::size_t{64} << 20;
    const DeviceBlock arena(layout_.arena_bytes < kLargestRoundedArena ? std::bit_ceil(layout_.arena_bytes)
                                                                       : layout_.arena_bytes);
    bind(arena);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const ValueId value = graph().inputs[i];
      if (!layout_.is_used[value]) continue;
      addresses_[value] = address_if_resident(*inputs[i]);
      if (addresses_[value] != 0) continue;
      observed(context, upload_info(context, graph()[value]),
               [&] { addresses_[value] = resident_address(*inputs[i]); });
    }
    make_outputs(inputs, outputs,
                 [&](ValueId value, CUdeviceptr address, std::size_t) { addresses_[value] = address; });
    // Launches are held back only inside `submit_together`. Outside it most arguments change with each run, so a CUDA
    // graph would gain little and would delay the first kernel.
    const bool holds_back = can_capture_ && context.observer == nullptr && submits_later();
    for (int index = 0; index < static_cast<int>(calls_.size()); ++index) {
      const Launch& launch = list_.launches[index];
      const MemoryLayout::OfLaunch& place = layout_.launches[index];
      std::vector<CUdeviceptr> arguments = arguments_of(launch);
      if (launch.by_table) {
        upload(base_ + place.table, arguments.data(), arguments.size() * sizeof(CUdeviceptr));
        arguments = {base_ + place.table};
      }
      context.throw_if_cancelled();
      if (holds_back) {
        calls_[index]->queue_soon(std::move(arguments), base_ + place.workspace);
      } else {
        CUstream stream = flushed_stream();
        observed(context, launch.info, [&] { calls_[index]->queue(arguments, base_ + place.workspace, stream); });
      }
    }
  }

  void set_up(const RunContext& context) const {
    auto arena = std::make_unique<DeviceBlock>(layout_.arena_bytes);
    bind(*arena);
    tables_.clear();
    upload_tables();
    queue_each(context, true);
    arena_ = std::move(arena);
  }

  // An input stays in the arena, so one that has not changed is not copied again.
  void take_inputs(std::span<const BufferPtr> inputs, const RunContext& context) const {
    CopyBatch copies;
    std::vector<std::uint64_t> before(inputs.size());
    before.swap(input_ids_);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const ValueId value = graph().inputs[i];
      const Buffer& buffer = *inputs[i];
      if (is_indirect(value)) {
        addresses_[value] = resident_address(buffer);
        continue;
      }
      if (addresses_[value] == 0 || std::exchange(before[i], buffer.id()) == buffer.id()) continue;
      if (const CUdeviceptr from = address_if_resident(buffer); from != 0) {
        copies.add(addresses_[value], from, buffer.bytes());
      } else {
        observed(context, upload_info(context, graph()[value]),
                 [&] { upload(addresses_[value], buffer.data(), buffer.bytes()); });
      }
    }
    copies.flush();
    before.swap(input_ids_);
  }

  void run_fixed(std::span<const BufferPtr> inputs, std::span<BufferPtr> outputs, const RunContext& context) const {
    // The libraries set themselves up during a first call, which they may not do during stream capture.
    const bool replays = has_run_ && can_capture_ && context.observer == nullptr && calls_.size() > 1;
    if (arena_ == nullptr) set_up(context);
    take_inputs(inputs, context);
    copied_outputs_.clear();
    make_outputs(inputs, outputs, [&](ValueId value, CUdeviceptr address, std::size_t) {
      if (is_indirect(value)) {
        addresses_[value] = address;
      } else {
        copied_outputs_.emplace_back(value, address);
      }
    });
    if (!layout_.indirect.empty()) upload_tables();
    if (replays) {
      if (!captured_) captured_.emplace(layout_, [this](int index, CUstream stream) { queue(index, stream); });
      captured_->replay();
    } else {
      queue_each(context, false);
    }
    has_run_ = true;
    CopyBatch copies;
    for (const auto& [value, address] : copied_outputs_)
      copies.add(address, addresses_[value], graph()[value].type.bytes());
    copies.flush();
  }

  LaunchList list_;
  const std::vector<std::unique_ptr<Call>> calls_;
  const bool fixed_;
  const MemoryLayout layout_;
  bool can_capture_;
  /// For some outputs, the position of the input whose memory each can take.
  std::map<ValueId, std::size_t> overwritten_;
  std::vector<bool> can_overwrite_;

  mutable std::vector<CUdeviceptr> addresses_;
  mutable std::vector<BufferPtr> buffers_;
  mutable std::vector<std::pair<ValueId, CUdeviceptr>> copied_outputs_;
  mutable std::map<std::size_t, std::vector<CUdeviceptr>> tables_;
  mutable CUdeviceptr base_ = 0;
  mutable std::unique_ptr<DeviceBlock> arena_;
  mutable std::vector<std::uint64_t> input_ids_;
  mutable bool has_run_ = false;
  mutable std::optional<CapturedGraph> captured_;
};

}  // namespace

std::unique_ptr<Plan> make_plan(LaunchList list, const PlanOptions& options, Addresses addresses) {
  return std::make_unique<GpuPlan>(std::move(list), options, addresses == Addresses::Fixed);
}

}  // namespace weft::cuda
