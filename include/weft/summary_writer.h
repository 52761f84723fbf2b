#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "weft/tensor.h"

namespace weft::io {

/// Writes a new TensorBoard event file in a folder. Copies share the file, and any thread may write.
class SummaryWriter {
 public:
  explicit SummaryWriter(std::string_view folder, std::string_view filename_suffix = ".v2");

  void scalar(std::string_view tag, float value, std::int64_t step, std::string_view description = {}) const;
  /// Counts the finite values in `buckets` equal ranges.
  void histogram(std::string_view tag, const Tensor& values, std::int64_t step, int buckets = 30,
                 std::string_view description = {}) const;
  /// Also happens when the last copy is destroyed.
  void flush() const;
  const std::string& path() const;

 private:
  class File;
  std::shared_ptr<File> file_;
};

}  // namespace weft::io
