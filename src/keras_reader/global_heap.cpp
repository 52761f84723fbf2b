#include "keras_reader/global_heap.h"

#include "keras_reader/require.h"

namespace weft::keras_reader {
namespace {

/// The header of a collection and that of each object in it have this length. Both end in a size of 8 bytes.
constexpr std::size_t kHeapHeaderBytes = 16;

std::uint64_t little_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (std::size_t i = bytes.size(); i-- > 0;) value = value << 8 | static_cast<unsigned char>(bytes[i]);
  return value;
}

void require_valid_heap(bool valid) { require(valid, "the HDF5 data is damaged: its strings cannot be read"); }

}  // namespace

GlobalHeap::Collection GlobalHeap::read_collection(std::uint64_t address) {
  require_valid_heap(address < file_.size() && file_.size() - address >= kHeapHeaderBytes &&
                     file_.substr(address).starts_with("GCOL"));
  std::string_view rest = file_.substr(address, little_endian(file_.substr(address + 8, 8)));
  collection_bytes_ += rest.size();
  require_valid_heap(rest.size() >= kHeapHeaderBytes && collection_bytes_ <= file_.size());
  rest.remove_prefix(kHeapHeaderBytes);
  Collection objects;
  while (rest.size() >= kHeapHeaderBytes) {
    const std::uint64_t index = little_endian(rest.substr(0, 2)), size = little_endian(rest.substr(8, 8));
    if (index == 0) break;  // The free space, which comes last.
    rest.remove_prefix(kHeapHeaderBytes);
    require_valid_heap(size <= rest.size());
    objects[index] = rest.substr(0, size);
    rest.remove_prefix(std::min<std::size_t>((size + 7) / 8 * 8, rest.size()));
  }
  return objects;
}

std::string_view GlobalHeap::text(const HeapReference& reference) {
  const std::string_view fields(reference.data(), reference.size());
  const std::uint64_t length = little_endian(fields.substr(0, 4)), address = little_endian(fields.substr(4, 8));
  if (length == 0) return {};
  if (!collections_.contains(address)) collections_.emplace(address, read_collection(address));
  const std::string_view object = collections_[address][little_endian(fields.substr(12))];
  text_bytes_ += length;
  // A caller may read an attribute more than once.
  require_valid_heap(object.size() == length && text_bytes_ / 4 <= file_.size());
  return object;
}

}  // namespace weft::keras_reader
