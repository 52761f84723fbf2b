// TensorFlow's checkpoint format: `PREFIX.index` lists the tensors in the files `PREFIX.data-*`.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "graph_model/format/tensor_slice.h"
#include "io/file.h"

namespace weft::tf {

class TensorBundle {
 public:
  explicit TensorBundle(std::string prefix);

  /// Throws if the tensor is missing, or its bytes do not match their checksum.
  /// `slice` is empty for all of it, or a part as RestoreV2 writes it: "9 4 3,2:-" is rows 3 and 4 of a [9,4].
  Tensor read(const std::string& key, std::string_view slice = {});

 private:
  struct Entry {
    DataType type = DataType::Invalid;
    Shape shape;
    std::int64_t shard = 0;
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    std::uint32_t checksum = 0;
    /// If there are any, they have the values, each under a key of its own.
    std::vector<Region> slices;
  };

  const Entry& entry_for(const std::string& key, std::string_view name) const;
  Tensor read_entry(const Entry& entry, std::string_view name);
  Tensor read_region(const std::string& key, const Entry& entry, const Region& wanted);
  void add_entry(const std::string& key, std::string_view proto);

  std::string prefix_;
  std::int64_t shard_count_ = 1;
  std::map<std::string, Entry> entries_;
  std::map<std::int64_t, io::InputFile> shards_;
};

}  // namespace weft::tf
