// A graph as WGSL: a list of dispatches over numbered values. Making one needs no device.
#pragma once

#include <string>
#include <vector>

#include "backend/webgpu/device.h"
#include "core/backend.h"
#include "core/rounding.h"

namespace weft::webgpu {

struct Value {
  DType dtype;
  std::int64_t elements;
  bool is_leaf = false;
  BufferPtr constant = {};

  /// An optimizer's step reads dozens of scalars. So leaves of up to four elements share one uniform buffer, and take
  /// no storage binding.
  bool is_uniform() const { return is_leaf && elements > 0 && elements * kWordBytes <= kVectorBytes; }
};

/// Quantized codes stay packed, and count as the words that they fill.
inline Value value_of(const GraphNode& node) {
  const std::int64_t elements = is_extended(node.dtype())
                                    ? ceil_div(static_cast<std::int64_t>(node.type.bytes()), kWordBytes)
                                    : node.type.elements();
  return {node.dtype(), elements, node.is_leaf(), node.constant};
}

struct Dispatch {
  KernelInfo info;
  std::string source = {};
  std::uint32_t groups_x = 0;
  std::uint32_t groups_y = 0;
  /// In the order of their bindings. The uniforms share one binding, which comes last.
  std::vector<ValueId> buffers = {};
  std::vector<ValueId> uniforms = {};
};

struct DispatchList {
  /// The lowered graph, with further nodes for the kernels' tables and scratch.
  Graph graph;
  /// As in `plan::Schedule`.
  std::vector<ValueId> storage;
  /// One for each node.
  std::vector<Value> values = {};
  std::vector<Dispatch> dispatches = {};
};

/// Throws if a value is larger than a buffer can be.
DispatchList make_dispatch_list(Graph graph, const PlanOptions& options, const DeviceLimits& limits);

}  // namespace weft::webgpu
