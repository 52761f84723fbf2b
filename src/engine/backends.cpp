#include "engine/backends.h"

#include "backend/cpu/cpu_backend.h"
#include "backend/cuda/cuda_backend.h"
#include "backend/gpu/web/attached.h"
#include "backend/reference/reference_backend.h"
#include "core/check.h"
#include "core/text.h"

namespace weft {
namespace {

struct BackendEntry {
  std::string_view name;
  const Backend& (*start)();
};

constexpr BackendEntry kBackends[] = {
    {"cpu", cpu::backend},
#ifdef __EMSCRIPTEN__
    {"webgpu", []() -> const Backend& { return gpu::attached_backend("webgpu"); }},
    {"webgl", []() -> const Backend& { return gpu::attached_backend("webgl"); }},
#else
    {"cuda", cuda::backend},
#endif
    {"reference", reference::backend},
};

}  // namespace

const Backend& find_backend(std::string_view name) {
  for (const BackendEntry& entry : kBackends) {
    if (entry.name == name) return entry.start();
  }
  fail("unknown back end \"{}\"; the back ends are {}", name, join_each(kBackends, &BackendEntry::name));
}

const Backend& host_backend() { return cpu::backend(); }

std::vector<BackendInfo> backends() {
  std::vector<BackendInfo> list;
  for (const BackendEntry& entry : kBackends) {
    try {
      list.push_back({std::string(entry.name), true, entry.start().description()});
    } catch (const Error& error) {
      list.push_back({std::string(entry.name), false, error.what()});
    }
  }
  return list;
}

}  // namespace weft
