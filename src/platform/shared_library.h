#pragma once

#include <string>
#include <string_view>

namespace weft::platform {

/// A library that is loaded when first needed, and for the rest of the process. So one binary runs with or without it.
class SharedLibrary {
 public:
  /// `Global` is for a library whose plug-ins look for its symbols.
  enum class Scope { Local, Global };

  /// Throws `failure`, with the loader's reason, if it cannot be loaded.
  SharedLibrary(std::string file, std::string_view failure, Scope scope = Scope::Local);

  /// Throws if there is no such symbol.
  template <class Pointer>
  Pointer find(const char* symbol) const {
    return reinterpret_cast<Pointer>(address_of(symbol));
  }

 private:
  void* address_of(const char* symbol) const;

  std::string file_;
  void* handle_;
};

/// Keeps the library that holds weft from being unloaded, as the engine's threads outlive whoever started them.
void stay_loaded();

}  // namespace weft::platform
