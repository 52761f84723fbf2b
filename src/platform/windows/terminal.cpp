#include "platform/terminal.h"

#include <fcntl.h>
#include <io.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "platform/windows/win32.h"

namespace weft::platform {

void prepare_terminal() {
  for (std::FILE* stream : {stdout, stderr}) _setmode(_fileno(stream), _O_BINARY);
  DWORD mode = 0;
  HANDLE output = GetStdHandle(STD_OUTPUT_HANDLE);
  if (GetConsoleMode(output, &mode)) SetConsoleMode(output, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
  // The console outlives the command.
  static const UINT code_page = GetConsoleOutputCP();
  SetConsoleOutputCP(CP_UTF8);
  std::atexit([] { SetConsoleOutputCP(code_page); });
}

bool output_is_terminal() {
  DWORD mode = 0;
  return GetConsoleMode(GetStdHandle(STD_OUTPUT_HANDLE), &mode);
}

bool error_output_is_terminal() {
  DWORD mode = 0;
  return GetConsoleMode(GetStdHandle(STD_ERROR_HANDLE), &mode);
}

void on_first_interrupt(void (*handler)()) {
  static std::atomic<void (*)()> waiting;
  waiting = handler;
  const auto on_event = [](DWORD event) -> BOOL {
    void (*const first)() = event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT ? waiting.exchange(nullptr) : nullptr;
    if (first != nullptr) first();
    return first != nullptr;
  };
  SetConsoleCtrlHandler(on_event, true);
}

}  // namespace weft::platform
