#include "backend/cpu/runtime/workers.h"

#include <atomic>
#include <chrono>
#include <deque>
#include <thread>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "platform/threads.h"

namespace weft::cpu {
namespace {

#if defined(__x86_64__)
constexpr std::uint64_t kFlushDenormals = 0x8040;  // MXCSR's flush-to-zero and denormals-are-zero bits.
std::uint64_t float_mode() { return _mm_getcsr(); }
void set_float_mode(std::uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
void relax() { _mm_pause(); }
#elif defined(__aarch64__)
constexpr std::uint64_t kFlushDenormals = 1 << 24;  // FPCR's flush-to-zero bit.
std::uint64_t float_mode() {
  std::uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void set_float_mode(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
void relax() { asm volatile("yield"); }
#else
constexpr std::uint64_t kFlushDenormals = 0;
std::uint64_t float_mode() { return 0; }
void set_float_mode(std::uint64_t) {}
void relax() {}
#endif

using platform::sleep_while;
using platform::wake;

/// Spins until `ready` or until `patience()` has passed, and says which. After a moment it also yields, since the
/// thread that it waits for may need this core.
template <class Ready, class Patience>
bool spin_until(const Ready& ready, const Patience& patience) {
  using Clock = std::chrono::steady_clock;
  constexpr int kSpinsPerLook = 64;
  constexpr std::chrono::microseconds kYieldAfter{30};
  Clock::time_point start;
  for (bool first = true;; first = false) {
    for (int spin = 0; spin < kSpinsPerLook; ++spin) {
      if (ready()) return true;
      relax();
    }
    const Clock::time_point now = Clock::now();
    if (first) start = now;
    if (now - start > patience()) return false;
    if (now - start > kYieldAfter) std::this_thread::yield();
  }
}

}  // namespace

/// Jobs never wait for a thread to arrive: the caller does whatever has not been taken, so a thread that is asleep or
/// has lost its core costs only its share of the speed.
class ThreadPool {
 public:
  /// Null if another thread holds it. The pool is never destroyed, so exit does not wait for its threads.
  static ThreadPool* claim() {
    static ThreadPool* pool = [] {
      platform::on_fork(nullptr, nullptr, [] { pool = new ThreadPool; });  // A child has none of the threads.
      return new ThreadPool;
    }();
    return pool->claimed_.exchange(true, std::memory_order_acquire) ? nullptr : pool;
  }

  void release() { claimed_.store(false, std::memory_order_release); }

  void run(int threads, std::int64_t tasks, const void* closure, Workers::TaskFunction function) {
    threads = static_cast<int>(std::min<std::int64_t>(threads, tasks));
    grow(threads);
    threads = std::min(threads, static_cast<int>(slots_.size()));
    job_ = {closure, function, threads};
    for (int t = 0; t < threads; ++t) {
      slots_[t].next.store(tasks * t / threads, std::memory_order_relaxed);
      slots_[t].end = tasks * (t + 1) / threads;
    }
    for (int t = 1; t < threads; ++t) {
      if (slots_[t].state.exchange(kInvited, std::memory_order_acq_rel) == kAsleep) wake(slots_[t].state);
    }
    work(0);
    for (int t = 1; t < threads; ++t) dismiss(slots_[t]);
  }

 private:
  enum State : int { kIdle, kAsleep, kInvited, kWorking, kAwaited };

  /// One thread's state and its share of the tasks. The atomics have cache lines of their own, to avoid false sharing.
  struct WorkerSlot {
    alignas(64) std::atomic<int> state = kIdle;
    alignas(64) std::atomic<std::int64_t> next = 0;
    std::int64_t end = 0;
  };

  struct Job {
    const void* closure;
    Workers::TaskFunction function;
    int threads;
  };

  void grow(int threads) {
    while (static_cast<int>(slots_.size()) < threads && !out_of_threads_) {
      const int thread = static_cast<int>(slots_.size());
      WorkerSlot& slot = slots_.emplace_back();
      if (thread == 0) continue;
      out_of_threads_ = !platform::start_thread([this, &slot, thread] { serve(slot, thread); });
      if (out_of_threads_) slots_.pop_back();
    }
  }

  void work(int thread) {
    const Job job = job_;
    for (int i = 0; i < job.threads; ++i) {
      WorkerSlot& share = slots_[(thread + i) % job.threads];
      while (share.next.load(std::memory_order_relaxed) < share.end) {
        const std::int64_t task = share.next.fetch_add(1, std::memory_order_relaxed);
        if (task < share.end) job.function(job.closure, task, thread);
      }
    }
  }

  /// Withdraws the invitation, or waits for the thread that took it.
  static void dismiss(WorkerSlot& slot) {
    int state = slot.state.load(std::memory_order_acquire);
    if (state == kInvited && slot.state.compare_exchange_strong(state, kIdle, std::memory_order_acquire)) return;
    if (spin_until([&] { return slot.state.load(std::memory_order_acquire) != kWorking; },
                   [] { return kSpinWithinPlan; }))
      return;
    state = kWorking;
    if (slot.state.compare_exchange_strong(state, kAwaited, std::memory_order_acquire)) {
      sleep_while(slot.state, kAwaited);
    }
  }

  void serve(WorkerSlot& slot, int thread) {
    set_float_mode(float_mode() | kFlushDenormals);
    const auto invited = [&] { return slot.state.load(std::memory_order_relaxed) == kInvited; };
    const auto patience = [&] { return claimed_.load(std::memory_order_relaxed) ? kSpinWithinPlan : kSpinAfterPlan; };
    while (true) {
      int state = kIdle;
      if (!spin_until(invited, patience) && slot.state.compare_exchange_strong(state, kAsleep))
        sleep_while(slot.state, kAsleep);
      state = kInvited;
      if (!slot.state.compare_exchange_strong(state, kWorking, std::memory_order_acquire)) continue;
      work(thread);
      if (slot.state.exchange(kIdle, std::memory_order_acq_rel) == kAwaited) wake(slot.state);
    }
  }

  /// How long an idle thread spins before it sleeps: between the kernels of a plan, and after a plan, in case another
  /// follows at once.
  static constexpr std::chrono::microseconds kSpinWithinPlan{2000};
  static constexpr std::chrono::microseconds kSpinAfterPlan{1000};

  alignas(64) std::atomic<bool> claimed_ = false;
  alignas(64) Job job_ = {};
  std::deque<WorkerSlot> slots_;
  bool out_of_threads_ = false;
};

Workers::Workers(int threads) : threads_(threads), float_mode_(float_mode()) {
  set_float_mode(float_mode_ | kFlushDenormals);
}

Workers::~Workers() {
  if (pool_ != nullptr) pool_->release();
  set_float_mode(float_mode_);
}

void Workers::dispatch(std::int64_t tasks, const void* closure, TaskFunction function) {
  if (pool_ == nullptr) pool_ = ThreadPool::claim();
  if (pool_ != nullptr) return pool_->run(threads_, tasks, closure, function);
  for (std::int64_t task = 0; task < tasks; ++task) function(closure, task, 0);
}

}  // namespace weft::cpu
