#include "weft/c_api.h"

#include <new>

#include "capi/call.h"
#include "capi/context.h"
#include "capi/elements.h"
#include "capi/objects.h"
#include "core/node.h"
#include "core/value_on_device.h"
#include "engine/evaluate.h"
#include "engine/record.h"
#include "ops/index_check.h"
#include "platform/shared_library.h"
#include "weft/engine.h"

namespace weft::capi {
namespace {

static_assert(int{WEFT_STRING} == static_cast<int>(DType::String) && int{WEFT_OPAQUE} == std::size(kDTypes));

template <class Body>
int guarded(weft_context* context, Body body) noexcept {
  if (context == nullptr) return 1;
  const auto report = [&](std::string_view message) {
    context->error[message.copy(context->error, sizeof context->error - 1)] = '\0';
    return 1;
  };
  try {
    context->elements = {};  // Frees the bytes that the last `weft_read` returned.
    body();
    return 0;
  } catch (const std::bad_alloc&) {
    return report("out of memory");
  } catch (const std::exception& error) {
    return report(error.what());
  } catch (...) {
    return report("unknown failure");
  }
}

Call decode_call(const weft_context& context, std::uint32_t row, weft_words arguments) {
  if (row >= table().size()) fail("the table has no row {}", row);
  return {table()[row], context.handles, {arguments.data, arguments.size}};
}

weft_words encode_results(weft_context& context, Results results) {
  std::vector<double>& words = context.results;
  words.assign(1, results.is_list ? 1 : 0);
  if (results.object) {
    words.push_back(context.handles.add(std::move(results.object)));
    words.insert(words.end(), {int{WEFT_OPAQUE}, 0, 0});
  }
  if (!results.keeps_types) {
    for (Tensor& result : results.tensors) result = narrow(Check{"a result"}, result);
  }
  for (Tensor& result : results.tensors) {
    const Node& node = Node::of(result);
    words.push_back(context.handles.add(std::move(result)));
    words.push_back(static_cast<int>(node.dtype()));
    words.push_back(node.is_stored() ? 0 : 1);
    words.push_back(node.shape().rank());
    for (const std::int64_t size : node.shape()) words.push_back(static_cast<double>(size));
  }
  return {words.data(), words.size()};
}

void run_task(Call& call, Task& task) {
  try {
    const FreshThreadState fresh;
    task.results = call.run();
    evaluate(task.results.tensors);
  } catch (const ValueOnDevice&) {
    task.results = {};
    throw;
  } catch (...) {
    task.failure = std::current_exception();
  }
  task.finished = true;
}

void compute_flushed(const Tensors& tensors) {
  try {
    const FreshThreadState fresh;
    evaluate(tensors);
  } catch (const ValueOnDevice&) {
    throw;
  } catch (...) {  // NOLINT(bugprone-empty-catch): they stay pending, so each read meets the failure that concerns it.
  }
}

std::string describe_table() {
  std::string text;
  for (const Entry& entry : table()) {
    text += fmt::format("{};{};{};{}\n", entry.is_kernel ? "kernel" : "service", entry.name, entry.inputs,
                        entry.attributes);
  }
  return text;
}

}  // namespace

extern "C" {

weft_context* weft_create() {
  try {
    platform::stay_loaded();
    return new weft_context;
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

void weft_destroy(weft_context* context) { delete context; }

const char* weft_error(const weft_context* context) {
  return context == nullptr ? "there is no context" : context->error;
}

const char* weft_table() {
  try {
    static const std::string text = describe_table();
    return text.c_str();
  } catch (const std::bad_alloc&) {
    return "";
  }
}

int weft_call(weft_context* context, std::uint32_t row, weft_words arguments, weft_words* results) {
  return guarded(context, [&] { *results = encode_results(*context, decode_call(*context, row, arguments).run()); });
}

int weft_write(weft_context* context, std::uint32_t type, weft_words shape, weft_bytes elements,
               std::uint32_t* handle) {
  return guarded(context, [&] {
    const Check check{"tensor"};
    check(type < WEFT_OPAQUE, "unknown type {}", type);
    *handle =
        context->handles.add(tensor_from_elements(static_cast<DType>(type), to_ints({shape.data, shape.size}, check),
                                                  {static_cast<const char*>(elements.data), elements.size}));
  });
}

int weft_read(weft_context* context, std::uint32_t handle, weft_bytes* elements) {
  return guarded(context, [&] {
    const std::string_view bytes = elements_of(context->handles.tensor(handle), context->elements);
    *elements = {bytes.data(), bytes.size()};
  });
}

int weft_release(weft_context* context, std::uint32_t handle) {
  return guarded(context, [&] { context->handles.release(handle); });
}

int weft_flush(weft_context* context, double* ticket) {
  return guarded(context, [&] {
    Tensors pending = context->handles.take_pending();
    if (!pending.empty()) context->jobs.push([tensors = std::move(pending)] { compute_flushed(tensors); });
    *ticket = static_cast<double>(context->jobs.last_ticket());
  });
}

int weft_call_later(weft_context* context, std::uint32_t row, weft_words arguments, std::uint32_t* task,
                    double* ticket) {
  return guarded(context, [&] {
    const auto outcome = std::make_shared<Task>();
    *ticket = static_cast<double>(context->jobs.push(
        [call = decode_call(*context, row, arguments), outcome]() mutable { run_task(call, *outcome); }));
    *task = context->handles.add(outcome);
  });
}

void weft_drain(weft_context* context, double ticket) {
  if (context != nullptr) context->jobs.drain(ticket);
}

}  // extern "C"
}  // namespace weft::capi
