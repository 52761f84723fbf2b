#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>

#include "core/check.h"
#include "data/shuffling.h"
#include "data/stream.h"
#include "engine/random_scope.h"
#include "weft/data.h"
#include "weft/engine.h"

namespace weft::data {
namespace {

class Prefetcher {
 public:
  Prefetcher(Stream source, std::size_t capacity) : source_(std::move(source)), capacity_(capacity) {}
  Prefetcher(const Prefetcher&) = delete;
  Prefetcher& operator=(const Prefetcher&) = delete;
  ~Prefetcher() {
    finish(nullptr);
    if (thread_.joinable()) thread_.join();
  }

  /// A failure of the source is thrown here, after the examples that came before it.
  std::optional<PendingExample> next(const Demand& demand) {
    std::unique_lock lock(mutex_);
    // The thread starts here, since it needs the reader's demand.
    if (!thread_.joinable()) thread_ = std::thread([this, demand] { produce(demand); });
    changed_.wait(lock, [this] { return finished_ || !queue_.empty(); });
    if (queue_.empty()) {
      if (failure_) std::rethrow_exception(failure_);
      return std::nullopt;
    }
    PendingExample example = std::move(queue_.front());
    queue_.pop_front();
    changed_.notify_all();
    return example;
  }

 private:
  static void compute_now(PendingExample& pending) {
    Example example = pending.load();
    evaluate(example);
    pending.load = PendingExample::of(std::move(example)).load;
  }

  void produce(const Demand& demand) {
    const RandomScope repeatable(stream_);
    std::exception_ptr failure;
    try {
      while (std::optional<PendingExample> example = source_(demand)) {
        // Ahead of `batch`, it is not yet known which examples are this rank's.
        if (demand.kind != Demand::kSomeExamples) compute_now(*example);
        std::unique_lock lock(mutex_);
        queue_.push_back(std::move(*example));
        changed_.notify_all();
        changed_.wait(lock, [this] { return finished_ || queue_.size() < capacity_; });
        if (finished_) return;
      }
    } catch (...) {
      failure = std::current_exception();
    }
    // Outside the handler, so that this thread has let go of the exception when the reader gets it.
    finish(std::move(failure));
  }

  void finish(std::exception_ptr failure) {
    const std::lock_guard lock(mutex_);
    finished_ = true;
    failure_ = std::move(failure);
    changed_.notify_all();
  }

  const Stream source_;
  const std::size_t capacity_;
  /// The thread has a random stream of its own, since drawing from the reader's would race with the reader.
  RandomState stream_{.seed = seed_or_draw({})};
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<PendingExample> queue_;
  bool finished_ = false;
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace

Dataset Dataset::prefetch(std::int64_t buffer_size) const {
  Check{"prefetch"}(buffer_size > 0, "buffer_size must be positive, got {}", buffer_size);
  const auto open = [source = open_, buffer_size](std::uint64_t pass) -> Reader {
    const auto prefetcher = std::make_shared<Prefetcher>(stream_of(source(pass)), buffer_size);
    return reader_of([prefetcher](const Demand& demand) { return prefetcher->next(demand); });
  };
  return Dataset(open, size_);
}

}  // namespace weft::data
