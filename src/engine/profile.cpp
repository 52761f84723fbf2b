#include "core/check.h"
#include "engine/plan_report.h"
#include "engine/thread_state.h"
#include "weft/engine.h"

namespace weft {
namespace {

class KernelLog final : public KernelObserver {
 public:
  KernelLog() : outer_(std::exchange(thread_state.run.observer, this)) {}
  ~KernelLog() override { thread_state.run.observer = outer_; }

  void on_kernel(const KernelInfo& kernel, double start_ms, double duration_ms) override {
    kernels.push_back({kernel.name, kernel.detail, start_ms - opened_ms, duration_ms, kernel.flops});
    if (outer_ != nullptr) outer_->on_kernel(kernel, start_ms, duration_ms);
  }

  const double opened_ms = now_ms();
  std::vector<KernelTiming> kernels;

 private:
  KernelObserver* outer_;
};

}  // namespace

Profile profile(const std::function<Tensors()>& work) {
  const std::int64_t bytes_before = memory().bytes;
  KernelLog log;
  const Tensors results = work();
  evaluate(results);
  return {now_ms() - log.opened_ms, memory().bytes - bytes_before, std::move(log.kernels)};
}

Timing time(const std::function<Tensors()>& work) {
  const Profile measured = profile(work);
  Timing timing{.wall_ms = measured.wall_ms};
  for (const KernelTiming& kernel : measured.kernels) timing.kernel_ms += kernel.duration_ms;
  return timing;
}

std::string Profile::chrome_trace() const {
  std::string events;
  for (const KernelTiming& kernel : kernels) {
    events += fmt::format(
        R"({}{{"name":{},"ph":"X","pid":1,"tid":1,"ts":{:.3f},"dur":{:.3f},"args":{{"detail":{},"flops":{:.0f}}}}})",
        events.empty() ? "\n" : ",\n", quoted_label(kernel.name), kernel.start_ms * 1000, kernel.duration_ms * 1000,
        quoted_label(kernel.detail), kernel.flops);
  }
  return "{\"traceEvents\":[" + events + "\n]}\n";
}

}  // namespace weft
