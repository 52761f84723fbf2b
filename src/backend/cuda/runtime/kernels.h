// Loading and launching generated kernels.
#pragma once

#include <span>

#include "backend/cuda/runtime/driver.h"

namespace weft::cuda {

/// The kernel of each program. Each is compiled and loaded once for the process.
std::vector<CUfunction> load_kernels(std::span<const std::string_view> sources);

/// Gathers copies within the device, and makes few launches of them. The caller holds the device's lock.
class CopyBatch {
 public:
  void add(CUdeviceptr to, CUdeviceptr from, std::size_t bytes);
  void flush();

 private:
  // As in copy.cuh.
  struct Copy {
    CUdeviceptr from, to;
    std::uint32_t pieces, first_block;
  };
  Copy list_[128] = {};
  std::size_t count_ = 0;
  std::uint32_t blocks_ = 0;
};

}  // namespace weft::cuda
