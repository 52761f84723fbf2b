#include "backend/gpu/lowering/passes.h"
#include "plan/access.h"

namespace weft::gpu {
namespace {

constexpr std::size_t kMostWrites = 24;
// Shorter runs would waste most of each memory transaction.
constexpr std::int64_t kShortestForwardedRun = 8;

void read_through_copy(const Task& copy, const Shape& shape, plan::Load& operand) {
  const Read& read = copy.reads[0];
  if (!copy.writes[0].maps.empty() || read.dtype != operand.dtype) return;
  const std::optional<Ints> strides = plan::restride(read.map.shape, read.map.strides, shape);
  if (strides && (strides->back() == 1 || (*strides)[shape.size() - 2] == 1)) {
    operand = {read.value, read.dtype, read.map.offset, *strides};
  }
}

void read_through_copies(Lowering& lowering) {
  const Links links(lowering);
  for (Unit& unit : lowering.units) {
    Task& task = unit.tasks[0];
    if (task.provider != Provider::Generated || !lowering.is_anchored(task, Prim::MatMul)) continue;
    for (std::size_t i = 0; i < task.operands.size(); ++i) {
      const std::vector<int>& writers = links.writers[task.operands[i].value];
      if (writers.size() != 1 || !lowering.units[writers[0]].tasks[0].is_copy()) continue;
      const Shape& shape = lowering.graph[lowering.graph[task.anchor].inputs[i]].shape();
      read_through_copy(lowering.units[writers[0]].tasks[0], shape, task.operands[i]);
    }
  }
}

void drop_unread_writes(Lowering& lowering) {
  std::vector<bool> needed = lowering.is_output;
  for (auto unit = lowering.units.rbegin(); unit != lowering.units.rend(); ++unit) {
    Task& task = unit->tasks[0];
    std::erase_if(task.writes, [&](const Write& write) { return !needed[write.value]; });
    if (task.writes.empty()) continue;
    for (const ValueId input : task.inputs()) needed[input] = true;
  }
  std::erase_if(lowering.units, [](const Unit& unit) { return unit.tasks[0].writes.empty(); });
}

// Gives `writer` a further write for each of its writes of what `copy` reads.
void take_over(Task& writer, const Task& copy, const IndexMap& inverse) {
  const Write& target = copy.writes[0];
  for (std::size_t i = 0, count = writer.writes.size(); i < count; ++i) {
    if (writer.writes[i].value != copy.reads[0].value) continue;
    Write write = writer.writes[i];
    write.value = target.value;
    if (!inverse.is_identity()) write.maps.push_back(inverse);
    write.maps.insert(write.maps.end(), target.maps.begin(), target.maps.end());
    writer.writes.push_back(std::move(write));
  }
}

void forward_writes(Lowering& lowering) {
  std::vector<std::vector<int>> writers(lowering.graph.nodes.size());
  const auto note_writer = [&](ValueId value, int unit) {
    std::vector<int>& known = writers[value];
    if (std::find(known.begin(), known.end(), unit) == known.end()) known.push_back(unit);
  };
  const auto has_room = [&](int unit) {
    const Task& task = lowering.units[unit].tasks[0];
    const std::vector<ValueId> inputs = task.inputs();
    const std::size_t buffers = task.writes.size() + std::count_if(inputs.begin(), inputs.end(), [&](ValueId input) {
                                  return lowering.takes_binding(input);
                                });
    // One binding stays free, since the anchor's kernel may add a table of constants.
    return task.provider == Provider::Generated && task.writes.size() < kMostWrites &&
           buffers + 1 < lowering.device.most_buffers;
  };
  for (int unit = 0; unit < static_cast<int>(lowering.units.size()); ++unit) {
    Task& task = lowering.units[unit].tasks[0];
    if (task.is_copy()) {
      const Read& read = task.reads[0];
      const std::vector<int>& sources = writers[read.value];
      const std::optional<IndexMap> inverse = read.map.inverse(lowering.elements(read.value));
      const bool keeps_runs =
          inverse &&
          (inverse->is_identity() || (inverse->strides.back() == 1 && inverse->shape.back() >= kShortestForwardedRun));
      if (keeps_runs && read.dtype == lowering.graph[read.value].dtype() && !sources.empty() &&
          std::all_of(sources.begin(), sources.end(), has_room)) {
        for (const int source : sources) {
          take_over(lowering.units[source].tasks[0], task, *inverse);
          note_writer(task.writes[0].value, source);
        }
        task.writes.clear();
      }
    }
    for (const Write& write : task.writes) note_writer(write.value, unit);
  }
}

}  // namespace

void elide_copies(Lowering& lowering) {
  read_through_copies(lowering);
  drop_unread_writes(lowering);
  forward_writes(lowering);
  drop_unread_writes(lowering);
}

}  // namespace weft::gpu
