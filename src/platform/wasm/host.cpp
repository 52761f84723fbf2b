// The system, as far as every host has one.
#include "platform/wasm/host.h"

#include <cstdlib>

#include "platform/machine.h"
#include "platform/memory.h"
#include "platform/paths.h"
#include "platform/shared_library.h"

WEFT_IMPORT(std::size_t, replySize, ());
WEFT_IMPORT(void, takeReply, (char* out));
WEFT_IMPORT(int, cores, ());
WEFT_IMPORT(int, hasWindowsPaths, ());

namespace weft::platform {

std::string take_host_reply() {
  std::string reply(host_replySize(), '\0');
  host_takeReply(reply.data());
  return reply;
}

int available_cores() { return host_cores(); }

/// Half of the address space, as some browsers give no more.
std::int64_t available_memory() { return std::int64_t{2} << 30; }

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

/// JavaScript never names the model store.
std::string user_data_folder() { return ""; }

bool has_windows_paths() {
  static const bool answer = host_hasWindowsPaths() != 0;
  return answer;
}

void* map_memory(std::size_t) noexcept { return nullptr; }
void unmap_memory(void*, std::size_t) noexcept {}
void trim_heap() noexcept {}

void stay_loaded() {}

}  // namespace weft::platform
