// Softmax, layer normalisation, their gradients and the scores of attention are all one form: elementwise work and
// reductions along the same rows.
#include <map>

#include "backend/gpu/lowering/grouper.h"
#include "backend/gpu/lowering/passes.h"

namespace weft::gpu {
namespace {

constexpr std::int64_t kMostRowElementsInAThread = 32;
// Each long row gets one workgroup, so fewer rows than this would leave much of the device idle.
constexpr std::int64_t kFewestLongRows = 64;
constexpr std::size_t kMostRowTasks = 24;
// A product's tile must hold whole rows.
constexpr std::int64_t kWidestProductRow = 256;
constexpr std::int64_t kDeepestRowProduct = 512;

// The length of the rows that the task reduces, or 0 if it does anything else.
std::int64_t reduced_row_length(const Lowering& lowering, const Task& task) {
  if (!lowering.is_anchored(task, Prim::Reduce)) return 0;
  const GraphNode& node = lowering.graph[task.anchor];
  const Shape& shape = lowering.graph[node.inputs[0]].shape();
  const Ints& axes = node.as<ReduceAttrs>().axes;
  const std::int64_t length = shape.elements() / task.count;
  return !axes.empty() && shape.drop_first(static_cast<int>(axes[0])).elements() == length ? length : 0;
}

class RowBuilder {
 public:
  RowBuilder(const Lowering& lowering, std::int64_t rows, std::int64_t columns)
      : lowering_(lowering), rows_(rows), columns_(columns) {}

  bool can_start_with(const Task& task) const {
    if (task.count != rows_ * columns_) return false;
    if (task.anchor == kNoValue) return true;
    const GraphNode& node = lowering_.graph[task.anchor];
    return lowering_.device.products_start_rows && task.provider == Provider::Generated && node.is(Prim::MatMul) &&
           node.dtype() == DType::Float32 && node.shape().back() == columns_ && columns_ <= kWidestProductRow &&
           lowering_.graph.flops(task.anchor) <= 2.0 * kDeepestRowProduct * static_cast<double>(task.count);
  }

  bool take(const Task& task) {
    const bool is_wide = task.count == rows_ * columns_;
    const bool reduces = task.count == rows_ && reduced_row_length(lowering_, task) == columns_;
    const bool has_form =
        reduces || (taken_ == 0 ? can_start_with(task) : task.anchor == kNoValue && (is_wide || task.count == rows_));
    if (!has_form || taken_ == kMostRowTasks) return false;
    if (reduces && !can_read({task.operands[0].value, task.operands[0].dtype, IndexMap::dense(rows_ * columns_)}))
      return false;
    for (const Read& read : task.reads) {
      if (!can_read(read)) return false;
    }
    for (const Write& write : task.writes) in_registers_[write.value] = write.maps.empty();
    ++taken_;
    return true;
  }

 private:
  bool can_read(const Read& read) const {
    const auto held = in_registers_.find(read.value);
    if (held == in_registers_.end()) return true;
    if (!held->second || read.dtype != lowering_.graph[read.value].dtype()) return false;
    const std::int64_t count = lowering_.elements(read.value);
    return read.map == IndexMap::dense(count) || (count == rows_ && read.map == IndexMap({rows_, columns_}, {1, 0}));
  }

  const Lowering& lowering_;
  const std::int64_t rows_;
  const std::int64_t columns_;
  std::map<ValueId, bool> in_registers_;
  std::size_t taken_ = 0;
};

// The task that makes a reduction's operand, or the product before that, if they can share its kernel.
std::vector<int> possible_starts(const Grouper& grouper, const RowBuilder& builder, int reduction) {
  std::vector<int> starts = {reduction};
  while (starts.size() < 3) {
    int latest = -1;
    for (const int producer : grouper.links().producers[starts[0]]) {
      const Task* task = grouper.free_task(producer);
      if (task != nullptr && builder.can_start_with(*task)) latest = std::max(latest, producer);
    }
    if (latest < 0) break;
    starts.insert(starts.begin(), latest);
  }
  return starts;
}

}  // namespace

void fuse_rows(Lowering& lowering) {
  Grouper grouper(lowering);
  for (int unit = 0; unit < grouper.size(); ++unit) {
    const Task* task = grouper.free_task(unit);
    const std::int64_t columns = task != nullptr ? reduced_row_length(lowering, *task) : 0;
    const bool is_long = columns > kMostRowElementsInAThread * lowering.device.group_size;
    if (columns < 2 || (is_long && (!lowering.device.takes_long_rows || task->count < kFewestLongRows))) continue;
    const std::int64_t rows = task->count;
    for (const int seed : possible_starts(grouper, RowBuilder(lowering, rows, columns), unit)) {
      RowBuilder builder(lowering, rows, columns);
      std::vector<int> members = grouper.grow(seed, [&](const Task& next) { return builder.take(next); });
      while (members.size() > 1 && !grouper.fits(members)) members.pop_back();
      if (members.size() < 2 || std::find(members.begin(), members.end(), unit) == members.end()) continue;
      grouper.merge(members, {.kind = Unit::Rows, .rows = rows, .columns = columns});
      break;
    }
  }
  if (grouper.has_merged()) grouper.finish();
}

void fuse_reduction_inputs(Lowering& lowering) {
  Grouper grouper(lowering);
  const Links& links = grouper.links();
  for (int unit = 0; unit < grouper.size(); ++unit) {
    const Task* task = grouper.free_task(unit);
    if (task == nullptr || !lowering.is_anchored(*task, Prim::Reduce)) continue;
    const ValueId value = task->operands[0].value;
    if (links.writers[value].size() != 1 || links.readers[value].size() != 1 || lowering.is_output[value]) continue;
    const Task* source = grouper.free_task(links.writers[value][0]);
    const std::vector<ValueId> inputs = task->inputs();
    if (source != nullptr && source->anchor == kNoValue && source->writes.size() == 1 &&
        source->writes[0].maps.empty() && lowering.graph[value].dtype() == task->operands[0].dtype &&
        std::count(inputs.begin(), inputs.end(), value) == 1 && grouper.fits({links.writers[value][0], unit})) {
      grouper.merge({links.writers[value][0], unit}, {.kind = Unit::Reduction});
    }
  }
  if (grouper.has_merged()) grouper.finish();
}

}  // namespace weft::gpu
