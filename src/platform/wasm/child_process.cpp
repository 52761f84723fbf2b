// The child is a module of its own, which the host runs to its end on a worker.
#include "platform/child_process.h"

#include "platform/wasm/host.h"
#include "weft/error.h"

/// The variables are lines of NAME=VALUE. The reply is all that the child has written.
WEFT_IMPORT(int, runChild, (const char* variables, const char* input, std::size_t bytes, double seconds));
/// In the child. Its input waits as the reply.
WEFT_IMPORT(void, writeToParent, (const char* data, std::size_t bytes));

namespace weft::platform {

struct ChildProcess::State {
  std::string output;
  std::size_t position = 0;
};

ChildProcess::ChildProcess(const Variables& variables, std::string_view input, std::int64_t seconds) {
  std::string lines;
  for (const auto& [name, value] : variables) lines += name + "=" + value + "\n";
  if (host_runChild(lines.c_str(), input.data(), input.size(), static_cast<double>(seconds)) != 0) {
    throw Error("cannot start a worker to read it: " + take_host_reply());
  }
  state_ = std::make_unique<State>(State{take_host_reply()});
}

ChildProcess::~ChildProcess() = default;

std::optional<std::size_t> ChildProcess::read(void* out, std::size_t bytes, std::chrono::milliseconds /*wait*/) {
  const std::size_t count = state_->output.copy(static_cast<char*>(out), bytes, state_->position);
  state_->position += count;
  return count;
}

void serve_parent(void (*serve)(std::string_view input, const ToParent& write)) {
  serve(take_host_reply(), [](std::string_view bytes) { host_writeToParent(bytes.data(), bytes.size()); });
}

// The host bounds both.
void limit_this_process(std::int64_t, std::int64_t) {}

}  // namespace weft::platform
