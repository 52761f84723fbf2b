// Settings, tasks, functions and random numbers.
#include "capi/call.h"
#include "capi/objects.h"
#include "engine/adaptive_plan.h"
#include "engine/evaluate.h"
#include "engine/record.h"
#include "ops/arguments.h"
#include "weft/engine.h"
#include "weft/json.h"
#include "weft/ops/math.h"

namespace weft::capi {
namespace {

Results finish_task(const Call& c) {
  Task& task = c.object<Task>("task");
  c.check()(task.finished, "the task has not run");
  if (task.failure) std::rethrow_exception(task.failure);
  return std::exchange(task.results, {});
}

Results set_device(const Call& c) {
  set_backend(c.text("name"));
  return {};
}

Results set_precision(const Call& c) {
  Flags chosen = flags();
  chosen.precision = parse_precision(c.text("name"));
  set_flags(chosen);
  return {};
}

Results describe_engine(const Call& /*call*/) {
  const MemoryInfo info = memory();
  return json_tensor(Json::object({{"device", backend()},
                                   {"threads", thread_count()},
                                   {"tensors", info.tensors},
                                   {"bytes", info.held_bytes},
                                   {"storedBytes", info.bytes},
                                   {"peakBytes", info.peak_bytes},
                                   {"plans", info.plans},
                                   {"planBytes", info.plan_bytes},
                                   {"plansBuilt", plans_so_far()},
                                   {"idleBytes", info.idle_bytes},
                                   {"pendingBytes", info.pending_bytes},
                                   {"cacheBytes", info.cache_bytes},
                                   {"budgetBytes", info.budget_bytes}}));
}

Results set_engine_budget(const Call& c) {
  set_memory_budget(c.size("bytes"));
  return {};
}

Results release_engine_memory(const Call& /*call*/) {
  release_idle_memory();
  return {};
}

Results compute_tensors(const Call& c) {
  evaluate(c.held("tensors"));
  return {};
}

/// The random key is an input tensor, so that a cached plan draws new values for each key. One key serves several
/// streams.
Results draw_uniform(const Call& c) {
  const Tensor& key = c["key"];
  c.check()(type_of(key) == TensorType{{4}, DType::Int32}, "the key must be 4 int32 values");
  const Shape shape = c.ints("shape");
  require_sizes(c.check(), shape);
  return record({Prim::Random, {shape}, RandomAttrs{Distribution::Uniform}}, {key + Tensor(c.integer("stream"))});
}

constexpr Row kEngineRows[] = {
    {"FinishTask", "", "task", finish_task},
    {"CallFunction", "inputs", "function",
     [](const Call& c) -> Results { return c.object<Function>("function")(c.tensors("inputs")); }},
    {"Compute", "tensors", "", compute_tensors},
    {"Share", "x", "", [](const Call& c) -> Results { return c["x"]; }},
    {"SetMemoryBudget", "", "bytes", set_engine_budget},
    {"ReleaseIdleMemory", "", "", release_engine_memory},
    {"DrawUniform", "key", "shape stream", draw_uniform},
    {"SetDevice", "", "name", set_device},
    {"SetPrecision", "", "name", set_precision},
    {"DescribeEngine", "", "", describe_engine},
};

}  // namespace

Rows engine_services() { return kEngineRows; }

}  // namespace weft::capi
