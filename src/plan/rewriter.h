#pragma once

#include <deque>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/backend.h"

namespace weft::plan {

class Rewriter;

/// A value to stand for the node that a rule was shown, or nothing if the rule does not apply.
using Replacement = std::optional<ValueId>;

/// A rule sees a node whose operands have been rewritten already. What it emits goes through the rules in turn.
struct Rule {
  RuleName name;
  Prim root;
  Replacement (*apply)(Rewriter& graph, const GraphNode& node);
  /// Whether the rule also applies to nodes that give or read an extended dtype.
  bool takes_any_dtype = false;
};

/// One pass over a graph: copies it node by node, applies the rules, and merges nodes that are equal.
class Rewriter {
 public:
  /// Returns whether anything changed. Dead nodes stay. The rules are sorted by their roots.
  static bool rewrite(Graph& graph, std::span<const Rule> rules, const PlanOptions& options);

  const PlanOptions& options() const { return options_; }

  /// References stay valid for the whole pass.
  const GraphNode& operator[](ValueId id) const { return *entries_[id].node; }
  const Shape& shape(ValueId id) const { return (*this)[id].shape(); }

  /// Whether the value is a Constant, or will be folded into one.
  bool is_constant(ValueId id) const { return entries_[id].constant; }
  /// Whether nothing else reads the value. An estimate: a rule must give right values either way.
  bool has_one_use(ValueId id) const { return entries_[id].uses <= 1; }
  /// The node, if it is a `kind` (a `Prim` or an op) that nothing else reads.
  template <class Kind>
  const GraphNode* sole_use_of(ValueId id, Kind kind) const {
    return (*this)[id].is(kind) && has_one_use(id) ? &(*this)[id] : nullptr;
  }
  /// The value of a float32 Constant with one element.
  std::optional<float> scalar(ValueId id) const;

  /// Whether the value is a constant that is known not to be coarse (see core/coarse.h). Products with it round anyway,
  /// so a rule may reorder them without spoiling an exact result.
  bool is_fine_weight(ValueId id) const;

  ValueId emit(Operation op, std::vector<ValueId> inputs);
  ValueId constant(float value);
  ValueId constant(TensorType type, BufferPtr value);
  ValueId constant(Shape shape, std::span<const float> values);
  ValueId unary(UnaryAttrs attrs, ValueId x);
  ValueId binary(BinaryOp op, ValueId a, ValueId b);
  ValueId reshape(ValueId x, Shape shape);
  ValueId transpose(ValueId x, const Ints& permutation);

 private:
  struct Entry {
    GraphNode* node;
    std::size_t hash;
    /// The entry that came into the same bucket before this one.
    ValueId earlier;
    bool constant;
    int uses = 0;
  };

  Rewriter(std::span<const Rule> rules, const PlanOptions& options, std::size_t nodes);
  /// These two keep a pointer to the node, which must therefore live for the whole pass.
  ValueId apply_rules(GraphNode& node);
  ValueId add(GraphNode& node);

  /// Sorted by their roots.
  std::span<const Rule> rules_;
  const PlanOptions& options_;
  std::vector<Entry> entries_;
  std::deque<GraphNode> emitted_;
  std::vector<ValueId> buckets_;
  std::vector<std::int64_t> key_;
  int depth_ = 0;
  bool changed_ = false;
};

inline ValueId before_reshape(const Rewriter& graph, ValueId id) {
  return graph[id].is(Prim::Reshape) ? graph[id].inputs[0] : id;
}

/// (a, b), then (b, a).
inline std::array<std::pair<ValueId, ValueId>, 2> both_operand_orders(const GraphNode& node) {
  return {{{node.inputs[0], node.inputs[1]}, {node.inputs[1], node.inputs[0]}}};
}

std::span<const Rule> cast_rules();
std::span<const Rule> layout_rules();
std::span<const Rule> transpose_rules();
/// For a pass of their own, on a graph that `has_channels_first_images`. They are sorted by their roots.
std::span<const Rule> channels_first_rules();
bool has_channels_first_images(const Graph& graph);
std::span<const Rule> concatenation_rules();
std::span<const Rule> training_rules();
std::span<const Rule> dilation_rules();
std::span<const Rule> activation_rules();
std::span<const Rule> product_rules();
std::span<const Rule> resampling_rules();
std::span<const Rule> normalization_rules();
std::span<const Rule> quantization_rules();
std::span<const Rule> rotation_rules();

}  // namespace weft::plan
