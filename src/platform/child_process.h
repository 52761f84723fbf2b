// Runs code that bad input can crash or hang in a process of its own, where that does no harm.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace weft::platform {

using Variables = std::vector<std::pair<std::string, std::string>>;

/// The child is this program again or, if weft is in a shared library, the `weft` command beside that or on the PATH.
/// A constructor that runs before `main` must recognise the variables, and call `serve_parent`.
class ChildProcess {
 public:
  /// `seconds` bounds a child that cannot bound itself with `limit_this_process`. Throws if it cannot be started.
  ChildProcess(const Variables& variables, std::string_view input, std::int64_t seconds);
  ~ChildProcess();

  /// Gives how many bytes of its output there were, 0 if it has ended, and nothing if it stayed silent for so long.
  std::optional<std::size_t> read(void* out, std::size_t bytes, std::chrono::milliseconds wait);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

using ToParent = std::function<void(std::string_view bytes)>;

/// In the child: passes the input to `serve`, and then ends the process.
void serve_parent(void (*serve)(std::string_view input, const ToParent& write));

/// In the child. The memory is beyond what it has now.
void limit_this_process(std::int64_t cpu_seconds, std::int64_t memory_bytes);

}  // namespace weft::platform
