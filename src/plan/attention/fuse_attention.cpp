#include "plan/attention/fuse_attention.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "plan/attention/attention_pattern.h"

namespace weft::plan {
namespace {

/// A graph reshapes the scores between its ops, merging and splitting the axes of the batch, the heads and the queries.
/// This is the shortest list of axes from which each of those shapes can be made by merging neighbours. The last axis
/// is the queries'.
class CommonAxes {
 public:
  /// Splits the axes so that `axes` can be made from them too. If no split does, it fails and changes nothing.
  bool refine(const Shape& axes) {
    std::set<std::int64_t> cuts = cuts_;
    std::int64_t inner = 1;
    for (int axis = axes.rank() - 1; axis >= 0; --axis) cuts.insert(inner *= axes[axis]);
    const auto overlaps = [](std::int64_t a, std::int64_t b) { return b % a != 0; };
    if (std::adjacent_find(cuts.begin(), cuts.end(), overlaps) != cuts.end()) return false;
    cuts_ = std::move(cuts);
    return true;
  }

  /// Adds a query axis of size 1, for a graph in which each query has keys of its own.
  void add_query_axis() { has_one_query_ = true; }

  /// The shape of an operand that broadcasts to `whole`, which has refined these axes.
  Shape split(const Shape& operand, const Shape& whole) const {
    Shape result = has_one_query_ ? Shape{1} : Shape{};
    auto cut = cuts_.begin();
    for (int back = 1; back <= whole.rank(); ++back) {
      const bool repeats = back > operand.rank() || operand.dim(-back) == 1;
      for (const std::int64_t end = *cut * whole.dim(-back); *cut < end; ++cut)
        result.insert(0, repeats ? 1 : *std::next(cut) / *cut);
    }
    return result;
  }

  /// How many axes lie before the last axes, whose sizes multiply to `rows`.
  int count_before(std::int64_t rows) const {
    return static_cast<int>(std::distance(cuts_.upper_bound(rows), cuts_.end()));
  }

 private:
  /// How many rows the last axis spans, the last two, and so on.
  std::set<std::int64_t> cuts_ = {1};
  bool has_one_query_ = false;
};

/// A stack of matrices with a row for each query or each key, and the scalar that the graph multiplies it by.
struct AttentionOperand {
  ValueId value;
  /// The shape of the scores, less the keys' axis, in the product that this is an operand of.
  Shape rows;
  double factor = 1;
};

class AttentionBuilder {
 public:
  AttentionBuilder(GraphEditor& graph, AttentionPattern found) : graph_(graph), found_(std::move(found)) {}

  void build(const AttentionFilter& accepts) {
    // Two dense layers around a softmax match too. They stay products, which are quicker with packed weights.
    const auto is_weight = [&](ValueId product, int side) {
      return graph_[graph_[product].inputs[side]].is(Prim::Constant);
    };
    if (is_weight(found_.scores, 1) || is_weight(found_.result.product, 1 - found_.result.side)) return;
    graph_.begin_edit();
    const AttentionOperand query = factor_of(found_.scores, 0), key = factor_of(found_.scores, 1),
                           value = partner_of(found_.result);
    const double scale = found_.scale * query.factor * key.factor;
    if (!std::isnormal(static_cast<float>(scale)) || graph_.shape(query.value).back() == 0) return;
    for (const Shape& shape : found_.shapes) {
      if (!axes_.refine(shape.drop_last(1))) return;
    }
    for (const AttentionOperand* each : {&key, &value}) {
      if (found_.weight_gradient == kNoValue) split_repeated_heads(*each);
    }
    if (key.rows.back() == 1 || value.rows.back() == 1) axes_.add_query_axis();
    const ValueId transpose = find_result_transpose();
    rows_ = axes_.split(query.rows, query.rows);

    attrs_ = {.scale = static_cast<float>(scale),
              .query_axis = rows_.rank() - 1,
              .zeroes_nan_weights = found_.zeroes_nan_weights};
    operands_ = {for_queries(query), for_keys(key), for_keys(value)};
    if (accepts && !accepts(graph_.shape(operands_[0]), graph_.shape(operands_[2]), attrs_.scale)) return;
    for (const auto& [node, side] : found_.masks) add_mask(graph_[node], side);
    if (found_.weight_gradient != kNoValue && !build_gradient(value.factor)) return;

    Shape shape = rows_.append(graph_.shape(value.value).back());
    if (transpose != kNoValue) {
      const Shape& before = graph_.shape(graph_[transpose].inputs[0]);
      attrs_.query_axis = axes_.count_before(before.slice(moved_to(graph_[transpose]), before.rank() - 1).elements());
      std::rotate(shape.begin() + attrs_.query_axis, shape.end() - 2, shape.end() - 1);
    }
    const ValueId result = graph_.scaled(graph_.emit({Prim::Attention, {shape}, attrs_}, operands_), value.factor);
    if (transpose == kNoValue) return replace(found_.result, result);
    graph_.replace(transpose, graph_.reshape(result, graph_.shape(transpose)));
  }

