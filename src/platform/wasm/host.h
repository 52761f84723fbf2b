// How a WebAssembly module and JavaScript call each other. js/src/wasm/host.ts is the other side.
#pragma once

#include <emscripten/em_js.h>

#include <string>

/// Declares `host_NAME`, which calls the host's function NAME on the same thread.
#define WEFT_IMPORT(result, name, parameters) \
  EM_JS(result, host_##name, parameters, { return weftHost().name(... arguments); })
#define WEFT_EXPORT(name) extern "C" __attribute__((export_name(#name)))

namespace weft::platform {

/// What the last import has left: a result of any length or, if it gave a status other than 0, a message. A JavaScript
/// exception must not pass through C++.
std::string take_host_reply();

}  // namespace weft::platform
