// The `Engine` of js/src/engine/engine.ts, over the C interface. Each thread that loads it gets its own context.
#include <algorithm>
#include <array>
#include <cmath>
#include <exception>
#include <memory>

#include "values.h"

namespace weft::addon {
namespace {

/// Shared with the jobs in flight, which may outlive a worker that is told to stop.
using Context = std::shared_ptr<weft_context>;

struct Invocation {
  napi_env env;
  const Context& context;
  std::array<napi_value, 4> arguments;

  void require(int status) const {
    if (status != 0) throw_to_js(env, weft_error(context.get()));
  }
  std::uint32_t uint32_at(std::size_t index) const { return to_uint32(env, arguments[index]); }
  weft_words words_at(std::size_t index) const { return to_words(env, arguments[index], arguments[index + 1]); }
};

template <napi_value (*Method)(const Invocation&)>
napi_value guarded(napi_env env, napi_callback_info info) noexcept {
  try {
    std::array<napi_value, 4> arguments{};
    std::size_t count = arguments.size();
    void* context = nullptr;
    require_ok(env, napi_get_cb_info(env, info, &count, arguments.data(), nullptr, &context));
    return Method({env, *static_cast<const Context*>(context), arguments});
  } catch (const PendingJsException&) {
    return nullptr;
  } catch (const std::exception& error) {
    napi_throw_error(env, nullptr, error.what());
    return nullptr;
  }
}

napi_value table(const Invocation& js) {
  napi_value text = nullptr;
  require_ok(js.env, napi_create_string_utf8(js.env, weft_table(), NAPI_AUTO_LENGTH, &text));
  return text;
}

napi_value call(const Invocation& js) {
  const std::span<double> buffer = to_buffer(js.env, js.arguments[1]);
  const std::uint32_t length = js.uint32_at(2);
  if (length > buffer.size()) throw_to_js(js.env, "the length is past the end of the array");
  weft_words results{};
  js.require(weft_call(js.context.get(), js.uint32_at(0), {buffer.data(), length}, &results));
  if (results.size > buffer.size()) return to_float64_array(js.env, results);
  std::copy_n(results.data, results.size, buffer.begin());
  return from_number(js.env, static_cast<double>(results.size));
}

napi_value write(const Invocation& js) {
  std::uint32_t handle = 0;
  js.require(weft_write(js.context.get(), js.uint32_at(0), js.words_at(1), to_bytes(js.env, js.arguments[3]), &handle));
  return from_number(js.env, handle);
}

napi_value read(const Invocation& js) {
  weft_bytes elements{};
  js.require(weft_read(js.context.get(), js.uint32_at(0), &elements));
  return to_array_buffer(js.env, elements);
}

napi_value release(const Invocation& js) {
  js.require(weft_release(js.context.get(), js.uint32_at(0)));
  return nullptr;
}

napi_value adjust_external_memory(const Invocation& js) {
  const double change = to_number(js.env, js.arguments[0]);
  if (!(std::abs(change) < 0x1p50)) throw_to_js(js.env, "expected a number of bytes");
  std::int64_t total = 0;
  require_ok(js.env, napi_adjust_external_memory(js.env, static_cast<std::int64_t>(change), &total));
  return nullptr;
}

napi_value flush(const Invocation& js) {
  double ticket = 0;
  js.require(weft_flush(js.context.get(), &ticket));
  return from_number(js.env, ticket);
}

napi_value call_later(const Invocation& js) {
  std::uint32_t task = 0;
  double ticket = 0;
  js.require(weft_call_later(js.context.get(), js.uint32_at(0), js.words_at(1), &task, &ticket));
  const double both[] = {static_cast<double>(task), ticket};
  return to_float64_array(js.env, {both, 2});
}

napi_value drain(const Invocation& js) {
  weft_drain(js.context.get(), to_number(js.env, js.arguments[0]));
  return nullptr;
}

struct BackgroundDrain {
  Context context;
  double ticket;
  napi_deferred deferred = nullptr;
  napi_async_work work = nullptr;

  static void run(napi_env /*env*/, void* data) {
    const auto& self = *static_cast<BackgroundDrain*>(data);
    weft_drain(self.context.get(), self.ticket);
  }
  static void finish(napi_env env, napi_status /*status*/, void* data) {
    const std::unique_ptr<BackgroundDrain> self(static_cast<BackgroundDrain*>(data));
    napi_value undefined = nullptr;
    napi_get_undefined(env, &undefined);
    napi_resolve_deferred(env, self->deferred, undefined);
    napi_delete_async_work(env, self->work);
  }
};

napi_value drain_async(const Invocation& js) {
  auto job = std::make_unique<BackgroundDrain>(BackgroundDrain{js.context, to_number(js.env, js.arguments[0])});
  napi_value name = nullptr;
  napi_value promise = nullptr;
  require_ok(js.env, napi_create_string_utf8(js.env, "weft", NAPI_AUTO_LENGTH, &name));
  require_ok(js.env, napi_create_promise(js.env, &job->deferred, &promise));
  require_ok(js.env, napi_create_async_work(js.env, nullptr, name, BackgroundDrain::run, BackgroundDrain::finish,
                                            job.get(), &job->work));
  require_ok(js.env, napi_queue_async_work(js.env, job->work));
  static_cast<void>(job.release());  // `finish` takes it back.
  return promise;
}

napi_value define_engine(napi_env env, napi_value exports) {
  weft_context* created = weft_create();
  if (created == nullptr) throw_to_js(env, "out of memory");
  auto* context = new Context(created, weft_destroy);
  const auto finalize = [](napi_env, void* data, void*) { delete static_cast<Context*>(data); };
  require_ok(env, napi_set_instance_data(env, context, finalize, nullptr));

  const auto method = [&](const char* name, napi_callback function) {
    return napi_property_descriptor{name, nullptr, function, nullptr, nullptr, nullptr, napi_enumerable, context};
  };
  const napi_property_descriptor methods[] = {
      method("table", guarded<table>),     method("call", guarded<call>),
      method("write", guarded<write>),     method("read", guarded<read>),
      method("release", guarded<release>), method("adjustExternalMemory", guarded<adjust_external_memory>),
      method("flush", guarded<flush>),     method("callLater", guarded<call_later>),
      method("drain", guarded<drain>),     method("drainAsync", guarded<drain_async>),
  };
  require_ok(env, napi_define_properties(env, exports, std::size(methods), methods));
  return exports;
}

}  // namespace
}  // namespace weft::addon

NAPI_MODULE_INIT() {
  try {
    return weft::addon::define_engine(env, exports);
  } catch (const weft::addon::PendingJsException&) {
    return nullptr;
  }
}
