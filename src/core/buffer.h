#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/budget.h"
#include "core/fingerprint.h"

namespace weft {

class Block;
class Buffer;
using BufferPtr = std::shared_ptr<Buffer>;

/// A back end's own copy of a buffer.
class DeviceMemory {
 public:
  virtual ~DeviceMemory() = default;
  /// Waits for the work that writes this memory, then copies it out.
  virtual void download(void* host, std::size_t bytes) const = 0;
};

/// How to get a buffer's bytes while they are not in memory: by decoding a file, folding weights, or unpacking them.
class BufferSource {
 public:
  virtual ~BufferSource() = default;
  /// Always gives the same bytes. Several threads may call it at once.
  virtual BufferPtr make() const = 0;
  /// Some of the first bytes, if they can be had for much less than all. Otherwise null.
  virtual BufferPtr sample() const { return nullptr; }
};

/// Is told when no tensor holds a buffer any more.
class BufferWatcher {
 public:
  virtual ~BufferWatcher() = default;
  virtual void on_abandoned(const Buffer& buffer) noexcept = 0;
};

/// A buffer's bytes on the host, valid while this and the buffer live.
struct HostBytes {
  const void* data = nullptr;
  std::shared_ptr<const void> owner = {};

  template <class T>
  const T* as() const {
    return static_cast<const T*>(data);
  }
};

/// The stored elements of a tensor: on the host, on a device, or to be made by a source. Whoever allocates it fills it,
/// and then its value never changes.
class Buffer {
  struct Private {};

 public:
  /// Host memory is readable this far past its end, so kernels may load, but not store, whole vectors at a tail.
  static constexpr std::size_t kSlack = 64;
  /// From this size on, memory comes from the pool, and can be released or donated.
  static constexpr std::size_t kLargeBytes = std::size_t{32} << 10;
  /// Up to this size, equal bytes count as the same buffer: ops make such scalars and vectors anew on every call.
  static constexpr std::size_t kTinyBytes = 1024;

  /// Not initialised. Aligned to 64 bytes unless it is no larger than that.
  static BufferPtr allocate(std::size_t bytes);
  static BufferPtr copy_of(const void* data, std::size_t bytes);
  static BufferPtr of_strings(std::vector<std::string> strings);
  /// Memory that `owner` keeps alive, such as a mapped file. It must be aligned to its elements and have the slack.
  static BufferPtr borrow(const void* data, std::size_t bytes, std::shared_ptr<const void> owner);
  static BufferPtr part_of(const BufferPtr& whole, std::size_t offset, std::size_t bytes);
  static BufferPtr on_device(std::shared_ptr<DeviceMemory> memory, std::size_t bytes);
  static BufferPtr deferred(std::shared_ptr<const BufferSource> source, std::size_t bytes);

  Buffer(Private, std::size_t bytes);
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  static std::int64_t live_count();

  std::size_t bytes() const { return bytes_; }
  /// Never reused, unlike an address, so it can key a cache.
  std::uint64_t id() const { return id_; }
  /// Equal for buffers that are known to be equal: tiny ones with the same bytes, and those made by the same recipe.
  Fingerprint fingerprint() const;
  /// Names the value by how it was computed. Call it before the buffer is shared.
  void set_recipe(const Fingerprint& recipe) { recipe_ = recipe; }

  // Reading.

  bool on_host() const { return on_host_.load(std::memory_order_acquire); }
  /// The host copy, which is fetched or made if need be, and then stays for as long as the buffer does.
  template <class T = void>
  T* data() const {
    void* host = pinned_.load(std::memory_order_acquire);
    return static_cast<T*>(host != nullptr ? host : pin());
  }
  /// For one use, such as packing or saving. What a source makes for it is not kept.
  HostBytes read_once() const { return lease(false); }
  /// As `read_once`, but gives a buffer.
  BufferPtr transient_copy() const;
  /// For a run of a plan. What a source makes is kept if runs go on asking for it.
  HostBytes read() const { return lease(true); }

