#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace weft {

/// A back end's own copy of a buffer.
class DeviceMemory {
 public:
  virtual ~DeviceMemory() = default;
  /// Waits for the work that writes this memory, then copies it out.
  virtual void download(void* host, std::size_t bytes) const = 0;
};

class Buffer;
using BufferPtr = std::shared_ptr<Buffer>;

/// The stored elements of a tensor, on the host, on a device or on both. Its maker fills it, and then it is immutable.
class Buffer {
  struct Private {};

 public:
  /// Host memory is readable this far past its end, so kernels may load, but not store, whole vectors at a tail.
  static constexpr std::size_t kSlack = 64;

  /// Not initialised. Aligned to 64 bytes unless it is no larger than that.
  static BufferPtr allocate(std::size_t bytes);
  static BufferPtr copy_of(const void* data, std::size_t bytes);
  static BufferPtr of_strings(std::vector<std::string> strings);
  /// Memory that `owner` keeps alive, such as a mapped file. It must be aligned to its elements and have the slack.
  static BufferPtr borrow(const void* data, std::size_t bytes, std::shared_ptr<const void> owner);
  static BufferPtr on_device(std::shared_ptr<DeviceMemory> memory, std::size_t bytes);

  Buffer(Private, std::size_t bytes);
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  std::size_t bytes() const { return bytes_; }
  /// Never reused, unlike an address, so it can key a cache.
  std::uint64_t id() const { return id_; }

  bool on_host() const { return host_.load(std::memory_order_acquire) != nullptr; }
  /// The host copy, downloaded on first use.
  template <class T = void>
  T* data() const {
    void* host = host_.load(std::memory_order_acquire);
    return static_cast<T*>(host != nullptr ? host : download());
  }

  std::shared_ptr<DeviceMemory> device() const;
  /// Remembers an upload, so that it happens once.
  void set_device(std::shared_ptr<DeviceMemory> memory) const;

  /// Marks a loaded model's weight. Plans fold and pack it, instead of taking it as an input.
  void mark_constant() { constant_.store(true, std::memory_order_relaxed); }
  bool is_constant() const { return constant_.load(std::memory_order_relaxed); }

  struct Totals {
    std::int64_t buffers, bytes, peak_bytes;
  };
  static Totals totals();

 private:
  void* download() const;

  const std::size_t bytes_;
  const std::uint64_t id_;
  mutable std::atomic<void*> host_ = nullptr;
  bool owns_block_ = false;
  std::atomic<bool> constant_ = false;
  mutable std::shared_ptr<const void> owner_;
  mutable std::shared_ptr<DeviceMemory> device_;
  alignas(16) std::byte small_[2 * kSlack];  // Spares scalars and shape vectors a second allocation.
};

}  // namespace weft
