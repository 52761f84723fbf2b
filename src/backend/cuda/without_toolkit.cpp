// Replaces the back end in a build that found no CUDA headers.
#include "backend/cuda/cuda_backend.h"
#include "backend/cuda/device_access.h"
#include "weft/error.h"

namespace weft::cuda {
namespace {

[[noreturn]] void refuse() { throw Error("cuda: this weft was built without the CUDA toolkit"); }

}  // namespace

const Backend& backend() { refuse(); }
void prefer_device(int) {}
void* current_stream() { refuse(); }
void* device_address(const BufferPtr&) { refuse(); }
BufferPtr allocate_on_device(std::size_t) { refuse(); }

}  // namespace weft::cuda
