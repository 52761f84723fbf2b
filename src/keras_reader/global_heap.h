// Where an HDF5 file keeps strings of variable length. The library trusts the sizes and indices there, and crashes or
// hangs on damaged ones, so weft looks these strings up itself.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string_view>

namespace weft::keras_reader {

/// Little-endian: the length of a string (4 bytes), the address of a collection (8), and an index in that (4).
using HeapReference = std::array<char, 16>;

class GlobalHeap {
 public:
  explicit GlobalHeap(std::string_view file) : file_(file) {}

  std::string_view text(const HeapReference& reference);

 private:
  using Collection = std::map<std::uint64_t, std::string_view>;
  Collection read_collection(std::uint64_t address);

  std::string_view file_;
  std::map<std::uint64_t, Collection> collections_;
  /// Neither collections nor strings overlap in a valid file, so each total is bounded by its size.
  std::uint64_t collection_bytes_ = 0;
  std::uint64_t text_bytes_ = 0;
};

}  // namespace weft::keras_reader
