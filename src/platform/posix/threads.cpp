// WebAssembly has POSIX threads too.
#include "platform/threads.h"

#include <pthread.h>

#include <algorithm>
#include <memory>

#ifdef __EMSCRIPTEN__
#include <emscripten/threading.h>
#endif

namespace weft::platform {

bool start_thread(std::function<void()> body) {
  using Body = std::function<void()>;
  // musl's default is 128 KiB, and macOS's 512.
  constexpr std::size_t kLeastStackBytes = std::size_t{1} << 20;
  auto own = std::make_unique<Body>(std::move(body));
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  std::size_t stack_bytes = 0;
  pthread_attr_getstacksize(&attributes, &stack_bytes);
  pthread_attr_setstacksize(&attributes, std::max(stack_bytes, kLeastStackBytes));
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  const auto run = [](void* given) -> void* {
    (*std::unique_ptr<Body>(static_cast<Body*>(given)))();
    return nullptr;
  };
  pthread_t thread;
  const bool started = pthread_create(&thread, &attributes, run, own.get()) == 0;
  pthread_attr_destroy(&attributes);
  if (started) static_cast<void>(own.release());
  return started;
}

#ifdef __EMSCRIPTEN__
// Under Emscripten, the standard library's wait polls, with sleeps of up to 8 ms.
void sleep_while(std::atomic<int>& state, int value) {
  while (state.load(std::memory_order_acquire) == value) emscripten_futex_wait(&state, value, __builtin_inf());
}

void wake(std::atomic<int>& state) { emscripten_futex_wake(&state, __INT_MAX__); }

void on_fork(void (*)(), void (*)(), void (*)()) {}
#else
void sleep_while(std::atomic<int>& state, int value) { state.wait(value, std::memory_order_acquire); }

void wake(std::atomic<int>& state) { state.notify_all(); }

void on_fork(void (*before)(), void (*in_parent)(), void (*in_child)()) { pthread_atfork(before, in_parent, in_child); }
#endif

}  // namespace weft::platform
