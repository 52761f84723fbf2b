// A DLL names the file that each import comes from, but Node-API is in whichever program runs the addon: node.exe,
// Electron or a renamed copy. So each function here jumps to the one that the program exports.
#include <windows.h>

#define WEFT_FORWARD(name)                                                              \
  extern "C" {                                                                          \
  [[gnu::used]] FARPROC weft_##name = GetProcAddress(GetModuleHandleW(nullptr), #name); \
  [[gnu::naked]] void name() { asm("jmp *weft_" #name "(%rip)"); }                      \
  }

WEFT_FORWARD(napi_adjust_external_memory)
WEFT_FORWARD(napi_create_arraybuffer)
WEFT_FORWARD(napi_create_async_work)
WEFT_FORWARD(napi_create_double)
WEFT_FORWARD(napi_create_promise)
WEFT_FORWARD(napi_create_string_utf8)
WEFT_FORWARD(napi_create_typedarray)
WEFT_FORWARD(napi_define_properties)
WEFT_FORWARD(napi_delete_async_work)
WEFT_FORWARD(napi_get_cb_info)
WEFT_FORWARD(napi_get_typedarray_info)
WEFT_FORWARD(napi_get_undefined)
WEFT_FORWARD(napi_get_value_double)
WEFT_FORWARD(napi_is_exception_pending)
WEFT_FORWARD(napi_queue_async_work)
WEFT_FORWARD(napi_resolve_deferred)
WEFT_FORWARD(napi_set_instance_data)
WEFT_FORWARD(napi_throw_error)
