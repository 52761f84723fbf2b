#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "layers/keras_file/child_process.h"
#include "weft/tensor.h"

namespace weft::layer_impl {

/// An `Hdf5File` in a process of its own. The library crashes on some damaged files, and takes all memory on others.
class Hdf5Process {
 public:
  explicit Hdf5Process(std::string_view bytes);

  static bool has_signature(std::string_view bytes) { return bytes.starts_with("\x89HDF\r\n\x1a\n"); }

  std::vector<std::string> datasets();
  bool has_group(const std::string& path);
  std::vector<std::string> strings(const std::string& group, const std::string& attribute);
  Tensor read(const std::string& path);

 private:
  ChildProcess child_;
};

}  // namespace weft::layer_impl
