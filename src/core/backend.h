// The boundary between the engine and a device: a back end is given a whole graph.
#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/graph.h"
#include "core/rule_names.h"
#include "weft/engine.h"

namespace weft {

class PrimSet {
 public:
  constexpr PrimSet() = default;
  constexpr PrimSet(std::initializer_list<Prim> prims) {
    for (const Prim prim : prims) bits_ |= std::uint64_t{1} << static_cast<int>(prim);
  }

  constexpr bool has(Prim prim) const { return (bits_ >> static_cast<int>(prim) & 1) != 0; }
  std::int64_t key() const { return static_cast<std::int64_t>(bits_); }
  bool operator==(const PrimSet&) const = default;

 private:
  static_assert(static_cast<int>(Prim::AllReduce) < 64);
  std::uint64_t bits_ = 0;
};

/// What a back end does itself, and so what the engine and the rewrites leave to it.
struct Capabilities {
  /// Whether it runs Loop. A back end that does not is given loops unrolled.
  bool loops = false;
  /// It writes into donated inputs, and multiplies by the first rows of a matrix without copying them.
  bool in_place = false;
  /// It keeps weights in host memory in a form of its own, from which the plain ones can be made again.
  bool packs_weights = false;
  /// It takes the extended dtypes. Otherwise, the nodes that touch them run on the host.
  bool extended_dtypes = false;
  /// It has `Precision::Float16`. Otherwise, it is given `Precision::Float32`.
  bool float16_products = false;
  /// Reading a value back must not block, as on a page's GPU; see `Replay`. So its plans are given no Host nodes.
  bool awaits_reads = false;
  /// The composites that it runs, whatever the dtypes of their operands. Rewrites look only for these.
  PrimSet composites = {};

  bool operator==(const Capabilities&) const = default;
};

struct PlanOptions {
  /// False for a graph that may never come again: no rewrites, no fusion and no costly preparation.
  bool optimize = true;
  /// At least 1.
  int threads = 1;
  Precision precision = Precision::Float32;
  /// Names of rewrites and back-end fusions to leave out.
  std::vector<std::string> disabled_rules = {};

  Capabilities backend = {};

  bool allows(RuleName rule) const;
  Fingerprint fingerprint() const;
  bool operator==(const PlanOptions&) const = default;
};

/// One launch in a plan, for `weft inspect --plan` and profiles.
struct KernelInfo {
  std::string name;    ///< Such as "Conv+Add+Clamp".
  std::string detail;  ///< The shapes, and the algorithm that was chosen.
  double flops = 0;
  std::vector<int> reads = {};  ///< The earlier kernels whose results it takes.
};

class KernelObserver {
 public:
  virtual ~KernelObserver() = default;
  /// `start_ms` is a reading of `now_ms`.
  virtual void on_kernel(const KernelInfo& kernel, double start_ms, double duration_ms) = 0;
};

/// A monotonic clock.
double now_ms();

struct RunContext {
  /// If set, it is told of each kernel and transfer, on the thread that called `run`.
  KernelObserver* observer = nullptr;
  /// If set, it is polled between kernels.
  const std::atomic<bool>* cancelled = nullptr;

  void throw_if_cancelled() const;
};

/// The memory that goes with a plan, in bytes.
struct Footprint {
  /// Owned by the plan: kernels, tables and small constants.
  std::size_t code = 0;
  /// Owned by the plan, on a GPU.
  std::size_t device = 0;
  /// Borrowed for each run.
  std::size_t arena = 0;
  /// Shared with other plans.
  std::size_t prepared_weights = 0;
};

/// A compiled graph. It is immutable: many threads may run it at once, each with an arena of its own.
class Plan {
 public:
  virtual ~Plan() = default;
  /// Takes a buffer for each of `Graph::inputs`, and sets one for each of `Graph::outputs`. An output may share the
  /// buffer of an input, a constant or another output. Once warm, a run allocates nothing but its outputs.
  virtual void run(std::span<const BufferPtr> inputs, std::span<BufferPtr> outputs,
                   const RunContext& context) const = 0;
  virtual std::vector<KernelInfo> kernels() const = 0;
  virtual Footprint footprint() const = 0;
  /// Whether a run would use this input's memory for a result, if it were donated. It does so only after the last
  /// kernel that can fail, so a run that throws leaves its inputs as they were.
  virtual bool can_overwrite(std::size_t /*input*/) const { return false; }
};

class Backend {
 public:
  virtual ~Backend() = default;
  virtual std::string_view name() const = 0;
  /// The device, in words.
  virtual std::string description() const = 0;
  virtual Capabilities capabilities() const { return {}; }
  /// The engine has already rewritten `graph` if `options.optimize` is set. Fusion and memory are the back end's to
  /// plan, with the passes in `src/plan`. Many threads may compile at once.
  virtual std::unique_ptr<Plan> compile(Graph graph, const PlanOptions& options) const = 0;
  /// Calls `work`, which runs several plans in turn. A device may hold their launches back, and submit them as one.
  virtual void run_together(const std::function<void()>& work) const { work(); }
};

}  // namespace weft
