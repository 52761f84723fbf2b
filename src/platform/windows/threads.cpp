#include "platform/threads.h"

#include <thread>

#include "platform/windows/win32.h"

namespace weft::platform {

bool start_thread(std::function<void()> body) {
  try {
    std::thread(std::move(body)).detach();
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

// The standard library's wait polls here.
void sleep_while(std::atomic<int>& state, int value) {
  while (state.load(std::memory_order_acquire) == value) WaitOnAddress(&state, &value, sizeof value, INFINITE);
}

void wake(std::atomic<int>& state) { WakeByAddressAll(&state); }

void on_fork(void (*)(), void (*)(), void (*)()) {}

}  // namespace weft::platform
