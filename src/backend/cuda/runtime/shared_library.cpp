#include "backend/cuda/runtime/shared_library.h"

#include <dlfcn.h>

#include "core/check.h"

namespace weft::cuda {

SharedLibrary::SharedLibrary(const std::string& file)
    : file_(file), handle_(dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ == nullptr) {
    fail("cuda: {} ({}). Install it, or add its folder to LD_LIBRARY_PATH",
         file.starts_with("libcuda.") ? "NVIDIA's driver is missing" : "a library is missing", dlerror());
  }
}

void* SharedLibrary::find(const char* symbol) const {
  void* address = dlsym(handle_, symbol);
  if (address == nullptr) fail("cuda: {} is too old: it lacks {}", file_, symbol);
  return address;
}

}  // namespace weft::cuda
