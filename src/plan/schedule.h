// Fusion: a graph as a list of kernel launches. Every back end works from this one description.
#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "core/graph.h"

namespace weft::plan {

/// Element [i, j, ...] of a region is element `offset + i * strides[0] + j * strides[1] + ...` of a stored value.
/// This is how broadcasts, slices and transposes cost nothing.
struct Load {
  ValueId value;
  DType dtype;
  std::int64_t offset;
  Ints strides;
};

/// Names a value inside a region.
struct Operand {
  enum Kind : std::uint8_t { Anchor, Load, Instruction } kind;
  int index;  ///< Into `Region::loads` or `Region::code`; 0 for the anchor.
  bool operator==(const Operand&) const = default;
};

/// Unary, Binary, Compare, Select or Cast. `node` has the attributes and the dtype; its shape and inputs mean nothing
/// here.
struct Instruction {
  ValueId node;
  std::vector<Operand> operands;
};

/// Writes a whole value, in row-major order.
struct Store {
  Operand source;
  ValueId value;
};

/// Elementwise work that is done at each position of `shape`.
struct Region {
  Shape shape;
  std::vector<Load> loads;
  std::vector<Instruction> code;
  std::vector<Store> stores;
};

/// One launch: a region alone, or any other primitive (the anchor) with a region as its epilogue.
/// The epilogue's shape is the anchor's. An anchor with nothing fused has no code, and one store: itself.
struct Step {
  ValueId anchor = kNoValue;
  Region region;
  /// The stored values that it reads: the anchor's operands in order, then one for each load.
  std::vector<ValueId> inputs;
  /// How an anchor that `reads_views` finds each operand in its input. The strides are for the operand's own shape.
  std::vector<Load> views;

  bool has_epilogue() const { return anchor != kNoValue && !region.code.empty(); }
};

struct Schedule {
  Graph graph;
  /// In an order in which they can run.
  std::vector<Step> steps;
  /// For each value, the one that holds its bytes: itself, unless it is a Reshape. `Step::inputs` and loads are
  /// already given in these terms; `Graph::outputs` and `GraphNode::inputs`, which has the operands' shapes, are not.
  std::vector<ValueId> storage;
};

struct FusionPolicy {
  /// False gives each node a step of its own.
  bool fuse = true;
  /// Whether an anchor can take an epilogue. One that does has a single store, and the anchor's own result has no
  /// other reader.
  std::function<bool(const Graph&, ValueId anchor)> takes_epilogue = {};
  /// Whether a load may step through its last axis by more than one element. If not, a Transpose or Slice that needs
  /// this is an anchor, as is any view or elementwise op on a dtype that is not native. Any other Transpose, Slice or
  /// Broadcast that has to be stored is a region with no code.
  bool strided_inner_loads = false;
  int max_instructions = 48;
  int max_loads = 16;
  int max_stores = 8;
};

Schedule make_schedule(Graph graph, const FusionPolicy& policy);

/// Such as "Conv+Add+Clamp".
std::string step_name(const Graph& graph, const Step& step);
/// Such as "[1,8,8,3] [3,3,3,16] -> [1,8,8,16]".
std::string step_shapes(const Graph& graph, const Step& step);
double step_flops(const Graph& graph, const Step& step);

}  // namespace weft::plan
