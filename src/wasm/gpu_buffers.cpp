// Tensors to and from a program's own GPUBuffers and textures. JavaScript makes the copies.
#include "backend/gpu/web/attached.h"
#include "engine/evaluate.h"
#include "engine/record.h"
#include "wasm/guarded.h"
#include "weft/c_api.h"

namespace weft::wasm {

/// Computes a tensor, and gives the buffer that has it on the device.
WEFT_EXPORT(weft_locate) int weft_locate(weft_context* context, std::uint32_t handle, gpu::BufferId* buffer) {
  return guarded(*context, [&] {
    const Tensor& tensor = context->handles.tensor(handle);
    *buffer = gpu::upload(gpu::attached_backend().pool(), *buffer_of(tensor), tensor.dtype());
  });
}

/// Makes a tensor of 32-bit elements, and gives its handle and then the buffer to fill. A call says what its shape is.
WEFT_EXPORT(weft_create_on_gpu)
int weft_create_on_gpu(weft_context* context, std::uint32_t type, std::uint32_t elements, std::uint32_t* results) {
  return guarded(*context, [&] {
    const TensorType flat{{elements}, static_cast<DType>(type)};
    const auto memory = std::make_shared<gpu::GpuMemory>(gpu::attached_backend().pool(), flat.bytes());
    results[0] = context->handles.add(from_buffer(flat, Buffer::on_device(memory, flat.bytes())));
    results[1] = memory->id();
  });
}

}  // namespace weft::wasm
