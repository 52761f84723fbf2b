#include "backend/cpu/cpu_backend.h"

#include <algorithm>

#include "backend/cpu/executable.h"
#include "backend/cpu/products/product_kernels.h"
#include "backend/cpu/simd/simd_target.h"
#include "core/block_pool.h"

namespace weft::cpu {
namespace {

/// Keeps the inputs' bytes in memory for one run. The leases are stored in the arena, so that a run allocates only its
/// outputs.
class InputLeases {
 public:
  explicit InputLeases(std::byte* memory) : leases_(reinterpret_cast<HostBytes*>(memory)) {}
  InputLeases(const InputLeases&) = delete;
  InputLeases& operator=(const InputLeases&) = delete;
  ~InputLeases() { std::destroy_n(leases_, count_); }

  const void* add(const Buffer& input) {
    new (leases_ + count_) HostBytes(input.read());
    return leases_[count_++].data;
  }

 private:
  HostBytes* leases_;
  std::size_t count_ = 0;
};

class CpuPlan final : public Plan {
 public:
  CpuPlan(Graph graph, const PlanOptions& options)
      : executable_(std::move(graph), options), threads_(options.threads) {}

  void run(std::span<const BufferPtr> inputs, std::span<BufferPtr> outputs, const RunContext& context) const override {
    const Block arena(executable_.frame_bytes() + executable_.read_inputs().size() * sizeof(HostBytes),
                      Block::Use::Arena);
    InputLeases leases(arena.data() + executable_.frame_bytes());
    Executable::Frame frame(executable_, arena.data());
    for (const std::size_t i : executable_.read_inputs()) frame.set_input(i, leases.add(*inputs[i]));
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const Executable::Result& result = executable_.results()[i];
      if (!result.is_computed()) {
        outputs[i] = result.input >= 0 ? inputs[result.input] : result.constant;
      } else if (result.first_output != i) {
        outputs[i] = outputs[result.first_output];
      } else {
        outputs[i] = memory_for(result, inputs, context);
        frame.set_output(result, outputs[i]->data());
      }
    }
    Workers workers(threads_);
    frame.run(workers, context);
  }

  std::vector<KernelInfo> kernels() const override { return executable_.descriptions(); }
  Footprint footprint() const override { return executable_.footprint(); }

  bool can_overwrite(std::size_t input) const override {
    return std::any_of(executable_.results().begin(), executable_.results().end(),
                       [&](const Executable::Result& result) {
                         return std::find(result.donors.begin(), result.donors.end(), input) != result.donors.end();
                       });
  }

 private:
  static BufferPtr memory_for(const Executable::Result& result, std::span<const BufferPtr> inputs,
                              const RunContext& context) {
    // A run that can be cancelled takes over no input, since it could stop after overwriting one.
    for (std::size_t i = 0; i < result.donors.size() && context.cancelled == nullptr; ++i) {
      if (BufferPtr reused = inputs[result.donors[i]]->reuse_if_donated()) return reused;
    }
    return Buffer::allocate(result.bytes);
  }

  Executable executable_;
  int threads_;
};

class CpuBackend final : public Backend {
 public:
  std::string_view name() const override { return "cpu"; }
  std::string description() const override {
    return "this processor, with " + std::string(to_string(simd_target())) + " kernels" +
           (has_bf16_products() ? " and bf16" : "; it lacks bf16, which runs as float32");
  }

  Capabilities capabilities() const override {
    return {
        .loops = true,
        .in_place = true,
        .packs_weights = true,
        .extended_dtypes = true,
        .composites = {Prim::DynamicScale, Prim::Quantize, Prim::Dequantize, Prim::IntegerMatMul, Prim::QuantizedMatMul,
                       Prim::RmsNormalize, Prim::Rotate, Prim::Attention, Prim::AttentionGrad}};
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
