#pragma once

#include <string>

namespace weft::platform {

/// The path of the shared library that holds weft. Empty if the program itself does.
std::string own_library();

}  // namespace weft::platform
