#include "backend/gpu/lowering/task.h"

namespace weft::gpu {

std::vector<ValueId> Task::inputs() const {
  std::vector<ValueId> values;
  values.reserve(operands.size() + reads.size());
  for (const plan::Load& operand : operands) values.push_back(operand.value);
  for (const Read& read : reads) values.push_back(read.value);
  return values;
}

Links::Links(const Lowering& lowering)
    : writers(lowering.graph.nodes.size()),
      readers(lowering.graph.nodes.size()),
      producers(lowering.units.size()),
      consumers(lowering.units.size()) {
  const auto add_once = [](std::vector<int>& units, int unit) {
    const bool is_new = units.empty() || units.back() != unit;
    if (is_new) units.push_back(unit);
    return is_new;
  };
  const auto count = static_cast<int>(lowering.units.size());
  for (int unit = 0; unit < count; ++unit) {
    for (const Task& task : lowering.units[unit].tasks) {
      for (const Write& write : task.writes) add_once(writers[write.value], unit);
    }
  }
  for (int unit = 0; unit < count; ++unit) {
    for (const Task& task : lowering.units[unit].tasks) {
      for (const ValueId value : task.inputs()) {
        if (!add_once(readers[value], unit)) continue;
        for (const int writer : writers[value]) {
          if (writer != unit && add_once(consumers[writer], unit)) producers[unit].push_back(writer);
        }
      }
    }
  }
}

}  // namespace weft::gpu
