#include "backend/cuda/runtime/memory.h"

#include <bit>
#include <cstring>
#include <unordered_map>

#include "backend/cuda/runtime/launch_queue.h"
#include "core/check.h"

namespace weft::cuda {
namespace {

// A block up to this size is not reused while launches are held back. So an upload into it need not wait for them.
constexpr std::size_t kLargestDeferredBlock = std::size_t{64} << 10;

class DeviceBlockCache {
 public:
  static DeviceBlockCache& get() {
    static auto* cache = new DeviceBlockCache;
    return *cache;
  }

  // Eight sizes for each power of two, and more once that would waste much.
  static std::size_t size_class(std::size_t bytes) {
    const std::size_t step = std::clamp(std::bit_floor(bytes) / 8, kDeviceAlignment, std::size_t{16} << 20);
    return std::max((bytes + step - 1) / step * step, kDeviceAlignment);
  }

  CUdeviceptr take(std::size_t bytes) {
    const std::lock_guard lock(mutex_);
    if (!has_held_launches()) free_deferred();
    // The lowest first, so that a call which is repeated gets the same addresses.
    if (std::vector<CUdeviceptr>& known = free_[bytes]; !known.empty()) {
      std::pop_heap(known.begin(), known.end(), std::greater());
      const CUdeviceptr address = known.back();
      known.pop_back();
      cached_bytes_ -= bytes;
      return address;
    }
    const Device& device = Device::get();
    release_if_large();
    CUdeviceptr address = 0;
    CUresult result = driver().cuMemAlloc(&address, bytes);
    if (result == CUDA_ERROR_OUT_OF_MEMORY) {
      release_all();
      result = driver().cuMemAlloc(&address, bytes);
    }
    if (result == CUDA_ERROR_OUT_OF_MEMORY) {
      fail("cuda: out of memory: {} MiB more are needed, and {} has {} MiB in all", (bytes >> 20) + 1, device.name,
           device.memory_bytes >> 20);
    }
    require_success(result, "allocate memory");
    return address;
  }

  void give_back(CUdeviceptr address, std::size_t bytes) {
    const std::lock_guard lock(mutex_);
    if (bytes <= kLargestDeferredBlock && has_held_launches()) {
      deferred_.emplace_back(address, bytes);
    } else {
      add_free(address, bytes);
    }
    cached_bytes_ += bytes;
  }

  void trim() {
    const std::lock_guard lock(mutex_);
    release_if_large();
  }

 private:
  void add_free(CUdeviceptr address, std::size_t bytes) {
    std::vector<CUdeviceptr>& known = free_[bytes];
    known.push_back(address);
    std::push_heap(known.begin(), known.end(), std::greater());
  }

  void free_deferred() {
    for (const auto& [address, bytes] : deferred_) add_free(address, bytes);
    deferred_.clear();
  }

  void release_if_large() {
    if (cached_bytes_ > Device::get().memory_bytes / 4) release_all();
  }

  void release_all() {
    require_success(driver().cuStreamSynchronize(flushed_stream()), "finish the queued work");
    free_deferred();
    for (const auto& [bytes, addresses] : free_) {
      for (const CUdeviceptr address : addresses) driver().cuMemFree(address);
    }
    free_.clear();
    cached_bytes_ = 0;
  }

  std::mutex mutex_;
  std::unordered_map<std::size_t, std::vector<CUdeviceptr>> free_;
  std::vector<std::pair<CUdeviceptr, std::size_t>> deferred_;
  std::size_t cached_bytes_ = 0;
};

// Pinned memory, handed out in a circle. A page is reused once the transfers that it served are done.
class PinnedRing {
 public:
  static constexpr std::size_t kPageBytes = std::size_t{2} << 20;

  static PinnedRing& get() {
    static auto* ring = new PinnedRing;
    return *ring;
  }

  /// For one transfer of at most a page, which is queued before the next call.
  std::byte* take(std::size_t bytes) {
    if (used_ + bytes > kPageBytes) {
      require_success(driver().cuEventRecord(done_[page_], Device::get().stream), "mark a transfer");
      page_ = (page_ + 1) % kPages;
      used_ = 0;
      require_success(driver().cuEventSynchronize(done_[page_]), "finish a transfer");
    }
    std::byte* place = memory_ + page_ * kPageBytes + used_;
    used_ += (bytes + kDeviceAlignment - 1) / kDeviceAlignment * kDeviceAlignment;
    return place;
  }

 private:
  static constexpr std::size_t kPages = 8;

  PinnedRing() {
    require_success(driver().cuMemAllocHost(reinterpret_cast<void**>(&memory_), kPages * kPageBytes),
                    "pin host memory");
    for (CUevent& event : done_) event = Device::make_event(CU_EVENT_DISABLE_TIMING);
  }

  std::byte* memory_ = nullptr;
  CUevent done_[kPages] = {};
  std::size_t page_ = 0;
  std::size_t used_ = 0;
};

void upload_at_once(CUdeviceptr to, const void* from, std::size_t bytes) {
  for (std::size_t done = 0; done < bytes; done += PinnedRing::kPageBytes) {
    const std::size_t part = std::min(bytes - done, PinnedRing::kPageBytes);
    std::byte* pinned = PinnedRing::get().take(part);
    std::memcpy(pinned, static_cast<const std::byte*>(from) + done, part);
    require_success(driver().cuMemcpyHtoDAsync(to + done, pinned, part, Device::get().stream), "copy to the GPU");
  }
}

}  // namespace

DeviceBlock::DeviceBlock(std::size_t bytes)
    : bytes_(DeviceBlockCache::size_class(bytes)), address_(DeviceBlockCache::get().take(bytes_)) {}

DeviceBlock::~DeviceBlock() { DeviceBlockCache::get().give_back(address_, bytes_); }

void ResidentMemory::download(void* host, std::size_t bytes) const {
  const auto lock = Device::get().lock();
  cuda::download(host, address(), bytes);
}

void trim_cached_memory() { DeviceBlockCache::get().trim(); }

void upload(CUdeviceptr to, const void* from, std::size_t bytes) {
  flushed_stream();
  upload_at_once(to, from, bytes);
}

void download(void* to, CUdeviceptr from, std::size_t bytes) {
  for (std::size_t done = 0; done < bytes; done += PinnedRing::kPageBytes) {
    const std::size_t part = std::min(bytes - done, PinnedRing::kPageBytes);
    std::byte* pinned = PinnedRing::get().take(part);
    require_success(driver().cuMemcpyDtoHAsync(pinned, from + done, part, flushed_stream()), "copy from the GPU");
    require_success(driver().cuStreamSynchronize(Device::get().stream), "finish the queued work");
    std::memcpy(static_cast<std::byte*>(to) + done, pinned, part);
  }
}

CUdeviceptr address_if_resident(const Buffer& buffer) {
  const auto* block = dynamic_cast<const ResidentMemory*>(buffer.device().get());
  return block != nullptr ? block->address() : 0;
}

CUdeviceptr resident_address(const Buffer& buffer) {
  if (const CUdeviceptr known = address_if_resident(buffer); known != 0) return known;
  const auto block = std::make_shared<DeviceBlock>(buffer.bytes());
  const HostBytes host = buffer.read_once();
  (buffer.bytes() <= kLargestDeferredBlock ? upload_at_once : upload)(block->address(), host.data, buffer.bytes());
  buffer.set_device(block);
  return block->address();
}

}  // namespace weft::cuda
