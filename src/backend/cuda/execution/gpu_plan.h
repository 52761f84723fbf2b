#pragma once

#include "backend/cuda/codegen/launch_list.h"

namespace weft::cuda {

enum class Addresses : std::uint8_t {
  /// The plan has an arena of its own, and from its second run on is one CUDA graph. One launch copies the inputs in,
  /// and one the outputs out.
  Fixed,
  /// It borrows an arena for each run, and reads and writes its buffers where they lie.
  Borrowed,
};

std::unique_ptr<Plan> make_plan(LaunchList list, const PlanOptions& options, Addresses addresses);

}  // namespace weft::cuda
