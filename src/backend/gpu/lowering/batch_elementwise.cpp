#include <map>

#include "backend/gpu/lowering/grouper.h"
#include "backend/gpu/lowering/passes.h"

namespace weft::gpu {
namespace {

constexpr std::size_t kMostBatched = 256;
constexpr ValueId kUnread = kNoValue;

}  // namespace

void batch_elementwise(Lowering& lowering) {
  Grouper grouper(lowering);
  // A batch holds tasks that each write only a part of one value, or tasks that nothing reads. Either way they have the
  // same readers, so none of them can depend on another.
  std::map<ValueId, std::vector<std::vector<int>>> batches;
  for (int unit = 0; unit < grouper.size(); ++unit) {
    const Task* task = grouper.free_task(unit);
    if (task == nullptr || task->anchor != kNoValue) continue;
    const bool is_last = grouper.links().consumers[unit].empty();
    if (!is_last && task->writes.size() != 1) continue;
    std::vector<std::vector<int>>& lists = batches[is_last ? kUnread : task->writes[0].value];
    if (!lists.empty() && lists.back().size() < kMostBatched) {
      lists.back().push_back(unit);
      if (grouper.fits(lists.back())) continue;
      lists.back().pop_back();
    }
    lists.push_back({unit});
  }
  for (const auto& [value, lists] : batches) {
    for (const std::vector<int>& members : lists) {
      if (members.size() > 1) grouper.merge(members, {.kind = Unit::Batch});
    }
  }
  if (grouper.has_merged()) grouper.finish();
}

}  // namespace weft::gpu
