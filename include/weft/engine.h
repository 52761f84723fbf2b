#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "weft/tensor.h"

namespace weft {

/// Computes the tensors now, as one plan, rather than when each is first read.
void evaluate(const Tensors& tensors);

struct BackendInfo {
  std::string name;
  bool usable = false;
  /// The device, or the reason why it cannot be used.
  std::string description;
};

std::vector<BackendInfo> backends();
/// The name of the back end in use. It starts as `WEFT_BACKEND`, or "cpu".
std::string backend();
/// Chooses the back end for the whole process. If it cannot be used, this throws and nothing changes.
void set_backend(std::string_view name);

/// The arithmetic of matrix products and convolutions. Tensors hold float32 in every case, and a back end
/// that lacks the chosen precision computes in float32.
enum class Precision : std::uint8_t { Float32, Tf32, Bf16, Float16 };

std::string_view to_string(Precision precision);
Precision parse_precision(std::string_view name);

/// Process-wide settings. Each starts from the environment variable in its comment.
struct Flags {
  /// WEFT_THREADS. 0 means every core that CPU affinity and container limits allow.
  int threads = 0;
  /// WEFT_PRECISION: float32, tf32, bf16 or float16.
  Precision precision = Precision::Float32;
  /// WEFT_DEBUG. Runs each op at once, and throws at the first one that produces NaN.
  bool debug = false;
  /// WEFT_OPTIMIZE. False runs every graph node by node, with no rewrites or fusion.
  bool optimize = true;
  /// WEFT_DISABLE_RULES: names of rewrites to leave out, separated by commas.
  std::vector<std::string> disabled_rules = {};
};

Flags flags();
void set_flags(const Flags& flags);
/// The number of threads that kernels use: `flags().threads`, or the default that 0 stands for.
int thread_count();

/// The position in the stream that unseeded random ops draw from.
struct RandomState {
  std::uint64_t seed = 0;
  std::uint64_t counter = 0;
};

RandomState random_state();
void set_random_state(RandomState state);
/// Makes all later random ops repeatable.
inline void set_seed(std::uint64_t seed) { set_random_state({.seed = seed}); }

/// While this lives, the thread's work throws `Error` between two kernels once `cancelled` is set, from any thread.
/// Nothing is lost: pending tensors can still be read, and a cancelled `compile` call assigns no variable.
class CancelScope {
 public:
  explicit CancelScope(const std::atomic<bool>& cancelled);
  CancelScope(const CancelScope&) = delete;
  CancelScope& operator=(const CancelScope&) = delete;
  ~CancelScope();

 private:
  const std::atomic<bool>* outer_;
};

/// All but the counts are in bytes, and all are for the whole process.
struct MemoryInfo {
  /// Live tensors, computed or not.
  std::int64_t tensors = 0;
  /// Stored values: tensors, prepared weights, and the scratch memory of the runs in progress.
  std::int64_t buffers = 0;
  std::int64_t bytes = 0;
  std::int64_t peak_bytes = 0;
  /// All that the engine holds: `bytes`, `plan_bytes` and `idle_bytes`.
  std::int64_t held_bytes = 0;
  /// Cached plans, with the memory that they keep on a GPU.
  std::int64_t plans = 0;
  std::int64_t plan_bytes = 0;
  /// Freed memory that waits to be used again. It goes back to the system within two seconds.
  std::int64_t idle_bytes = 0;
  /// The part of `bytes` that is alive only because ops that have not run yet will read it.
  std::int64_t pending_bytes = 0;
  /// What counts against the budget: plans, idle memory, and prepared weights that are second copies.
  std::int64_t cache_bytes = 0;
  std::int64_t budget_bytes = 0;
};

MemoryInfo memory();

/// Bounds the engine's caches together, and shrinks them now. The budget starts as `WEFT_MEMORY_BUDGET`, or as a
/// quarter of the memory that the machine or the container has. Tensors, and a model's one copy of its weights, do not
/// count.
void set_memory_budget(std::int64_t bytes);

/// Gives idle memory back to the system now.
void release_idle_memory();

struct KernelTiming {
  /// Such as "Conv+Add+Clamp".
  std::string name;
  /// The shapes, and the algorithm that the back end chose.
  std::string detail;
  /// Counted from the start of the profile.
  double start_ms = 0;
  double duration_ms = 0;
  /// The floating-point operations of the direct algorithm, with a multiply-add counted as two.
  double flops = 0;
};

struct Profile {
  double wall_ms = 0;
  /// How much `memory().bytes` grew during the profile.
  std::int64_t new_bytes = 0;
  std::vector<KernelTiming> kernels;

  /// The JSON that chrome://tracing and Perfetto open.
  std::string chrome_trace() const;
};

struct Timing {
  double wall_ms = 0;
  double kernel_ms = 0;
};

/// Runs `work`, computes the tensors that it returns, and lists the kernels that this thread launched.
Profile profile(const std::function<Tensors()>& work);
Timing time(const std::function<Tensors()>& work);

}  // namespace weft
