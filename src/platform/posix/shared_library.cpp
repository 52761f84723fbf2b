#include "platform/shared_library.h"

#include <dlfcn.h>

#ifdef __APPLE__
#include <mach-o/dyld.h>
#else
#include <sys/auxv.h>
#endif

#include "platform/posix/own_library.h"
#include "weft/error.h"

namespace weft::platform {
namespace {

const void* address_in_program() {
#ifdef __APPLE__
  return _dyld_get_image_header(0);
#else
  return reinterpret_cast<const void*>(getauxval(AT_PHDR));
#endif
}

}  // namespace

SharedLibrary::SharedLibrary(std::string file, std::string_view failure, Scope scope)
    : file_(std::move(file)),
      handle_(dlopen(file_.c_str(), RTLD_NOW | (scope == Scope::Global ? RTLD_GLOBAL : RTLD_LOCAL))) {
  if (handle_ == nullptr) throw Error(std::string(failure) + " (" + dlerror() + ")");
}

void* SharedLibrary::address_of(const char* symbol) const {
  void* address = dlsym(handle_, symbol);
  if (address == nullptr) throw Error(file_ + " is too old: it lacks " + symbol);
  return address;
}

std::string own_library() {
  Dl_info own = {}, program = {};
  const bool is_known =
      dladdr(reinterpret_cast<void*>(&address_in_program), &own) != 0 && dladdr(address_in_program(), &program) != 0;
  return is_known && own.dli_fbase != program.dli_fbase ? own.dli_fname : "";
}

void stay_loaded() {
  const std::string library = own_library();
  if (!library.empty()) dlopen(library.c_str(), RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

}  // namespace weft::platform
