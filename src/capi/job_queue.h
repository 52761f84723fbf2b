#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>

namespace weft::capi {

/// Jobs that run in order, one at a time, on whichever thread first needs them done. So no value is computed twice,
/// and each step of a loop finds the step before it stored.
class JobQueue {
 public:
  /// Gives the job's ticket. A job that throws stays first in line, to start again.
  std::uint64_t push(std::function<void()> job);
  std::uint64_t last_ticket() const { return pushed_; }
  std::uint64_t finished() const { return finished_; }
  /// Any thread may call this.
  void drain(double ticket);

 private:
  std::mutex running_;
  std::mutex waiting_;
  std::deque<std::function<void()>> jobs_;
  std::uint64_t pushed_ = 0;
  std::atomic<std::uint64_t> finished_ = 0;
};

}  // namespace weft::capi
