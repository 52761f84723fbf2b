// Folded and packed weights, which every plan and thread shares. An entry is named by the weights that it comes from
// and by how it is made. It lasts as long as a plan uses it, and plans go when their weights do.
#pragma once

#include "core/buffer.h"

namespace weft {

/// Null if nothing has been made by this recipe, or if it has gone.
BufferPtr find_prepared(const Fingerprint& recipe);

/// The buffer of this recipe. Of the threads that find none, one calls `make` and the others wait for it.
BufferPtr prepare(const Fingerprint& recipe, const std::function<BufferPtr()>& make);

/// A form in which a back end wants weights.
struct WeightLayout {
  /// Tells it from all other forms of the same weights.
  Fingerprint key;
  std::size_t bytes;
  std::function<void(const void* plain, void* packed)> pack;
  /// If set, the plain weights are freed, and made again from the packed ones when something reads them.
  std::function<void(const void* packed, void* plain)> unpack = {};
};

bool is_packed(const Buffer& weights, const Fingerprint& layout_key);
BufferPtr pack_weights(const Buffer& weights, const WeightLayout& layout);

/// How many times weights have been packed in this process.
std::int64_t packings_so_far();

}  // namespace weft
