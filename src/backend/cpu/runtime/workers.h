// The thread pool, as kernels see it.
#pragma once

#include <algorithm>
#include <cstdint>

namespace weft::cpu {

class ThreadPool;

/// A claim on the process's threads for the length of one plan run. They spin between its kernels and sleep after it.
/// No thread is made or woken until there is parallel work, and while another claim holds the pool all work runs on
/// the caller. Denormals are flushed to zero on every thread while the claim lives.
class Workers {
 public:
  explicit Workers(int threads);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers();

  /// The number asked for. Splits of work may depend on this, but results must not depend on which thread runs a task.
  int threads() const { return threads_; }

  /// Calls `body(task, thread)` for each task in [0, tasks), with `thread` in [0, threads()), and waits. Thread t
  /// starts on the t-th share of the tasks, in order, and then steals. One task runs inline. `body` must not throw or
  /// nest.
  template <class Body>
  void run(std::int64_t tasks, const Body& body) {
    if (tasks <= 1 || threads_ == 1) {
      for (std::int64_t task = 0; task < tasks; ++task) body(task, 0);
      return;
    }
    dispatch(tasks, &body, [](const void* closure, std::int64_t task, int thread) {
      (*static_cast<const Body*>(closure))(task, thread);
    });
  }

  /// Like `run`, for the last tasks of a kernel. In a merged launch, they run together with those of the other kernels.
  template <class Body>
  void run_last(std::int64_t tasks, const Body& body) {
    if (merger_ == nullptr) return run(tasks, body);
    merger_->add({tasks, &body, [](const void* closure, std::int64_t task, int thread) {
                    (*static_cast<const Body*>(closure))(task, thread);
                  }});
  }

  /// Calls `body(begin, end, thread)` on ranges that cover [0, count). `cost` is the work of one item, in units of one
  /// float that is read and written in cache; work too small to share stays on the caller.
  template <class Body>
  void split(std::int64_t count, double cost, const Body& body) {
    const std::int64_t tasks = task_count(count, cost);
    run(tasks, [&](std::int64_t task, int thread) { body(count * task / tasks, count * (task + 1) / tasks, thread); });
  }

  /// How many ranges `split` makes.
  std::int64_t task_count(std::int64_t count, double cost) const {
    constexpr double kLeastTaskCost = 8192;
    constexpr double kTasksPerThread = 4;
    const double worthwhile = static_cast<double>(count) * cost / kLeastTaskCost;
    if (threads_ == 1 || worthwhile < 2) return std::min<std::int64_t>(count, 1);
    const auto tasks = static_cast<std::int64_t>(std::min(worthwhile, kTasksPerThread * threads_));
    return std::min(count, tasks > threads_ ? tasks / threads_ * threads_ : tasks);
  }

  using TaskFunction = void (*)(const void* closure, std::int64_t task, int thread);

  struct Tasks {
    std::int64_t count;
    const void* closure;
    TaskFunction function;
  };
  /// Collects the `run_last` tasks of several kernels, to run them as one job; see merged_products.h.
  class Merger {
   public:
    /// Returns once the tasks have run.
    virtual void add(const Tasks& tasks) = 0;

   protected:
    ~Merger() = default;
  };
  void set_merger(Merger* merger) { merger_ = merger; }

 private:
  void dispatch(std::int64_t tasks, const void* closure, TaskFunction function);

  const int threads_;
  ThreadPool* pool_ = nullptr;
  Merger* merger_ = nullptr;
  std::uint64_t float_mode_;
};

}  // namespace weft::cpu
