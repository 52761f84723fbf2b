// A graph as WGSL: a list of dispatches over numbered values. Making one needs no device.
#pragma once

#include <string>
#include <vector>

#include "backend/webgpu/device.h"
#include "core/backend.h"
#include "plan/schedule.h"

namespace weft::webgpu {

/// Every element takes a word on the device, even a bool.
inline constexpr std::size_t kWordBytes = 4;
/// The unit of a buffer's size, and the room that a small leaf has among the uniforms.
inline constexpr std::size_t kVectorBytes = 16;

struct Value {
  DType dtype;
  std::int64_t elements;
  bool is_leaf = false;
  BufferPtr constant = {};

  /// Scalars come by the dozen in an optimizer's step. They travel together, as uniforms, and take no binding.
  bool is_uniform() const { return is_leaf && elements > 0 && elements * kWordBytes <= kVectorBytes; }
};

struct Dispatch {
  int step;
  /// Empty for a Host step.
  std::string source = {};
  std::uint32_t groups_x = 0;
  std::uint32_t groups_y = 0;
  /// In the order of their bindings. The uniforms share one, which comes last.
  std::vector<ValueId> buffers = {};
  std::vector<ValueId> uniforms = {};
};

struct Program {
  plan::Schedule schedule;
  /// The graph's values, and then the kernels' tables and scratch.
  std::vector<Value> values = {};
  std::vector<Dispatch> dispatches = {};
};

/// Throws if a value is larger than a buffer can be.
Program make_program(Graph graph, const PlanOptions& options, const DeviceLimits& limits);

}  // namespace weft::webgpu
