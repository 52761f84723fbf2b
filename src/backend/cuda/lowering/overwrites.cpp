#include <map>

#include "backend/cuda/lowering/training_passes.h"

namespace weft::cuda {

std::vector<Overwrite> find_overwrites(const Lowering& lowering) {
  std::vector<Overwrite> found;
  std::vector<bool> is_read_later = lowering.is_output;
  for (auto unit = lowering.units.rbegin(); unit != lowering.units.rend(); ++unit) {
    std::map<ValueId, int> uses;
    for (const Task& task : unit->tasks) {
      for (const ValueId value : task.inputs()) ++uses[value];
    }
    for (std::size_t i = 0; i < unit->tasks.size() && unit->kind == Unit::Batch; ++i) {
      const Task& task = unit->tasks[i];
      auto next = task.reads.begin();
      for (const Write& write : task.writes) {
        if (!lowering.is_output[write.value] || !write.maps.empty()) continue;
        next = std::find_if(next, task.reads.end(), [&](const Read& read) {
          const GraphNode& node = lowering.graph[read.value];
          return node.is(Prim::Input) && node.dtype() == lowering.graph[write.value].dtype() &&
                 node.type.elements() == task.count && read.map.is_identity() && uses[read.value] == 1 &&
                 !is_read_later[read.value];
        });
        if (next != task.reads.end()) found.push_back({next++->value, write.value});
      }
    }
    for (const auto& [value, count] : uses) is_read_later[value] = true;
  }
  return found;
}

}  // namespace weft::cuda
