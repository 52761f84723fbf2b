#include "platform/terminal.h"

#include <signal.h>
#include <unistd.h>

namespace weft::platform {

void prepare_terminal() {}

bool output_is_terminal() { return isatty(STDOUT_FILENO) != 0; }
bool error_output_is_terminal() { return isatty(STDERR_FILENO) != 0; }

void on_first_interrupt(void (*handler)()) {
  static void (*chosen)();
  chosen = handler;
  struct sigaction action = {};
  action.sa_handler = [](int) { chosen(); };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

}  // namespace weft::platform
