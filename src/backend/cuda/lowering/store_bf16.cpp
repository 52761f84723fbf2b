// Mixed precision. Kernels compute in float32 as ever, and only what they store changes. A value is stored in bf16 if
// all that read it would round it anyway, or if it comes from a bf16 product and only feeds other products and sums.
// So inputs, outputs, statistics, and what an optimizer does to a weight all stay in float32.
#include <utility>

#include "backend/cuda/lowering/training_passes.h"

namespace weft::cuda {
namespace {

// The tensor cores load 16 bytes at a time.
constexpr std::int64_t kBf16Alignment = 8;
constexpr std::size_t kMostBatchedCasts = 256;

bool is_attention(const GraphNode& node) { return node.is(Prim::Attention) || node.is(Prim::AttentionGrad); }

bool multiplies_in_bf16(const Graph& graph, const Task& task) {
  if (task.anchor == kNoValue) return false;
  const GraphNode& node = graph[task.anchor];
  if (task.provider != Provider::Cublas && task.provider != Provider::Cudnn) return is_tiled_attention(graph, task);
  const auto is_aligned = [&](ValueId id) { return graph[id].shape().back() % kBf16Alignment == 0; };
  return is_aligned(task.anchor) && is_aligned(node.inputs[0]) && is_aligned(node.inputs[1]);
}

// Whether a small relative change of an operand could change the result by much more.
bool magnifies_rounding(const Graph& graph, const GraphNode& node) {
  const auto is_any = [&](auto... kinds) { return (node.is(kinds) || ...); };
  if (node.is(Prim::Compare))
    return !graph[node.inputs[1]].is(Prim::Constant) || graph[node.inputs[1]].type.elements() > 1;
  using enum UnaryOp;
  using enum BinaryOp;
  return !(is_any(Abs, Neg, Sign, Square, Clamp, Step, Reciprocal, Sqrt, Rsqrt, Tanh, Erf, Erfc, Sigmoid, Softplus, Elu,
                  LeakyRelu, HardSigmoid, HardSwish, Swish, Gelu) ||
           is_any(Add, Sub, Mul, Div, Max, Min, SquaredDifference, Prelu) ||
           is_any(PrimKind::Reshape, PrimKind::View, PrimKind::Copy, PrimKind::MatMul, PrimKind::Convolution,
                  PrimKind::Pool, PrimKind::Resize) ||
           is_any(Prim::Select, Prim::Gather, Prim::Scatter, Prim::Reduce) || is_attention(node));
}

// Whether each result is a sum of many of this operand's elements, whose errors then average out.
bool sums_operand(const GraphNode& node, std::size_t operand) {
  if (node.is(Prim::Scatter)) return operand == 2 && node.as<ScatterOp>() == ScatterOp::Add;
  return node.is(ReduceOp::Sum) || node.is(ReduceOp::Mean) || node.is(PrimKind::MatMul) ||
         node.is(PrimKind::Convolution) || is_attention(node);
}

class Bf16Storage {
 public:
  explicit Bf16Storage(Lowering& lowering)
      : lowering_(lowering), graph_(lowering.graph), values_(graph_.nodes.size()) {}

  void run() {
    find_activations();
    for (Unit& unit : lowering_.units) {
      for (Task& task : unit.tasks) note_uses(unit, task);
    }
    // A product's epilogue has the type of its result, so that is settled first.
    for (auto unit = lowering_.units.rbegin(); unit != lowering_.units.rend(); ++unit) {
      const Task& task = unit->tasks[0];
      if (task.provider == Provider::Generated || !multiplies_in_bf16(graph_, task)) continue;
      for (const Read& read : task.reads) values_[read.value].needs_float32 |= !has_bf16_result(task);
    }
    std::vector<Unit> units = std::exchange(lowering_.units, {});
    for (Unit& unit : units) {
      for (Task& task : unit.tasks) redirect_reads(task);
    }
    add_casts_of_leaves();
    for (Unit& unit : units) add_with_writes(std::move(unit));
  }

