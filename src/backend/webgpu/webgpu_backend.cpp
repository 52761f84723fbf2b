#include "backend/webgpu/webgpu_backend.h"

#include <deque>

#include "backend/webgpu/kernels/composites.h"
#include "backend/webgpu/slots.h"
#include "core/rounding.h"

namespace weft::webgpu {
namespace {

/// The largest `minUniformBufferOffsetAlignment` that an adapter may have.
constexpr std::size_t kUniformAlignment = 256;

ProgramId next_program_id = 1;

class WebGpuPlan final : public Plan {
 public:
  WebGpuPlan(Device& device, std::shared_ptr<BufferPool> pool, DispatchList list)
      : device_(device), pool_(std::move(pool)), list_(std::move(list)), slots_(assign_slots(list_)) {
    for (const Dispatch& dispatch : list_.dispatches) define(dispatch);
    for (const std::size_t bytes : slots_.arena_bytes) arena_.emplace_back(pool_, bytes);
    arena_.emplace_back(pool_, uniform_bytes_);
  }
  WebGpuPlan(const WebGpuPlan&) = delete;
  WebGpuPlan& operator=(const WebGpuPlan&) = delete;
  ~WebGpuPlan() override { device_.destroy_program(id_); }

  void run(std::span<const BufferPtr> inputs, std::span<BufferPtr> outputs, const RunContext& context) const override {
    context.throw_if_cancelled();
    Run state{std::vector<BufferPtr>(list_.values.size()), std::vector<BufferId>(slots_.count + 1)};
    for (std::size_t id = 0; id < state.values.size(); ++id) state.values[id] = list_.values[id].constant;
    for (std::size_t i = 0; i < inputs.size(); ++i) state.values[graph().inputs[i]] = inputs[i];
    for (std::size_t slot = 0; slot + 1 < arena_.size(); ++slot) state.buffers[slot] = arena_[slot].id();
    state.buffers.back() = arena_.back().id();
    send_uniforms(state);

    for (const Dispatch& dispatch : list_.dispatches) {
      for (const ValueId id : dispatch.buffers) bind(id, state);
    }
    if (!list_.dispatches.empty()) device_.run(id_, state.buffers);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      outputs[i] = state.values[list_.storage[graph().outputs[i]]];
    }
  }

  std::vector<KernelInfo> kernels() const override {
    std::vector<KernelInfo> infos;
    for (const Dispatch& dispatch : list_.dispatches) infos.push_back(dispatch.info);
    return infos;
  }

  Footprint footprint() const override {
    Footprint footprint{.code = 3 * graph().bytes()};
    for (const GpuMemory& memory : arena_) footprint.device += memory.bytes();
    return footprint;
  }

 private:
  struct Run {
    /// The buffer of each value that lies outside the arena.
    std::vector<BufferPtr> values;
    /// One for each slot, and then the uniforms.
    std::vector<BufferId> buffers;
  };

  struct Uniform {
    ValueId value;
    std::size_t offset;
  };

  const Graph& graph() const { return list_.graph; }

  void define(const Dispatch& dispatch) {
    std::vector<std::uint32_t> slots;
    for (const ValueId id : dispatch.buffers) slots.push_back(slots_.of_value[id]);
    const std::size_t bytes = dispatch.uniforms.size() * kVectorBytes;
    if (bytes > 0) slots.push_back(slots_.count);
    device_.add_dispatch(id_, dispatch.source, dispatch.groups_x, dispatch.groups_y, slots, uniform_bytes_, bytes);
    for (std::size_t i = 0; i < dispatch.uniforms.size(); ++i) {
      uniforms_.push_back({dispatch.uniforms[i], uniform_bytes_ + i * kVectorBytes});
    }
    uniform_bytes_ += round_up(bytes, kUniformAlignment);
  }

  void send_uniforms(const Run& state) const {
    const auto is_constant = [&](const Uniform& uniform) { return list_.values[uniform.value].constant != nullptr; };
    if (uniforms_are_final_ || uniforms_.empty()) return;
    std::vector<std::uint32_t> words(uniform_bytes_ / kWordBytes);
    for (const auto& [value, offset] : uniforms_) {
      const Buffer& buffer = *state.values[value];
      if (buffer.on_host()) copy_as_words(buffer, list_.values[value].dtype, &words[offset / kWordBytes]);
    }
    device_.write(state.buffers.back(), words.data(), uniform_bytes_);
    for (const auto& [value, offset] : uniforms_) {
      const Buffer& buffer = *state.values[value];
      if (buffer.on_host()) continue;
      device_.copy(upload(pool_, buffer, list_.values[value].dtype), state.buffers.back(), offset, kVectorBytes);
    }
    uniforms_are_final_ = std::all_of(uniforms_.begin(), uniforms_.end(), is_constant);
  }

  void bind(ValueId id, Run& state) const {
    BufferId& buffer = state.buffers[slots_.of_value[id]];
    if (buffer != 0) return;
    const Value& value = list_.values[id];
    if (state.values[id] == nullptr) state.values[id] = device_buffer(pool_, value.elements, value.dtype);
    buffer = upload(pool_, *state.values[id], value.dtype);
  }

  Device& device_;
  std::shared_ptr<BufferPool> pool_;
  DispatchList list_;
  Slots slots_;
  ProgramId id_ = next_program_id++;
  std::vector<Uniform> uniforms_;
  std::size_t uniform_bytes_ = 0;
  mutable bool uniforms_are_final_ = false;
  /// All runs share one arena, since the device executes them in order. The uniforms come last.
  std::deque<GpuMemory> arena_;
};

class WebGpuBackend final : public WebBackend {
 public:
  explicit WebGpuBackend(Device& device) : WebBackend(device), device_(device) {}

  std::string_view name() const override { return "webgpu"; }
  std::string description() const override { return "the WebGPU adapter"; }
  Capabilities capabilities() const override {
    return {.float16_products = device_.limits.float16, .awaits_reads = true, .composites = kComposites};
  }
  std::unique_ptr<Plan> compile(Graph graph, const PlanOptions& options) const override {
    return std::make_unique<WebGpuPlan>(device_, pool(), make_dispatch_list(std::move(graph), options, device_.limits));
  }

 private:
  Device& device_;
};

}  // namespace

std::unique_ptr<WebBackend> make_backend(Device& device) { return std::make_unique<WebGpuBackend>(device); }

}  // namespace weft::webgpu
