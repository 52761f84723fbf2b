#pragma once

#include <atomic>
#include <functional>

namespace weft::platform {

/// Runs `body` on a thread that nothing waits for. False if the system has none to give.
bool start_thread(std::function<void()> body);

/// Sleeps until `state` has another value, and `wake` has been called for it.
void sleep_while(std::atomic<int>& state, int value);
void wake(std::atomic<int>& state);

/// As `pthread_atfork`. It does nothing on a system without `fork`.
void on_fork(void (*before)(), void (*in_parent)(), void (*in_child)());

}  // namespace weft::platform