  /// Null while the bytes are on the host for good.
  std::shared_ptr<const BufferSource> source() const;
  /// Frees the host copy of a large buffer, which `source` can make again. Does nothing, and returns false, if a
  /// pointer from `data` may be in use or runs have needed the plain bytes.
  bool release(std::shared_ptr<const BufferSource> source) const;

  std::shared_ptr<DeviceMemory> device() const;
  /// Remembers an upload, so that it happens once.
  void set_device(std::shared_ptr<DeviceMemory> memory) const;

  // Weights.

  /// Marks a loaded model's weight. Plans fold and pack it, instead of taking it as an input.
  void mark_constant() { constant_.store(true, std::memory_order_relaxed); }
  bool is_constant() const { return constant_.load(std::memory_order_relaxed); }
  /// Counts a run that used this as a weight, and returns how many did before.
  std::uint32_t count_weight_use() const { return weight_uses_.fetch_add(1, std::memory_order_relaxed); }
  enum class Answer : std::uint8_t { Unknown, No, Yes };
  /// Where `is_coarse` keeps its answer.
  std::atomic<Answer>& known_coarse() const { return coarse_; }
  /// Does not work for a tiny buffer, whose holders are not counted.
  void watch(std::weak_ptr<BufferWatcher> watcher) const;

  /// Marks the buffer as filled, which giving it to a node also does. From then on, `data` keeps the bytes on the host.
  void publish() const { published_.store(true, std::memory_order_relaxed); }
  /// Counts the nodes that hold this buffer: those that a program can still reach, and those that only pending work
  /// holds. A buffer with only the second kind counts as pending memory.
  void change_holders(int outside, int pending) const noexcept;

  // Donation.

  /// Says whether the run that this is an input of may overwrite it. The caller knows that nothing else will read it.
  void set_donated(bool donated) { donated_ = donated; }
  bool is_donated() const { return donated_; }
  /// A new buffer over the same memory, for a result. Null unless this is donated, and the memory is its own.
  BufferPtr reuse_if_donated() const;

 private:
  void* pin() const;
  HostBytes lease(bool for_run) const;
  HostBytes fetch() const;
  void set_host(const void* data, std::shared_ptr<const void> owner);

  const std::size_t bytes_;
  const std::uint64_t id_;
  std::optional<Fingerprint> recipe_;
  /// The host copy, once it can no longer be released. It is then read without a lock.
  mutable std::atomic<void*> pinned_ = nullptr;
  mutable std::atomic<bool> on_host_ = false;
  std::atomic<bool> constant_ = false;
  bool donated_ = false;
  mutable std::atomic<Answer> coarse_ = Answer::Unknown;
  mutable std::atomic<std::uint32_t> weight_uses_ = 0;
  /// The two counts of `change_holders`: `outside` in the lower half, and `pending` in the upper.
  mutable std::atomic<std::uint64_t> holders_ = 0;
  /// Set by `publish`. Until then, `data` is only for filling the buffer, and does not keep the bytes on the host.
  mutable std::atomic<bool> published_ = false;
  mutable std::atomic<bool> watched_ = false;

  // One lock guards these in all buffers.
  mutable HostBytes host_;
  /// The owner of `host_`, if that is a block of the pool.
  mutable Block* block_ = nullptr;
  /// For memory that no block accounts for.
  mutable Charge charge_;
  mutable std::shared_ptr<const BufferSource> source_;
  mutable int runs_without_host_ = 0;
  mutable std::shared_ptr<DeviceMemory> device_;
  mutable std::vector<std::weak_ptr<BufferWatcher>> watchers_;

  /// For a buffer that is neither large nor fits in `inline_`.
  std::unique_ptr<std::byte[]> heap_;
  alignas(16) std::byte inline_[2 * kSlack];  // Spares scalars and shape vectors a second allocation.
};

}  // namespace weft
