#include "backend/cpu/elementwise/epilogue.h"

#include "backend/cpu/elementwise/region_interpreter.h"

namespace weft::cpu {

class CompiledRegion {
 public:
  RegionCode code;
  RegionLayout layout;
};

Epilogue::Epilogue(const KernelSpec& spec, plan::Operand held) {
  const plan::Region& region = spec.step.region;
  if (!spec.step.has_epilogue() || region.stores[0].source == held) return;
  compiled_ = std::make_shared<CompiledRegion>(CompiledRegion{{spec.graph(), region, held}, {region, true}});
  first_load_ = static_cast<int>(spec.step.inputs.size() - region.loads.size());
}

bool Epilogue::can_resume(const plan::Region& region, plan::Operand held) {
  return held.kind == plan::Operand::Anchor || count_region_uses(region, held)[0] == 0;
}

void Epilogue::run(const void* const* inputs, const OutputTile& tile) const {
  RegionMemory memory;
  memory.loads = inputs + first_load_;
  memory.stores[0] = tile.data;
  memory.store_strides[0] = tile.row_stride;
  run_region(compiled_->code, compiled_->layout, memory, {tile.first_row, tile.rows, tile.first_column, tile.columns});
}

}  // namespace weft::cpu
