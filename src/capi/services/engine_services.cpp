// Settings, tasks, functions and random numbers.
#include "capi/call.h"
#include "capi/objects.h"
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

Results describe_engine(const Call& /*call*/) {
  const MemoryInfo stored = memory();
  return json_tensor(Json::object({{"device", backend()},
                                   {"threads", thread_count()},
                                   {"tensors", stored.tensors},
                                   {"bytes", stored.bytes},
                                   {"peakBytes", stored.peak_bytes}}));
}

/// The key is a tensor, so that a plan draws anew for each. One key serves several streams.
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
    {"DrawUniform", "key", "shape stream", draw_uniform},
    {"SetDevice", "", "name", set_device},
    {"DescribeEngine", "", "", describe_engine},
};

}  // namespace

Rows engine_services() { return kEngineRows; }

}  // namespace weft::capi
