#include "distributed/nccl_transport.h"

#include "core/check.h"

#ifdef WEFT_HAS_NCCL
#include <cuda.h>
#include <nccl.h>

#include <cstring>

#include "backend/cuda/device_access.h"
#include "distributed/launcher.h"
#include "platform/shared_library.h"

namespace weft::distributed {
namespace {

struct Nccl {
  const platform::SharedLibrary nccl{"libnccl.so.2", "cannot load NCCL", platform::SharedLibrary::Scope::Global};
  const platform::SharedLibrary driver{"libcuda.so.1", "cannot load NVIDIA's driver",
                                       platform::SharedLibrary::Scope::Global};

#define WEFT_GPU_FUNCTION(library, name) const decltype(&::name) name = (library).find<decltype(&::name)>(#name)
  WEFT_GPU_FUNCTION(nccl, ncclGetUniqueId);
  WEFT_GPU_FUNCTION(nccl, ncclCommInitRank);
  WEFT_GPU_FUNCTION(nccl, ncclAllReduce);
  WEFT_GPU_FUNCTION(nccl, ncclBroadcast);
  WEFT_GPU_FUNCTION(nccl, ncclGetErrorString);
  WEFT_GPU_FUNCTION(driver, cuDeviceGetCount);
  WEFT_GPU_FUNCTION(driver, cuStreamCreate);
  WEFT_GPU_FUNCTION(driver, cuStreamWaitEvent);
  WEFT_GPU_FUNCTION(driver, cuEventCreate);
  WEFT_GPU_FUNCTION(driver, cuEventRecord);
#undef WEFT_GPU_FUNCTION
};

/// Transfers run on a stream of their own, beside the back end's. The host never waits: events order the two streams.
class NcclTransport final : public Transport {
 public:
  explicit NcclTransport(Transport& host) {
    cuda::current_stream();  // NCCL takes the GPU whose context is current.
    ncclUniqueId id{};
    if (rank() == 0) check(api_.ncclGetUniqueId(&id));
    std::memcpy(&id, host.broadcast(Buffer::copy_of(&id, sizeof id), 0)->data(), sizeof id);
    check(api_.ncclCommInitRank(&ranks_, size(), id, rank()));
    check(api_.cuStreamCreate(&transfers_, CU_STREAM_NON_BLOCKING));
  }

  Transfer start_all_reduce(const BufferPtr& values, DType dtype, Reduction reduction) override {
    const ncclRedOp_t op = reduction == Reduction::Sum ? ncclSum : reduction == Reduction::Max ? ncclMax : ncclMin;
    return start(values, [&](const void* from, void* to) {
      return api_.ncclAllReduce(from, to, values->bytes() / sizeof(float),
                                dtype == DType::Float32 ? ncclFloat32 : ncclInt32, op, ranks_, transfers_);
    });
  }

  BufferPtr broadcast(const BufferPtr& values, int root) override {
    return start(values, [&](const void* from, void* to) {
      return api_.ncclBroadcast(from, to, values->bytes(), ncclUint8, root, ranks_, transfers_);
    })();
  }

 private:
  static CUstream compute_stream() { return static_cast<CUstream>(cuda::current_stream()); }

  void check(ncclResult_t status) const {
    if (status != ncclSuccess) fail("NCCL failed on rank {}: {}", rank(), api_.ncclGetErrorString(status));
  }
  static void check(CUresult status) {
    if (status != CUDA_SUCCESS) fail("CUDA failed on rank {} with error {}", rank(), static_cast<int>(status));
  }

  template <class Launch>
  Transfer start(const BufferPtr& values, Launch launch) {
    const BufferPtr result = cuda::allocate_on_device(values->bytes());
    const void* const from = cuda::device_address(values);
    await(transfers_, mark(compute_stream()));
    check(launch(from, cuda::device_address(result)));
    // `values` is held until the compute stream waits, since that stream may reuse its memory.
    return [this, values, result, done = mark(transfers_)] {
      await(compute_stream(), done);
      return result;
    };
  }

  CUevent mark(CUstream stream) {
    if (spare_events_.empty()) check(api_.cuEventCreate(&spare_events_.emplace_back(), CU_EVENT_DISABLE_TIMING));
    CUevent event = spare_events_.back();
    spare_events_.pop_back();
    check(api_.cuEventRecord(event, stream));
    return event;
  }

  /// A wait refers to the event's last record, so the event is free again at once.
  void await(CUstream stream, CUevent event) {
    check(api_.cuStreamWaitEvent(stream, event, 0));
    spare_events_.push_back(event);
  }

  const Nccl api_;
  ncclComm_t ranks_ = nullptr;
  CUstream transfers_ = nullptr;
  std::vector<CUevent> spare_events_;
};

// A program chooses its back end long before it trains, so each rank claims its GPU as the program starts.
[[maybe_unused]] const bool kClaimedDevice = size() > 1 && (cuda::prefer_device(launch().local_rank), true);

}  // namespace

bool nccl_is_usable() {
  try {
    cuda::current_stream();
    int devices = 0;
    return Nccl().cuDeviceGetCount(&devices) == CUDA_SUCCESS && devices >= launch().local_size;
  } catch (const Error&) {
    return false;
  }
}

Transport& open_nccl(Transport& host) { return *new NcclTransport(host); }

}  // namespace weft::distributed

#else

bool weft::distributed::nccl_is_usable() { return false; }

weft::distributed::Transport& weft::distributed::open_nccl(Transport&) { fail("weft was built without NCCL's header"); }

#endif
