// The statistics of a batch normalization and the gradients of biases and scales are sums over the rows of arrays that
// some other kernel reads or writes anyway. The sums are fused into that kernel, which saves a pass over the array. A
// unit with long rows likewise takes in the work that makes its operands, such as one-hot labels.
#include <numeric>
#include <set>
#include <tuple>
#include <utility>

#include "backend/cuda/lowering/training_passes.h"
#include "backend/gpu/lowering/grouper.h"

namespace weft::cuda {
namespace {

constexpr std::size_t kMostTasksWithSums = 32;
// A kernel that also reduces its rows keeps these sums for a whole row in the registers of a few threads.
constexpr std::int64_t kMostSumsBesideRows = 3;

bool has_long_rows(const Unit& unit) { return unit.kind == Unit::Rows && unit.columns > kLongestRowInRegisters; }

class SumFuser {
 public:
  explicit SumFuser(Lowering& lowering)
      : lowering_(lowering), links_(lowering), group_of_(lowering.units.size()), seen_(lowering.units.size()) {
    std::iota(group_of_.begin(), group_of_.end(), 0);
    for (const int unit : group_of_) members_.push_back({unit});
  }

  void run() {
    for (int unit = 0; unit < std::ssize(members_); ++unit) {
      if (members_[unit].empty() || !(is_sum(unit) || has_long_rows(lowering_.units[unit]))) continue;
      std::tie(rows_, columns_) = sides_of(unit);
      count_ = rows_ * columns_;
      while (grow(unit)) continue;
    }
    std::vector<Unit> units;
    for (const std::set<int>& members : members_) {
      const auto reduction = std::find_if(members.begin(), members.end(), [&](int unit) { return is_reduction(unit); });
      if (reduction == members.end()) {
        if (!members.empty()) units.push_back(std::move(lowering_.units[*members.begin()]));
        continue;
      }
      Unit whole{.kind = Unit::Rows};
      std::tie(whole.rows, whole.columns) = sides_of(*reduction);
      for (const int member : members) {
        for (Task& each : lowering_.units[member].tasks) whole.tasks.push_back(std::move(each));
      }
      units.push_back(std::move(whole));
    }
    lowering_.units = std::move(units);
    Grouper(lowering_).finish();
  }

 private:
  bool is_sum(int index) const {
    const Unit& unit = lowering_.units[index];
    return unit.kind == Unit::Single && unit.tasks[0].anchor != kNoValue && unit.tasks[0].code.empty() &&
           is_column_sum(lowering_.graph, lowering_.graph[unit.tasks[0].anchor]);
  }

  bool is_reduction(int unit) const { return is_sum(unit) || lowering_.units[unit].kind == Unit::Rows; }

  // The rows and columns of a reduction.
  std::pair<std::int64_t, std::int64_t> sides_of(int index) const {
    const Unit& unit = lowering_.units[index];
    if (unit.kind == Unit::Rows) return {unit.rows, unit.columns};
    return {lowering_.elements(unit.tasks[0].operands[0].value) / unit.tasks[0].count, unit.tasks[0].count};
  }

  bool has_form(int index) const {
    const Unit& unit = lowering_.units[index];
    const Task& first = unit.tasks[0];
    if (is_reduction(index))
      return sides_of(index) == std::pair(rows_, columns_) && !lowering_.is_anchored(first, Prim::MatMul);
    return unit.kind == Unit::Single && first.anchor == kNoValue && first.count == count_;
  }

  // Takes in one writer of what the group reads, or else one other reduction that reads the same.
  bool grow(int group) {
    for (const bool writers : {true, false}) {
      for (const int member : members_[group]) {
        for (const Task& task : lowering_.units[member].tasks) {
          for (const ValueId value : task.inputs()) {
            if (lowering_.elements(value) != count_) continue;
            for (const int unit : writers ? links_.writers[value] : links_.readers[value]) {
              const int other = group_of_[unit];
              if (other == group || (!writers && !reduces(other)) || !can_merge(group, other)) continue;
              for (const int moved : members_[other]) group_of_[moved] = group;
              members_[group].merge(members_[other]);
              return true;
            }
          }
        }
      }
    }
    return false;
  }

  bool reduces(int group) const {
    return std::any_of(members_[group].begin(), members_[group].end(), [&](int unit) { return is_reduction(unit); });
  }

  bool can_merge(int a, int b) {
    std::size_t tasks = 0;
    std::int64_t sums = 0, row_units = 0;
    for (const int group : {a, b}) {
      for (const int unit : members_[group]) {
        if (!has_form(unit)) return false;
        tasks += lowering_.units[unit].tasks.size();
        sums += is_sum(unit);
        row_units += lowering_.units[unit].kind == Unit::Rows;
      }
    }
    const bool fits = row_units == 0 ||
                      (columns_ > kLongestRowInRegisters ? sums == 0 : row_units == 1 && sums <= kMostSumsBesideRows);
    return fits && tasks <= kMostTasksWithSums && passes_in_registers(a, b) && passes_in_registers(b, a) &&
           !leads_through_others(a, b) && !leads_through_others(b, a);
  }

  // Whether `reader` takes each element that `writer` writes at the position where that is written.
  bool passes_in_registers(int writer, int reader) const {
    std::set<ValueId> written, moved;
    for (const int unit : members_[writer]) {
      for (const Task& task : lowering_.units[unit].tasks) {
        for (const Write& write : task.writes)
          (write.maps.empty() && !is_sum(unit) ? written : moved).insert(write.value);
      }
    }
    for (const int unit : members_[reader]) {
      for (const Task& task : lowering_.units[unit].tasks) {
        for (const ValueId value : task.inputs()) {
          if (moved.contains(value)) return false;
        }
        for (const Read& read : task.reads) {
          if (!written.contains(read.value)) continue;
          const bool is_by_row =
              lowering_.elements(read.value) == rows_ && read.map == IndexMap({rows_, columns_}, {1, 0});
          if (!is_by_row && read.map != IndexMap::dense(lowering_.elements(read.value))) return false;
          if (read.dtype != lowering_.graph[read.value].dtype()) return false;
        }
      }
    }
    return true;
  }

  bool leads_through_others(int from, int to) {
    ++search_;
    std::vector<int> open = {from};
    while (!open.empty()) {
      const int group = open.back();
      open.pop_back();
      for (const int unit : members_[group]) {
        for (const int consumer : links_.consumers[unit]) {
          const int next = group_of_[consumer];
          if (next == to && group != from) return true;
          if (next != to && next != from && std::exchange(seen_[next], search_) != search_) open.push_back(next);
        }
      }
    }
    return false;
  }

  Lowering& lowering_;
  const Links links_;
  std::vector<int> group_of_;
  std::vector<std::set<int>> members_;
  std::vector<int> seen_;
  int search_ = 0;
  /// The sizes of the group that is being grown.
  std::int64_t rows_ = 0, columns_ = 0, count_ = 0;
};

}  // namespace

void fuse_column_sums(Lowering& lowering) {
  const auto is_sum = [&](const GraphNode& node) { return is_column_sum(lowering.graph, node); };
  if (std::any_of(lowering.graph.nodes.begin(), lowering.graph.nodes.end(), is_sum) ||
      std::any_of(lowering.units.begin(), lowering.units.end(), has_long_rows))
    SumFuser(lowering).run();
}

}  // namespace weft::cuda
