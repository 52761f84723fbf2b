#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>

#include "core/check.h"
#include "data/shuffling.h"
#include "engine/random_scope.h"
#include "weft/data.h"
#include "weft/engine.h"

namespace weft::data {
namespace {

class Prefetcher {
 public:
  Prefetcher(Reader source, std::size_t capacity)
      : source_(std::move(source)), capacity_(capacity), thread_([this] { produce(); }) {}
  Prefetcher(const Prefetcher&) = delete;
  Prefetcher& operator=(const Prefetcher&) = delete;
  ~Prefetcher() {
    finish(nullptr);
    thread_.join();
  }

  /// A failure of the source is thrown here, after the examples that came before it.
  std::optional<Example> next() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return finished_ || !queue_.empty(); });
    if (queue_.empty()) {
      if (failure_) std::rethrow_exception(failure_);
      return std::nullopt;
    }
    Example example = std::move(queue_.front());
    queue_.pop_front();
    changed_.notify_all();
    return example;
  }

 private:
  void produce() {
    const RandomScope repeatable(stream_);
    try {
      while (std::optional<Example> example = source_()) {
        evaluate(*example);
        std::unique_lock lock(mutex_);
        queue_.push_back(std::move(*example));
        changed_.notify_all();
        changed_.wait(lock, [this] { return finished_ || queue_.size() < capacity_; });
        if (finished_) return;
      }
      finish(nullptr);
    } catch (...) {
      finish(std::current_exception());
    }
  }

  void finish(std::exception_ptr failure) {
    const std::lock_guard lock(mutex_);
    finished_ = true;
    failure_ = std::move(failure);
    changed_.notify_all();
  }

  const Reader source_;
  const std::size_t capacity_;
  /// Drawing from the reader's stream would race with the reader.
  RandomState stream_{.seed = seed_or_draw({})};
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Example> queue_;
  bool finished_ = false;
  std::exception_ptr failure_;
  std::thread thread_;  // Last, since it starts at once and uses the others.
};

}  // namespace

Dataset Dataset::prefetch(std::int64_t buffer_size) const {
  Check{"prefetch"}(buffer_size > 0, "buffer_size must be positive, got {}", buffer_size);
  const auto open = [source = open_, buffer_size](std::uint64_t pass) -> Reader {
    return [prefetcher = std::make_shared<Prefetcher>(source(pass), buffer_size)] { return prefetcher->next(); };
  };
  return Dataset(open, size_);
}

}  // namespace weft::data