 private:
  AttentionOperand operand_of(ValueId product, int side, bool is_swapped, const Shape& scores) {
    AttentionOperand result{graph_[product].inputs[side], scores.drop_last(1)};
    result.value = without_factor(graph_, result.value, result.factor);
    if (is_swapped) result.value = graph_.swapped(result.value);
    return result;
  }

  /// An operand of a product that has the shape of the scores.
  AttentionOperand factor_of(ValueId product, int side) {
    const MatMulAttrs& attrs = graph_[product].as<MatMulAttrs>();
    return operand_of(product, side, side == 0 ? attrs.transpose_a : !attrs.transpose_b, graph_.shape(product));
  }

  /// What the scores are multiplied by.
  AttentionOperand partner_of(const ScoreReader& reader) {
    const GraphNode& node = graph_[reader.product];
    const MatMulAttrs& attrs = node.as<MatMulAttrs>();
    return operand_of(reader.product, 1 - reader.side, reader.side == 0 ? attrs.transpose_b : !attrs.transpose_a,
                      graph_.shape(node.inputs[reader.side]));
  }

  /// `value` has a row for each query or key. The product has those as columns if the scores are on its right.
  void replace(const ScoreReader& reader, ValueId value) {
    const Shape& shape = graph_.shape(reader.product);
    if (reader.side == 1)
      value = graph_.swapped(graph_.reshape(value, shape.drop_last(2).append({shape.dim(-1), shape.dim(-2)})));
    graph_.replace(reader.product, graph_.reshape(value, shape));
  }

  ValueId for_queries(const AttentionOperand& x) {
    const Shape& shape = graph_.shape(x.value);
    return graph_.reshape(x.value, axes_.split(shape.drop_last(1), x.rows).append(shape.back()));
  }

  ValueId for_keys(const AttentionOperand& x) {
    const Shape& shape = graph_.shape(x.value);
    return graph_.reshape(
        x.value, axes_.split(shape.drop_last(2).append(1), x.rows).with(-1, shape.dim(-2)).append(shape.back()));
  }

  /// Grouped queries are often written with copies of each key head. With an axis for the copies, none is made.
  void split_repeated_heads(const AttentionOperand& x) {
    const GraphNode& node = graph_[x.value];
    if (!node.is(Prim::Reshape) || !graph_[node.inputs[0]].is(Prim::Broadcast)) return;
    const Shape& copies = graph_.shape(node.inputs[0]);
    if (copies.rank() > 2 && copies.drop_last(2).elements() == x.rows.drop_last(1).elements())
      axes_.refine(copies.drop_last(2).append(x.rows.back()));
  }

  /// Where a transpose puts the second last axis, if it leaves the others in order and the last in place; or -1.
  static int moved_to(const GraphNode& transpose) {
    Ints permutation = transpose.as<TransposeAttrs>().permutation;
    const int rank = transpose.shape().rank();
    const auto place =
        static_cast<int>(std::find(permutation.begin(), permutation.end(), rank - 2) - permutation.begin());
    std::rotate(permutation.begin() + place, permutation.begin() + place + 1, permutation.end() - (place < rank - 1));
    return permutation == Ints::sequence(rank) && place < rank - 2 ? place : -1;
  }

  /// The transpose that joins the heads again, which the kernel can do as it writes. kNoValue if there is none.
  ValueId find_result_transpose() {
    ValueId id = found_.result.product;
    const std::int64_t features = graph_.shape(id).back();
    do {
      if (graph_.readers(id).size() != 1 || found_.result.side != 0) return kNoValue;
      id = graph_.readers(id)[0];
    } while (id != kNoValue && graph_[id].is(Prim::Reshape) && graph_[id].dtype() == DType::Float32);
    if (id == kNoValue || !graph_[id].is(Prim::Transpose) || graph_.shape(id).rank() < 3 || moved_to(graph_[id]) < 0)
      return kNoValue;
    const Shape& before = graph_.shape(graph_[id].inputs[0]);
    CommonAxes axes = axes_;
    if (before.back() != features || !axes.refine(before.drop_last(1)) || before.dim(-2) == 1 ||
        axes.split(before.drop_last(1), before.drop_last(1)).back() != before.dim(-2)) {
      return kNoValue;
    }
    axes_ = axes;
    return id;
  }

  bool counts_keys(ValueId id) const {
    while (graph_[id].is(Prim::Reshape)) id = graph_[id].inputs[0];
    const GraphNode& node = graph_[id];
    if (!node.is(Prim::Constant) || node.dtype() != DType::Int32) return node.is(Prim::Iota);
    const std::span values(node.constant->data<std::int32_t>(), node.type.elements());
    return std::all_of(values.begin(), values.end(),
                       [&](const std::int32_t& value) { return value == &value - values.data(); });
  }

