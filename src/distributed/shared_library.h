#pragma once

#include <dlfcn.h>

#include "core/check.h"

namespace weft::distributed {

/// A library that is loaded for the rest of the process.
class SharedLibrary {
 public:
  /// Its symbols are global, because the plug-ins that MPI and NCCL load in turn look for them.
  explicit SharedLibrary(const char* name) : name_(name), handle_(dlopen(name, RTLD_NOW | RTLD_GLOBAL)) {
    if (handle_ == nullptr) fail("cannot load {}", dlerror());
  }

  template <class Pointer>
  Pointer find(const char* symbol) const {
    void* const address = dlsym(handle_, symbol);
    Check{name_}(address != nullptr, "it has no symbol {}", symbol);
    return reinterpret_cast<Pointer>(address);
  }

 private:
  const char* name_;
  void* handle_;
};

}  // namespace weft::distributed
