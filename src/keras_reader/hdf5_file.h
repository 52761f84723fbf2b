#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "keras_reader/global_heap.h"
#include "weft/shape.h"

namespace weft::keras_reader {

struct Hdf5Array {
  Shape shape;
  std::vector<float> values;
  /// Holds the values instead, if the file has doubles.
  std::vector<double> doubles;
};

struct Hdf5Place {
  Shape shape;
  std::uint64_t start = 0;
};

/// An HDF5 file in memory. It never follows a link to another file.
class Hdf5File {
 public:
  /// The bytes must outlive this.
  explicit Hdf5File(std::string_view bytes);
  Hdf5File(const Hdf5File&) = delete;
  Hdf5File& operator=(const Hdf5File&) = delete;
  ~Hdf5File();

  /// The paths of all datasets.
  const std::vector<std::string>& datasets() const { return datasets_; }
  bool has_group(const std::string& path) const;
  /// An attribute that is a string, or a list of them. Empty if the group lacks it.
  std::vector<std::string> strings(const std::string& group, const std::string& attribute);
  /// A dataset of numbers.
  Hdf5Array read(const std::string& path);
  /// Where in the file a dataset lies, if it is a large and plain run of float32 values.
  std::optional<Hdf5Place> find(const std::string& path);

 private:
  std::int64_t file_ = -1;
  std::size_t file_bytes_;
  GlobalHeap heap_;
  /// Of the datasets that have been read, as they are stored.
  std::size_t bytes_read_ = 0;
  std::vector<std::string> datasets_;
};

}  // namespace weft::keras_reader
