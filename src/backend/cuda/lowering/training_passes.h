// The passes that training at real size needs, in the order in which `lower` runs them.
#pragma once

#include "backend/cuda/lowering/lower.h"

namespace weft::cuda {

/// A unit of kind Rows passes over a longer row several times.
inline constexpr std::int64_t kLongestRowInRegisters = 8192;

/// An attention's operands are the query, the key and the value, and then its masks.
inline constexpr int kFirstMask = 3;

/// The precision that is asked for, or float32 on a card without tensor cores for tf32 and bf16.
inline Precision usable_precision(const PlanOptions& options, const Target& target) {
  constexpr int kFirstWithTf32 = 80;
  return target.architecture >= kFirstWithTf32 ? options.precision : Precision::Float32;
}

/// Finds the attentions that the kernels take. An AttentionGrad gets its Attention as a further, last operand.
void find_attention(Graph& graph, const PlanOptions& options, const Target& target);

/// Rewrites for batch normalization, max pools and first convolutions. A PoolGrad may then have an ArgMax pool in place
/// of its image.
void rewrite_for_training(Graph& graph, const PlanOptions& options, const Target& target);

/// Whether the node is a large sum or mean over the leading axes, such as a bias's gradient.
bool is_column_sum(const Graph& graph, const GraphNode& node);

/// Gives attention's tasks aligned operands and their several results, which `Operand::index` tells apart. An Attention
/// has its result and its softmax's statistics. An AttentionGrad takes those statistics as its last operand, and has
/// the gradients of the query, the key and the value.
void connect_attention(Lowering& lowering);

/// Whether attention.cuh runs the task. Without a gradient, a short attention has a kernel of its own.
bool is_tiled_attention(const Graph& graph, const Task& task);

/// Makes units of kind Rows in which column sums share a kernel with the work on the same elements, and
/// gives units with long rows the work that comes before them.
void fuse_column_sums(Lowering& lowering);

/// Gives the libraries and attention their operands in bf16, and stores the values that follow from them in bf16 too.
void store_bf16(Lowering& lowering);

/// Runs each unit that frees more memory than it takes as soon as it can run.
void order_for_memory(Lowering& lowering);

/// An output that can take the place of an input, once the earlier launches that read that are done.
struct Overwrite {
  ValueId input, output;
};
/// Finds the updates that can be made in place, as an optimizer's can: each element of the input is read for the last
/// time by the thread that writes the new one.
std::vector<Overwrite> find_overwrites(const Lowering& lowering);

/// Adds a value that only tasks write. Its node just gives it a type, and is never computed.
inline ValueId add_value(Lowering& lowering, TensorType type) {
  const ValueId id = lowering.graph.add({Prim::Broadcast, std::move(type)}, {});
  lowering.storage.push_back(id);
  lowering.is_output.push_back(false);
  return id;
}

/// How attention.cuh cuts up an attention whose queries have `depth` elements, and whose values `features`.
struct AttentionTiling {
  enum Kernel : std::uint8_t { Forward, QueryGradient, KeyGradients };

  AttentionTiling(Kernel kernel, std::int64_t depth, std::int64_t features, bool is_bf16, const Target& target);

  std::int64_t width;
  int groups;
  int stages = 2;
  std::int64_t shared_bytes;
  /// How many blocks should share a processor, which bounds their registers.
  int resident_blocks;
};

}  // namespace weft::cuda
