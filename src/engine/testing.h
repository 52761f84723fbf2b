#pragma once

namespace weft {

/// While this lives, the thread records even the smallest operations, and optimises graphs at first sight. Tests use
/// it to reach a back end's kernels and the rewrites with small tensors.
class AlwaysPlan {
 public:
  AlwaysPlan();
  AlwaysPlan(const AlwaysPlan&) = delete;
  AlwaysPlan& operator=(const AlwaysPlan&) = delete;
  ~AlwaysPlan();

 private:
  bool outer_;
};

}  // namespace weft