  /// The limits, if the bias is `where(key < limits, 0, -infinity)`; or kNoValue.
  ValueId limits_in(ValueId bias) const {
    const GraphNode& node = graph_[bias];
    if (!node.is(Prim::Select) || graph_.scalar(node.inputs[1]) != 0.0F || graph_.scalar(node.inputs[2]) != -INFINITY)
      return kNoValue;
    const GraphNode& test = graph_[node.inputs[0]];
    if (!test.is(CompareOp::Less)) return kNoValue;
    const Shape &keys = graph_.shape(test.inputs[0]), &limits = graph_.shape(test.inputs[1]);
    const bool matches = !keys.empty() && keys.back() == keys.elements() && !limits.empty() && limits.back() == 1 &&
                         counts_keys(test.inputs[0]);
    return matches ? test.inputs[1] : kNoValue;
  }

  void add_mask(const GraphNode& node, int side) {
    MaskKind kind = MaskKind::Replace;
    ValueId mask = kNoValue;
    if (node.is(Prim::Select)) {
      std::vector<ValueId> inputs = node.inputs;
      inputs[side] = graph_.constant(INFINITY, DType::Float32);
      inputs[3 - side] = graph_.reshape(inputs[3 - side], {});
      mask = graph_.emit({Prim::Select, {graph_.shape(inputs[0])}}, inputs);
    } else {
      const ValueId bias = graph_.scaled(node.inputs[1 - side], node.is(BinaryOp::Sub) ? -1 : 1),
                    limits = limits_in(bias);
      kind = limits != kNoValue ? MaskKind::Limit : MaskKind::Add;
      mask = limits != kNoValue ? limits : bias;
    }
    attrs_.masks[attrs_.mask_count++] = kind;
    operands_.push_back(for_queries({mask, node.shape().drop_last(1)}));
  }

  /// Whether two values are equal. Constants are compared by their buffers, because folding turns each reshape of one
  /// into a separate node.
  bool is_same(ValueId a, ValueId b) const {
    const auto bytes_of = [&](ValueId id) {
      return graph_[graph_[id].is(Prim::Reshape) ? graph_[id].inputs[0] : id].constant;
    };
    return a == b || (graph_.shape(a) == graph_.shape(b) && bytes_of(a) != nullptr && bytes_of(a) == bytes_of(b));
  }

  /// The gradient's products must be of the operands that the attention has.
  bool build_gradient(double value_factor) {
    const AttentionOperand dy = factor_of(found_.weight_gradient, 0), value = factor_of(found_.weight_gradient, 1);
    const auto has_all_queries = [&](const AttentionOperand& x) { return x.rows.back() == rows_.back(); };
    if (!has_all_queries(dy) || for_keys(value) != operands_[2] || value.factor != value_factor) return false;
    std::vector<ValueId> operands = operands_;
    operands.push_back(for_queries(dy));
    if (graph_.shape(operands.back()).drop_last(1) != rows_) return false;

    struct Part {
      ScoreReader reader;
      int partner;
      std::int64_t size;
      double factor;
    };
    const auto size_like = [&](ValueId x) {
      return rows_.drop_last(1).elements() * graph_.shape(x).dim(-2) * graph_.shape(x).back();
    };
    const double factor = found_.gradient_scale * dy.factor * value.factor / attrs_.scale;
    Part parts[] = {{found_.query_gradient, 1, rows_.elements() * graph_.shape(operands[0]).back(), factor},
                    {found_.key_gradient, 0, size_like(operands[1]), factor},
                    {found_.value_gradient, static_cast<int>(operands.size()) - 1, size_like(operands[2]), 1}};
    for (Part& part : parts) {
      if (!part.reader.found()) continue;
      const AttentionOperand partner = partner_of(part.reader);
      if (!has_all_queries(partner) ||
          !is_same(part.partner == 1 ? for_keys(partner) : for_queries(partner), operands[part.partner]))
        return false;
      part.factor *= partner.factor;
    }
    const ValueId all =
        graph_.emit({Prim::AttentionGrad, {{parts[0].size + parts[1].size + parts[2].size}}, attrs_}, operands);
    std::int64_t offset = 0;
    for (const Part& part : parts) {
      const Operation slice{Prim::Slice, {{part.size}}, SliceAttrs{{std::exchange(offset, offset + part.size)}, {1}}};
      if (part.reader.found()) replace(part.reader, graph_.scaled(graph_.emit(slice, {all}), part.factor));
    }
    return true;
  }

  GraphEditor& graph_;
  const AttentionPattern found_;
  CommonAxes axes_;
  /// The batch axes and the queries.
  Shape rows_;
  AttentionAttrs attrs_;
  std::vector<ValueId> operands_;
};

}  // namespace

void fuse_attention(Graph& graph, bool with_gradients, const AttentionFilter& accepts) {
  const auto is_softmax = [](const GraphNode& node) { return node.is(Prim::Softmax); };
  if (std::none_of(graph.nodes.begin(), graph.nodes.end(), is_softmax)) return;
  GraphEditor editor(graph);
  for (ValueId id = 0; id < graph.size(); ++id) {
    if (!is_softmax(graph[id])) continue;
    std::optional<AttentionPattern> found = match_attention(editor, id);
    if (found && (with_gradients || found->weight_gradient == kNoValue))
      AttentionBuilder(editor, std::move(*found)).build(accepts);
  }
  editor.finish();
}

}  // namespace weft::plan
