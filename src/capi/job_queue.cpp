#include "capi/job_queue.h"

namespace weft::capi {

std::uint64_t JobQueue::push(std::function<void()> job) {
  const std::lock_guard lock(waiting_);
  jobs_.push_back(std::move(job));
  return ++pushed_;
}

void JobQueue::drain(double ticket) {
  const auto wanted = [&] { return static_cast<double>(finished_) < ticket; };
  while (wanted()) {
    const std::lock_guard turn(running_);
    std::function<void()> job;
    {
      const std::lock_guard lock(waiting_);
      if (!wanted() || jobs_.empty()) return;
      job = std::move(jobs_.front());
      jobs_.pop_front();
    }
    try {
      job();
    } catch (...) {
      const std::lock_guard lock(waiting_);
      jobs_.push_front(std::move(job));
      throw;
    }
    job = nullptr;
    ++finished_;
  }
}

}  // namespace weft::capi
