// The passes that every GPU's lowering runs, in their order.
#pragma once

#include "backend/gpu/lowering/task.h"

namespace weft::gpu {

/// Leaves only what the kernels take: no empty operands, no complex numbers, row primitives and ArgReduce in pieces,
/// and pointwise convolutions as products.
Graph simplify_graph(Graph graph, const PlanOptions& options);

/// A unit for each step of the schedule, or for each part of a concatenation if threads can write anywhere. This
/// completes `policy`.
Lowering make_tasks(Graph graph, const PlanOptions& options, const DeviceTraits& device,
                    plan::FusionPolicy policy = {});

/// Removes copies: a product reads through them, and the writer of a value writes its copies too.
void elide_copies(Lowering& lowering);

void fuse_rows(Lowering& lowering);
void fuse_reduction_inputs(Lowering& lowering);
/// Makes one kernel of the parts of a concatenation, and one of the elementwise tasks that nothing reads: an optimizer.
void batch_elementwise(Lowering& lowering);

}  // namespace weft::gpu
