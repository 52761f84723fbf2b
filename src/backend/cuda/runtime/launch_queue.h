// Launches whose addresses and sizes change from run to run. They are held back until their plan, or all the plans of
// a call, have run. A sequence of kernels that has come before is then one CUDA graph, in which only the arguments
// that differ are set. Callers hold the device's lock.
#pragma once

#include <functional>

#include "backend/cuda/runtime/kernels.h"

namespace weft::cuda {

struct KernelLaunch {
  KernelPtr kernel;
  unsigned blocks, threads, shared_bytes;
  /// A size of 32 bits is the lower half of its word.
  std::vector<CUdeviceptr> arguments;

  CUresult submit(CUstream stream);
  bool operator==(const KernelLaunch&) const = default;
};

void hold_back(KernelLaunch launch);
/// This needs no lock.
bool has_held_launches();
/// Submits the held-back launches, and gives the device's stream. All other work must get the stream this way, to stay
/// in order.
CUstream flushed_stream();

/// Calls `work`, and then submits its launches. This needs no lock.
void submit_together(const std::function<void()>& work);
/// Whether this thread is inside `submit_together`.
bool submits_later();

}  // namespace weft::cuda
