#include <optional>

#include "backend/cpu/elementwise/elementwise_kernels.h"
#include "backend/cpu/elementwise/region_interpreter.h"

namespace weft::cpu {
namespace {

class RegionKernel final : public Kernel {
 public:
  explicit RegionKernel(const KernelSpec& spec)
      : code_(spec.graph(), spec.step.region, {plan::Operand::Anchor, 0}), merged_(spec.step.region, false) {
    const plan::Region& region = spec.step.region;
    for (const plan::Store& store : region.stores)
      lane_bytes_.push_back(element_bytes(spec.graph()[store.value].dtype()));
    if (!code_.bool_stores.empty()) return;

    const auto reads_all_in_order = [&](const plan::Load& load) {
      return load.dtype != DType::Bool && load.offset == 0 && is_contiguous(load, region.shape) &&
             spec.graph()[load.value].type.elements() == region.shape.elements();
    };
    // Only a region with one store may overwrite an input. With several, the first could overwrite an element that a
    // later op still reads.
    for (int i = 0; i < region.loads.size() && region.stores.size() == 1; ++i) {
      if (reads_all_in_order(region.loads[i])) traits.overwritable_inputs.push_back(i);
    }
    if (!spec.options.optimize || region.shape.rank() < 2) return;
    by_rows_.emplace(region, true);
    traits.strided_output = traits.strided_later_outputs = true;
    traits.strided_input = !region.loads.empty() && reads_all_in_order(region.loads[0]);
  }

  void run(const KernelCall& call) const override {
    constexpr std::int64_t kChunk = 1024;
    const bool spaced = std::any_of(call.output_row_strides, call.output_row_strides + lane_bytes_.size(),
                                    [](std::int64_t stride) { return stride != 0; });
    const RegionLayout& layout = spaced || call.input_row_stride != 0 ? *by_rows_ : merged_;
    if (layout.columns <= 2 * kChunk) {
      call.workers.split(layout.rows, code_.cost * layout.columns, [&](std::int64_t begin, std::int64_t end, int) {
        run_block(call, layout, {begin, end - begin, 0, layout.columns});
      });
      return;
    }
    const std::int64_t chunks = ceil_div(layout.columns, kChunk);
    call.workers.split(layout.rows * chunks, code_.cost * kChunk, [&](std::int64_t begin, std::int64_t end, int) {
      for (std::int64_t row = begin / chunks; row * chunks < end; ++row) {
        const std::int64_t first = std::max<std::int64_t>(begin - row * chunks, 0) * kChunk;
        const std::int64_t last = std::min((end - row * chunks) * kChunk, layout.columns);
        run_block(call, layout, {row, 1, first, last - first});
      }
    });
  }

 private:
  void run_block(const KernelCall& call, const RegionLayout& layout, const RegionBlock& block) const {
    RegionMemory memory;
    memory.loads = call.inputs;
    memory.first_load_stride = call.input_row_stride;
    for (int i = 0; i < lane_bytes_.size(); ++i) {
      const std::int64_t stride = call.output_stride(layout.columns, i);
      memory.stores[i] = call.output<std::byte>(i) + (block.first_row * stride + block.first_column) * lane_bytes_[i];
      memory.store_strides[i] = stride;
    }
    run_region(code_, layout, memory, block);
  }

  RegionCode code_;
  RegionLayout merged_;
  std::optional<RegionLayout> by_rows_;
  Ints lane_bytes_;
};

}  // namespace

KernelPtr make_region_kernel(const KernelSpec& spec) {
  if (KernelPtr adam = make_adam_kernel(spec)) return adam;
  if (KernelPtr lstm = make_lstm_kernel(spec)) return lstm;
  return std::make_unique<RegionKernel>(spec);
}

}  // namespace weft::cpu
