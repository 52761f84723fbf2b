// NVIDIA's libraries are loaded when first needed, so one binary runs with or without them.
#pragma once

#include <string>

namespace weft::cuda {

class SharedLibrary {
 public:
  /// Throws, with the loader's reason, if it cannot be loaded. It is never unloaded.
  explicit SharedLibrary(const std::string& file);
  void* find(const char* symbol) const;

 private:
  std::string file_;
  void* handle_;
};

}  // namespace weft::cuda

// Declares a member for a function of the member `library`. The headers rename some functions with macros.
#define WEFT_SYMBOL_TEXT(name) #name
#define WEFT_IMPORT(name) \
  decltype(&::name) name = reinterpret_cast<decltype(&::name)>(library.find(WEFT_SYMBOL_TEXT(name)))
