#pragma once

#include <functional>

#include "backend/gpu/lowering/task.h"

namespace weft::gpu {

/// Merges units without making a cycle. Units keep their numbers until `finish`.
class Grouper {
 public:
  explicit Grouper(Lowering& lowering);

  const Links& links() const { return links_; }
  int size() const { return static_cast<int>(group_of_.size()); }
  /// The unit's one task, or null if it has been merged.
  const Task* free_task(int unit) const;

  /// Starts at `seed`, and offers `take` each reader of a member that could run in the same kernel.
  std::vector<int> grow(int seed, const std::function<bool(const Task&)>& take);
  /// Whether one kernel could bind all that these units read and store.
  bool fits(const std::vector<int>& members) const;
  /// Moves the tasks of `members` into `unit`. The members must ascend, and no path may leave them and come back.
  void merge(const std::vector<int>& members, Unit unit);
  /// Puts the units that are left in an order in which they can run.
  void finish();
  bool has_merged() const { return !groups_.empty(); }

 private:
  enum class Mark : std::uint8_t { Unknown, Member, Independent, Descendant };
  bool waits_for_descendant(int unit, int horizon);

  Lowering& lowering_;
  const Links links_;
  /// A group is named by its first member.
  std::vector<int> group_of_;
  std::vector<std::vector<int>> members_;
  std::vector<int> groups_;
  std::vector<Mark> marks_;
  std::vector<int> marked_;
};

}  // namespace weft::gpu
