// Loading and launching generated kernels.
#pragma once

#include <span>

#include "backend/cuda/codegen/launch_list.h"
#include "backend/cuda/runtime/driver.h"

namespace weft::cuda {

struct LoadedKernel {
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  /// For each of a launch's sizes, whether it is an argument, and otherwise its value.
  std::vector<bool> is_argument;
  std::vector<std::int64_t> sizes;
  /// The most shared memory that it has been allowed.
  std::int64_t shared_bytes = 32 << 10;
  std::uint64_t last_use = 0;
};
using KernelPtr = std::shared_ptr<LoadedKernel>;

/// A kernel for each launch. With `takes_arguments`, a loaded kernel that takes some sizes as arguments is reused if
/// its constant sizes match. Without it, every size must be a constant. Of the kernels that nothing holds, those used
/// longest ago are unloaded.
std::vector<KernelPtr> load_kernels(std::span<const Launch* const> launches, bool takes_arguments);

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
