#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>

#include "core/fingerprint.h"

namespace weft {

/// Finds values by fingerprint, for as long as something else keeps them alive. Any thread may use it.
template <class Value>
class WeakTable {
 public:
  std::shared_ptr<Value> find(const Fingerprint& key) {
    const std::shared_ptr<Entry> entry = entry_of(key, false);
    if (entry == nullptr) return nullptr;
    const std::lock_guard lock(entry->mutex);
    return entry->value.lock();
  }

  /// Of the threads that find none, one calls `make` and the others wait for it.
  template <class Make>
  std::shared_ptr<Value> find_or_make(const Fingerprint& key, const Make& make) {
    const std::shared_ptr<Entry> entry = entry_of(key, true);
    const std::lock_guard lock(entry->mutex);
    std::shared_ptr<Value> value = entry->value.lock();
    if (value == nullptr) entry->value = value = make();
    return value;
  }

 private:
  struct Entry {
    std::mutex mutex;
    std::weak_ptr<Value> value;
  };

  std::shared_ptr<Entry> entry_of(const Fingerprint& key, bool add) {
    const std::lock_guard lock(mutex_);
    if (const auto found = entries_.find(key); found != entries_.end()) return found->second;
    if (!add) return nullptr;
    if (entries_.size() >= next_purge_) purge();
    return entries_.emplace(key, std::make_shared<Entry>()).first->second;
  }

  void purge() {
    std::erase_if(entries_, [](const auto& known) {
      const std::unique_lock lock(known.second->mutex, std::try_to_lock);
      return lock && known.second.use_count() == 1 && known.second->value.expired();
    });
    next_purge_ = 2 * entries_.size() + 256;
  }

  std::mutex mutex_;
  std::unordered_map<Fingerprint, std::shared_ptr<Entry>, Fingerprint::Hash> entries_;
  std::size_t next_purge_ = 0;
};

}  // namespace weft