 private:
  struct Value {
    /// The value is made from a bf16 product's result, element by element.
    bool is_activation = false;
    /// Its elements reach an output, or an op that magnifies rounding, without having been summed.
    bool must_be_exact = false;
    bool only_products_write = true;
    bool only_products_read = true;
    bool needs_float32 = false;
    ValueId in_bf16 = kNoValue;
    /// How many elements the plan writes. For a KV cache that is appended to, this is fewer than it has.
    std::int64_t written = 0;
    int writes_left = 0;
  };

  void find_activations() {
    for (const Unit& unit : lowering_.units) {
      if (multiplies_in_bf16(graph_, unit.tasks[0])) values_[unit.tasks[0].anchor].is_activation = true;
    }
    for (ValueId id = 0; id < graph_.size(); ++id) {
      const GraphNode& node = graph_[id];
      for (std::size_t i = 0; i < node.inputs.size() && !node.is(PrimKind::Reduction); ++i) {
        const ValueId input = node.inputs[i];
        values_[id].is_activation |= values_[input].is_activation && !sums_operand(node, i) &&
                                     (!node.is_elementwise() || graph_[input].type.elements() == node.type.elements());
      }
    }
    for (const ValueId output : graph_.outputs) values_[output].must_be_exact = true;
    for (ValueId id = graph_.size(); id-- > 0;) {
      const GraphNode& node = graph_[id];
      if (node.inputs.empty()) continue;
      const bool passes_on = values_[id].must_be_exact && node.dtype() == DType::Float32;
      const bool magnifies = magnifies_rounding(graph_, node);
      for (std::size_t i = 0; i < node.inputs.size(); ++i)
        values_[node.inputs[i]].must_be_exact |= magnifies || (passes_on && !sums_operand(node, i));
    }
  }

  // Attention's masks and statistics, and the result that its gradient is given, are not multiplied by the tensor
  // cores.
  bool is_factor(const Task& task, std::size_t operand) const {
    if (!multiplies_in_bf16(graph_, task)) return false;
    const GraphNode& node = graph_[task.anchor];
    return operand < kFirstMask || (node.is(Prim::AttentionGrad) && operand + 2 == node.inputs.size());
  }

  bool can_read_bf16(const Task& task, std::size_t operand) const {
    const GraphNode& node = graph_[task.anchor];
    return node.is(Prim::Reduce) || node.is(PrimKind::Pool) || node.is(PrimKind::Resize) || node.is(Prim::Scatter) ||
           node.is(Prim::Pad) || node.is(Prim::Gather) ||
           (node.is(Prim::AttentionGrad) && operand + 1 == node.inputs.size());
  }

  void note_uses(const Unit& unit, const Task& task) {
    const bool is_product = multiplies_in_bf16(graph_, task);
    const bool has_float32_kernel = unit.kind == Unit::Chain || (task.provider != Provider::Generated && !is_product);
    for (std::size_t i = 0; i < task.operands.size(); ++i) {
      Value& value = values_[task.operands[i].value];
      value.only_products_read &= is_factor(task, i);
      value.needs_float32 |=
          task.operands[i].dtype != DType::Float32 || !(is_factor(task, i) || can_read_bf16(task, i));
    }
    bool has_addend = false;
    for (const Read& read : task.reads) {
      Value& value = values_[read.value];
      value.only_products_read = false;
      value.needs_float32 |= has_float32_kernel || read.dtype != DType::Float32;
      has_addend |= lowering_.elements(read.value) >= task.count;
    }
    for (const Write& write : task.writes) {
      values_[write.value].only_products_write &= is_product && !has_addend;
      values_[write.value].needs_float32 |= has_float32_kernel;
      values_[write.value].written += task.count;
      ++values_[write.value].writes_left;
    }
  }

