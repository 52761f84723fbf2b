// From the traces of a function to TF.js's nodes.
#pragma once

#include "converter/builder.h"
#include "core/graph.h"

namespace weft::converter {

/// One graph for each trace.
using Traces = std::vector<const Graph*>;

/// One node in all traces.
struct TracedNode {
  const Traces& traces;
  ValueId id;

  const GraphNode& in(std::size_t trace) const { return (*traces[trace])[id]; }
  const GraphNode* operator->() const { return &in(0); }
  /// What `get` gives of the node in each trace.
  template <class Get>
  Size size(const Get& get) const {
    Ints values;
    for (std::size_t trace = 0; trace < traces.size(); ++trace) values.push_back(get(in(trace)));
    return Size::of_each(values);
  }
  /// A complex number counts as two floats along a last axis.
  Sizes shape() const;
};

/// The function of a Host kernel that never runs. It marks a place in the trace where `emit` adds TF.js's nodes.
struct TfjsOnlyOp {
  using Emit = std::function<Value(Builder& graph, const Value& input, const Sizes& shape)>;

  Emit emit;
  /// The largest value that it gives.
  std::int64_t highest;

  void operator()(std::span<const ArrayView>, const TensorType&, void*) const {
    throw TraceError("a value was read that only TF.js computes");
  }
};

/// Null for any other operation.
inline const TfjsOnlyOp* tfjs_only_op(const Operation& op) {
  return op.is(Prim::Host) ? op.as<HostAttrs>().kernel->run.target<TfjsOnlyOp>() : nullptr;
}

/// Gives the values of the `wanted` nodes. Throws `SizeError` unless the traces differ only in sizes.
Values lower(Builder& graph, const Traces& traces, const Values& inputs, const std::vector<ValueId>& wanted);

/// A Constant that is not the same in all traces, such as a shape or the reciprocal of a count.
Value lower_varying_constant(Builder& graph, const TracedNode& node);

/// Gives a value for each of the `results`.
Values lower_loop(Builder& graph, const TracedNode& loop, const Values& operands,
                  const std::vector<LoopResultAttrs>& results);

/// Throws if TF.js's 32 bits would not do for the arithmetic that is done on 64-bit inputs.
void require_narrow_arithmetic(const Graph& trace);

}  // namespace weft::converter
