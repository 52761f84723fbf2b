// Settings, tasks and functions.
#include "capi/call.h"
#include "capi/objects.h"
#include "weft/engine.h"
#include "weft/json.h"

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

constexpr Row kEngineRows[] = {
    {"FinishTask", "", "task", finish_task},
    {"CallFunction", "inputs", "function",
     [](const Call& c) -> Results { return c.object<Function>("function")(c.tensors("inputs")); }},
    {"SetDevice", "", "name", set_device},
    {"DescribeEngine", "", "", describe_engine},
};

}  // namespace

Rows engine_services() { return kEngineRows; }

}  // namespace weft::capi