  bool is_only_bf16(ValueId id) const {
    const Value& value = values_[id];
    return graph_[id].dtype() == DType::Float32 && !graph_[id].is_leaf() && !lowering_.is_output[id] &&
           !value.needs_float32 &&
           (value.only_products_read || value.only_products_write || (value.is_activation && !value.must_be_exact));
  }

  // cuDNN's result has the type of its operands.
  bool has_bf16_result(const Task& task) const {
    return task.provider == Provider::Cudnn || is_only_bf16(task.writes[0].value);
  }

  ValueId in_bf16(ValueId id) {
    if (values_[id].in_bf16 == kNoValue)
      values_[id].in_bf16 = add_value(lowering_, {graph_[id].shape(), DType::BFloat16});
    return values_[id].in_bf16;
  }

  void redirect_reads(Task& task) {
    const auto redirect = [&](auto& read, bool is_wanted) {
      if (!is_wanted && !is_only_bf16(read.value)) return;
      read.value = in_bf16(read.value);
      read.dtype = DType::BFloat16;
    };
    const bool has_bf16_epilogue =
        task.provider != Provider::Generated && multiplies_in_bf16(graph_, task) && has_bf16_result(task);
    for (std::size_t i = 0; i < task.operands.size(); ++i) redirect(task.operands[i], is_factor(task, i));
    for (Read& read : task.reads) redirect(read, has_bf16_epilogue);
  }

  Task cast_task(ValueId from, ValueId to) const {
    const std::int64_t count = lowering_.elements(from);
    return {.count = count,
            .reads = {{from, graph_[from].dtype(), IndexMap::dense(count)}},
            .writes = {{{plan::Operand::Load, 0}, to}},
            .info = {"Cast", "-> " + to_string(graph_[to].type)}};
  }

  // Casts the inputs, such as weights in training, in batches. The constants get batches of their own, which run only
  // once.
  void add_casts_of_leaves() {
    for (const Prim leaf : {Prim::Constant, Prim::Input}) {
      const std::size_t first = lowering_.units.size();
      for (ValueId id = 0; id < std::ssize(values_); ++id) {
        if (!graph_[id].is(leaf) || values_[id].in_bf16 == kNoValue) continue;
        if (lowering_.units.size() == first || lowering_.units.back().tasks.size() == kMostBatchedCasts)
          lowering_.units.push_back({.kind = Unit::Batch});
        lowering_.units.back().tasks.push_back(cast_task(id, values_[id].in_bf16));
      }
    }
  }

  void add_with_writes(Unit unit) {
    std::vector<Task> casts;
    for (Task& task : unit.tasks) {
      for (std::size_t i = 0, count = task.writes.size(); i < count; ++i) {
        const ValueId id = task.writes[i].value;
        if (is_only_bf16(id)) {
          task.writes[i].value = in_bf16(id);
        } else if (task.provider == Provider::Cudnn && multiplies_in_bf16(graph_, task)) {
          casts.push_back(cast_task(task.writes[i].value = in_bf16(id), id));
        } else if (values_[id].in_bf16 == kNoValue) {
          continue;
        } else if (task.provider != Provider::Generated || unit.kind == Unit::Chain ||
                   values_[id].written < lowering_.elements(id)) {
          if (--values_[id].writes_left == 0) casts.push_back(cast_task(id, in_bf16(id)));
        } else {
          task.writes.push_back(task.writes[i]);
          task.writes.back().value = in_bf16(id);
        }
      }
    }
    lowering_.units.push_back(std::move(unit));
    for (Task& task : casts) lowering_.units.push_back({.tasks = {std::move(task)}});
  }

  Lowering& lowering_;
  const Graph& graph_;
  std::vector<Value> values_;
};

}  // namespace

void store_bf16(Lowering& lowering) { Bf16Storage(lowering).run(); }

}  // namespace weft::cuda
