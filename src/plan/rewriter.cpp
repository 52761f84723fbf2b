#include "plan/rewriter.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/check.h"
#include "core/coarse.h"
#include "plan/constants.h"

namespace weft::plan {
namespace {

// Stops rules that would undo each other, and bounds the stack.
constexpr int kDeepestRuleChain = 24;
// Starts a fingerprint that is made from a buffer's bytes, as `Buffer::fingerprint` does for a tiny one.

// Each op makes its own scalars, so those are compared by value.
bool is_compared_by_value(const GraphNode& node) { return node.type.elements() == 1 && node.type.bytes() == 4; }

std::int64_t constant_identity(const GraphNode& node) {
  if (!is_compared_by_value(node)) return static_cast<std::int64_t>(node.constant->id());
  std::int32_t bits = 0;
  std::memcpy(&bits, node.constant->data(), sizeof(bits));
  return bits;
}

}  // namespace

Rewriter::Rewriter(std::span<const Rule> rules, const PlanOptions& options, std::size_t nodes)
    : rules_(rules), options_(options), buckets_(std::bit_ceil(2 * nodes), kNoValue) {
  entries_.reserve(nodes);
}

bool Rewriter::rewrite(Graph& graph, std::span<const Rule> rules, const PlanOptions& options) {
  Rewriter rewriter(rules, options, graph.nodes.size());
  const std::vector<int> uses = graph.use_counts();
  std::vector<ValueId> renamed(graph.nodes.size());
  bool is_same = true;
  for (ValueId id = 0; id < graph.size(); ++id) {
    GraphNode& node = graph[id];
    for (ValueId& input : node.inputs) input = renamed[input];
    renamed[id] = node.is_leaf() ? rewriter.add(node) : rewriter.apply_rules(node);
    is_same = is_same && renamed[id] == id;
    // If a node was replaced by its own operand, the operand gains the node's readers but loses the node as one.
    const auto own = static_cast<int>(std::count(node.inputs.begin(), node.inputs.end(), renamed[id]));
    rewriter.entries_[renamed[id]].uses += uses[id] - own;
  }
  if (is_same && !rewriter.changed_) return false;
  std::vector<GraphNode> nodes;
  nodes.reserve(rewriter.entries_.size());
  for (Entry& entry : rewriter.entries_) nodes.push_back(std::move(*entry.node));
  graph.nodes = std::move(nodes);
  for (ValueId& input : graph.inputs) input = renamed[input];
  for (ValueId& output : graph.outputs) output = renamed[output];
  return rewriter.changed_;
}

ValueId Rewriter::add(GraphNode& node) {
  key_.assign(node.inputs.begin(), node.inputs.end());
  append_key(node, key_);
  if (node.is(Prim::Constant)) key_.push_back(constant_identity(node));
  const std::size_t hash =
      std::hash<std::string_view>{}({reinterpret_cast<const char*>(key_.data()), key_.size() * sizeof(key_[0])});
  const auto id = static_cast<ValueId>(entries_.size());
  ValueId earlier = kNoValue;
  if (!node.is(Prim::Input)) {
    ValueId& bucket = buckets_[hash & (buckets_.size() - 1)];
    for (ValueId match = bucket; match != kNoValue; match = entries_[match].earlier) {
      if (entries_[match].hash != hash) continue;
      const GraphNode& other = (*this)[match];
      if (other.inputs != node.inputs || static_cast<const Operation&>(other) != node) continue;
      if (node.is(Prim::Constant) && constant_identity(other) != constant_identity(node)) continue;
      return match;
    }
    earlier = std::exchange(bucket, id);
  }
  const bool constant = is_foldable(node) && std::all_of(node.inputs.begin(), node.inputs.end(),
                                                         [&](ValueId input) { return is_constant(input); });
  entries_.push_back({&node, hash, earlier, constant});
  return id;
}

ValueId Rewriter::emit(Operation op, std::vector<ValueId> inputs) {
  return apply_rules(emitted_.emplace_back(GraphNode{std::move(op), std::move(inputs)}));
}

ValueId Rewriter::apply_rules(GraphNode& node) {
  if (depth_ == kDeepestRuleChain) return add(node);
  const bool is_special =
      is_extended(node.dtype()) ||
      std::any_of(node.inputs.begin(), node.inputs.end(), [&](ValueId x) { return is_extended((*this)[x].dtype()); });
  const auto is_before = [&](const Rule& rule) { return rule.root < node.prim; };
  for (auto rule = std::partition_point(rules_.begin(), rules_.end(), is_before);
       rule != rules_.end() && rule->root == node.prim; ++rule) {
    if (is_special && !rule->takes_any_dtype) continue;
    ++depth_;
    const Replacement replacement = rule->apply(*this, node);
    --depth_;
    if (!replacement) continue;
    if ((*this)[*replacement].type != node.type) {
      fail("internal error: the rewrite {} turned {} into {}", std::string_view(rule->name), to_string(node.type),
           to_string((*this)[*replacement].type));
    }
    changed_ = true;
    return *replacement;
  }
  return add(node);
}

std::optional<float> Rewriter::scalar(ValueId id) const { return scalar_of((*this)[id]); }

bool Rewriter::is_fine_weight(ValueId id) const {
  if (!is_constant(id)) return false;
  // Moving or scaling weights does not make them coarse, so this looks through such ops. For any other op the answer is
  // no, until it has been folded into a constant.
  const GraphNode* node = &(*this)[id];
  while (node->is(Prim::Reshape) || node->is(Prim::Transpose) || node->is(Prim::Slice) || node->is(BinaryOp::Mul) ||
         node->is(BinaryOp::Div)) {
    node = &(*this)[node->inputs[0]];
  }
  return node->is(Prim::Constant) && node->dtype() == DType::Float32 && node->type.elements() > 1 &&
         !is_coarse(*node->constant);
}

ValueId Rewriter::constant(float value) { return constant({}, {&value, 1}); }

ValueId Rewriter::constant(Shape shape, std::span<const float> values) {
  BufferPtr buffer = Buffer::copy_of(values.data(), values.size_bytes());
  // A recipe made from the contents lets later plans find what is folded from this constant in the weight store.
  if (buffer->bytes() > Buffer::kTinyBytes) {
    buffer->set_recipe(Fingerprint::start().add(kContentsTag).add_bytes(values.data(), values.size_bytes()));
  }
  return constant(TensorType{std::move(shape)}, std::move(buffer));
}

ValueId Rewriter::constant(TensorType type, BufferPtr value) {
  return add(emitted_.emplace_back(GraphNode{{Prim::Constant, std::move(type)}, {}, std::move(value)}));
}

ValueId Rewriter::unary(UnaryAttrs attrs, ValueId x) { return emit({Prim::Unary, (*this)[x].type, attrs}, {x}); }

ValueId Rewriter::binary(BinaryOp op, ValueId a, ValueId b) {
  return emit({Prim::Binary, {Check{"rewrite"}.broadcast(shape(a), shape(b)), (*this)[a].dtype()}, op}, {a, b});
}

ValueId Rewriter::reshape(ValueId x, Shape target) {
  return shape(x) == target ? x : emit({Prim::Reshape, {std::move(target), (*this)[x].dtype()}}, {x});
}

ValueId Rewriter::transpose(ValueId x, const Ints& permutation) {
  Shape result;
  for (const std::int64_t axis : permutation) result.push_back(shape(x)[axis]);
  return emit({Prim::Transpose, {result, (*this)[x].dtype()}, TransposeAttrs{permutation}}, {x});
}

}  // namespace weft::plan
