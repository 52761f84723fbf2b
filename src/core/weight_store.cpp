#include "core/weight_store.h"

#include <algorithm>

#include "core/packed_memory.h"
#include "core/weak_table.h"

namespace weft {
namespace {

WeakTable<Buffer>& weight_store() {
  static auto& store = *new WeakTable<Buffer>;
  return store;
}

std::atomic<std::int64_t> packings = 0;

Fingerprint packing_recipe(const Buffer& weights, const Fingerprint& layout_key) {
  return Fingerprint::start().add(kPackedTag).add(weights.fingerprint()).add(layout_key);
}

/// Keeps a few plain weights, so that rewrites can look at them without unpacking all.
class UnpackingSource final : public BufferSource {
 public:
  UnpackingSource(BufferPtr packed, const WeightLayout& layout, const void* plain, std::size_t bytes)
      : packed_(std::move(packed)),
        unpack_(layout.unpack),
        bytes_(bytes),
        sample_(Buffer::copy_of(plain, std::min(bytes, Buffer::kSlack))) {}

  BufferPtr make() const override {
    BufferPtr plain = Buffer::allocate(bytes_);
    unpack_(packed_->data(), plain->data());
    return plain;
  }
  BufferPtr sample() const override { return sample_; }

 private:
  BufferPtr packed_;
  std::function<void(const void*, void*)> unpack_;
  std::size_t bytes_;
  BufferPtr sample_;
};

struct Packed {
  BufferPtr buffer;
  Charge copy = {};
};

}  // namespace

BufferPtr find_prepared(const Fingerprint& recipe) { return weight_store().find(recipe); }

BufferPtr prepare(const Fingerprint& recipe, const std::function<BufferPtr()>& make) {
  return weight_store().find_or_make(recipe, make);
}

bool is_packed(const Buffer& weights, const Fingerprint& layout_key) {
  return find_prepared(packing_recipe(weights, layout_key)) != nullptr;
}

BufferPtr pack_weights(const Buffer& weights, const WeightLayout& layout) {
  return prepare(packing_recipe(weights, layout.key), [&] {
    const auto packed = std::make_shared<Packed>(Packed{allocate_packed(layout.bytes)});
    const HostBytes plain = weights.read_once();
    layout.pack(plain.data, packed->buffer->data());
    ++packings;
    BufferPtr shared(packed, packed->buffer.get());
    const bool alone = layout.unpack &&
                       weights.release(std::make_shared<UnpackingSource>(shared, layout, plain.data, weights.bytes()));
    if (!alone) packed->copy = {Account::Copies, layout.bytes};
    return shared;
  });
}

std::int64_t packings_so_far() { return packings.load(); }

}  // namespace weft
