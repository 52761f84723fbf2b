// What JavaScript needs beside the C interface.
#include <pthread.h>

#include "backend/webgpu/memory.h"
#include "capi/context.h"
#include "core/node.h"
#include "wasm/host.h"
#include "weft/c_api.h"

/// If a tensor's value is only on the GPU, gives its buffer and sets `bytes`. Otherwise gives 0.
WEFT_EXPORT(weft_locate)
std::uint32_t weft_locate(weft_context* context, std::uint32_t handle, std::size_t* bytes) try {
  const weft::Node& node = weft::Node::of(context->handles.tensor(handle));
  if (!node.is_stored() || node.buffer()->on_host()) return 0;
  const auto memory = weft::webgpu::gpu_memory_of(*node.buffer());
  *bytes = memory->bytes();
  return memory->id();
} catch (const weft::Error&) {
  return 0;  // The read that follows reports it.
}

/// Sets the lowest and the highest address of a new thread's stack.
WEFT_EXPORT(weft_thread_stack) void weft_thread_stack(pthread_t thread, std::uintptr_t* bounds) {
  pthread_attr_t attributes;
  pthread_getattr_np(thread, &attributes);
  void* low = nullptr;
  std::size_t size = 0;
  pthread_attr_getstack(&attributes, &low, &size);
  bounds[0] = reinterpret_cast<std::uintptr_t>(low);
  bounds[1] = bounds[0] + size;
}

WEFT_EXPORT(weft_thread_main) void weft_thread_main(void* (*start)(void*), void* argument) { start(argument); }
