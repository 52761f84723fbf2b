// Under Node, a thread of the module's own runs the jobs that are awaited.
#include <emscripten/emscripten.h>
#include <emscripten/proxying.h>
#include <pthread.h>

#include <memory>
#include <optional>

#include "platform/wasm/host.h"
#include "weft/c_api.h"

WEFT_IMPORT(void, finishDrain, (int token));

namespace weft::wasm {
namespace {

struct BackgroundDrain {
  weft_context* context;
  double ticket;
  int token;
};

/// The thread returns to its event loop between jobs, so that Node can close the workers and sockets that a job used.
std::optional<pthread_t> start_background_thread() {
  constexpr std::size_t kStackBytes = 4 << 20;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  pthread_t thread;
  const auto idle = [](void*) -> void* { emscripten_exit_with_live_runtime(); };
  return pthread_create(&thread, &attributes, idle, nullptr) == 0 ? std::optional(thread) : std::nullopt;
}

}  // namespace

/// The host's `finishDrain` gets the token on this thread. False if there is no other thread.
WEFT_EXPORT(weft_drain_later) bool weft_drain_later(weft_context* context, double ticket, int token) {
  static const std::optional<pthread_t> thread = start_background_thread();
  static em_proxying_queue* const queue = em_proxying_queue_create();
  auto job = std::make_unique<BackgroundDrain>(BackgroundDrain{context, ticket, token});
  const auto run = [](void* given) {
    const auto& self = *static_cast<BackgroundDrain*>(given);
    weft_drain(self.context, self.ticket);
  };
  const auto finish = [](void* given) {
    host_finishDrain(std::unique_ptr<BackgroundDrain>(static_cast<BackgroundDrain*>(given))->token);
  };
  if (!thread || emscripten_proxy_callback(queue, *thread, run, finish, finish, job.get()) == 0) return false;
  static_cast<void>(job.release());  // `finish` takes it back.
  return true;
}

}  // namespace weft::wasm
