// How the module and JavaScript call each other. js/src/wasm/imports.ts is the other side.
#pragma once

#define WEFT_IMPORT(module, name) extern "C" __attribute__((import_module(#module), import_name(#name)))
#define WEFT_EXPORT(name) extern "C" __attribute__((export_name(#name)))

namespace weft::wasm {

/// Throws what the last import that failed has left. A JavaScript exception must not pass through C++.
[[noreturn]] void throw_host_error();

}  // namespace weft::wasm
