#pragma once

#include <string>

namespace weft::webgl {

/// Prints the language of `KernelSource` as a fragment shader in GLSL ES 3.00. What is GLSL already passes through.
std::string glsl_of(std::string_view kernel);

}  // namespace weft::webgl
