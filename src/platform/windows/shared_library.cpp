#include "platform/shared_library.h"

#include "platform/windows/win32.h"
#include "weft/error.h"

namespace weft::platform {

SharedLibrary::SharedLibrary(std::string file, std::string_view failure, Scope /*scope*/)
    : file_(std::move(file)), handle_(LoadLibraryW(widen(file_).c_str())) {
  const std::error_code error = outcome(handle_ != nullptr);
  if (error) throw Error(std::string(failure) + " (" + file_ + ": " + error.message() + ")");
}

void* SharedLibrary::address_of(const char* symbol) const {
  const FARPROC address = GetProcAddress(static_cast<HMODULE>(handle_), symbol);
  if (address == nullptr) throw Error(file_ + " is too old: it lacks " + symbol);
  return reinterpret_cast<void*>(address);
}

void stay_loaded() { own_module(GET_MODULE_HANDLE_EX_FLAG_PIN); }

}  // namespace weft::platform
