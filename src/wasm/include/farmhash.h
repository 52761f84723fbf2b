// Stands in for the FarmHash library, which has no WebAssembly build. TF.js has the same function.
#pragma once

#include <cstddef>
#include <cstdint>

#include "wasm/host.h"

namespace util {

WEFT_IMPORT(host, fingerprint) std::uint64_t Fingerprint64(const char* bytes, std::size_t size);

}  // namespace util
