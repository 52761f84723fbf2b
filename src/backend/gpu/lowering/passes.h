// The passes that every GPU's lowering runs, in their order.
#pragma once

#include "backend/gpu/lowering/task.h"

namespace weft::gpu {

/// Rewrites the graph into what the kernels take. Empty operands and complex numbers go, softmax, normalization and
/// ArgReduce are decomposed, and pointwise convolutions become products.
Graph simplify_graph(Graph graph, const PlanOptions& options);

/// A unit for each step of the schedule, or for each part of a concatenation if threads can write anywhere. It sets the
/// fields of `policy` that are the same for all GPUs.
Lowering make_tasks(Graph graph, const PlanOptions& options, const DeviceTraits& device,
                    plan::FusionPolicy policy = {});

/// Removes copies: a product reads through them, and the writer of a value writes its copies too.
void elide_copies(Lowering& lowering);

/// Merges reductions along rows, and the elementwise work on the same rows, into units of kind Rows.
void fuse_rows(Lowering& lowering);
/// Merges a Reduce with the elementwise task that computes its operand, if nothing else reads that operand.
void fuse_reduction_inputs(Lowering& lowering);
/// Makes one kernel of the parts of a concatenation, and one of the elementwise tasks whose results no other kernel
/// reads, such as an optimizer's updates.
void batch_elementwise(Lowering& lowering);

}  // namespace weft::gpu
