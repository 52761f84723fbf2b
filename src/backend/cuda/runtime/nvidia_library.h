// NVIDIA's libraries are loaded when first needed, so one binary runs with or without them.
#pragma once

#include <string>

#include "platform/shared_library.h"

namespace weft::cuda {

/// Adds only the message that says what to install.
struct NvidiaLibrary : platform::SharedLibrary {
  explicit NvidiaLibrary(const std::string& file)
      : platform::SharedLibrary(file, std::string("cuda: ") +
                                          (file.starts_with("libcuda.") ? "NVIDIA's driver" : "a library") +
                                          " is missing. Install it, or add its folder to LD_LIBRARY_PATH") {}
};

}  // namespace weft::cuda

// Declares a member for a function of the member `library`. The headers rename some functions with macros.
#define WEFT_SYMBOL_TEXT(name) #name
#define WEFT_IMPORT(name) decltype(&::name) name = library.find<decltype(&::name)>(WEFT_SYMBOL_TEXT(name))
