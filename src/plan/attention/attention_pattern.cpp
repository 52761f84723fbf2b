#include "plan/attention/attention_pattern.h"

#include <algorithm>
#include <cmath>

namespace weft::plan {
namespace {

/// An operand of a node.
struct Use {
  ValueId reader;
  int side;
};

class AttentionMatcher {
 public:
  AttentionMatcher(const GraphEditor& graph, ValueId softmax)
      : graph_(graph), softmax_(softmax), shape_(graph.shape(softmax)) {}

  std::optional<AttentionPattern> match() {
    found_.shapes.push_back(shape_);
    if (!match_scores(graph_[softmax_].inputs[0], false, 0) || !std::isnormal(static_cast<float>(found_.scale)))
      return std::nullopt;
    std::vector<Use> uses, others;
    const ValueId weights = without_nan();
    found_.zeroes_nan_weights = weights != softmax_;
    if (!find_uses(weights, uses)) return std::nullopt;
    for (const Use& use : uses) {
      if (!take_product(use, found_.result, found_.value_gradient)) others.push_back(use);
    }
    if (!found_.result.found() ||
        (others.empty() ? found_.value_gradient.found() : found_.zeroes_nan_weights || !match_gradient(others)))
      return std::nullopt;
    return std::move(found_);
  }

 private:
  bool is_like_scores(ValueId id) const {
    const GraphNode& node = graph_[id];
    return node.dtype() == DType::Float32 && node.shape().rank() >= 2 && node.shape().back() == shape_.back() &&
           node.type.elements() == shape_.elements();
  }

  /// Walks back to the product. A mask that comes before a scale would have to be scaled too, and is not taken.
  bool match_scores(ValueId id, bool is_scaled, int depth) {
    constexpr int kDeepest = 10;
    if (depth == kDeepest || graph_.readers(id).size() != 1 || !is_like_scores(id)) return false;
    const GraphNode& node = graph_[id];
    double factor = 1;
    bool matches = false;
    if (node.is(Prim::MatMul)) {
      found_.scores = id;
      matches = true;
    } else if (node.is(Prim::Reshape)) {
      matches = match_scores(node.inputs[0], is_scaled, depth + 1);
    } else if (const ValueId inner = without_factor(graph_, id, factor); inner != id) {
      matches = match_scores(inner, true, depth + 1);
    } else if (!is_scaled) {
      for (int side = 0; side < std::ssize(node.inputs) && !matches; ++side) {
        matches = is_mask(node, side) && match_scores(node.inputs[side], false, depth + 1);
        if (matches) found_.masks.emplace_back(id, side);
      }
    }
    if (!matches) return false;
    found_.scale *= factor;
    found_.shapes.push_back(node.shape());
    return found_.masks.size() <= AttentionAttrs::kMostMasks;
  }

  bool is_mask(const GraphNode& node, int side) const {
    const auto has_keys = [&](ValueId id) {
      return !graph_.shape(id).empty() && graph_.shape(id).back() == shape_.back();
    };
    if (node.is(Prim::Select))
      return side > 0 && has_keys(node.inputs[0]) && graph_.scalar(node.inputs[3 - side]).value_or(0) < 0;
    return (node.is(BinaryOp::Add) || (node.is(BinaryOp::Sub) && side == 0)) && has_keys(node.inputs[1 - side]);
  }

  /// `where(isnan(softmax), 0, softmax)` if that is all that reads the softmax. Otherwise the softmax.
  ValueId without_nan() const {
    const std::span<const ValueId> readers = graph_.readers(softmax_);
    if (readers.size() != 3 || readers[0] != readers[1] || readers[2] == kNoValue) return softmax_;
    const GraphNode& choice = graph_[readers[2]];
    const bool matches = graph_[readers[0]].is(CompareOp::NotEqual) && only_reader(readers[0]) == readers[2] &&
                         choice.is(Prim::Select) && graph_.scalar(choice.inputs[1]) == 0.0F && choice.shape() == shape_;
    return matches ? readers[2] : softmax_;
  }

  /// What reads a value or its reshapes. Fails for an output, and for a reshape that cuts the rows of the scores.
  bool find_uses(ValueId id, std::vector<Use>& uses) {
    for (const ValueId reader : graph_.readers(id)) {
      if (reader == kNoValue) return false;
      const GraphNode& node = graph_[reader];
      if (node.is(Prim::Reshape)) {
        found_.shapes.push_back(node.shape());
        if (!is_like_scores(reader) || !find_uses(reader, uses)) return false;
      } else {
        if (std::count(node.inputs.begin(), node.inputs.end(), id) > 1) return false;
        uses.push_back(
            {reader, static_cast<int>(std::find(node.inputs.begin(), node.inputs.end(), id) - node.inputs.begin())});
      }
    }
    return true;
  }

  /// Records a MatMul that reads the scores as `over_keys` or `over_queries`, by the axis that it sums over. Fails if
  /// that one has been found already.
  bool take_product(const Use& use, ScoreReader& over_keys, ScoreReader& over_queries) const {
    const GraphNode& node = graph_[use.reader];
    if (!node.is(Prim::MatMul) || node.shape().drop_last(2) != graph_.shape(node.inputs[use.side]).drop_last(2))
      return false;
    const MatMulAttrs& attrs = node.as<MatMulAttrs>();
    ScoreReader& reader = (use.side == 0 ? !attrs.transpose_a : attrs.transpose_b) ? over_keys : over_queries;
    if (reader.found()) return false;
    reader = {use.reader, use.side};
    return true;
  }

  ValueId only_reader(ValueId id) const { return graph_.readers(id).size() == 1 ? graph_.readers(id)[0] : kNoValue; }

  /// weights * (dy - sum(dy * weights)), where `uses` are the two places of the weights.
  bool match_gradient(std::vector<Use> uses) {
    if (uses.size() != 2) return false;
    if (uses[0].reader > uses[1].reader) std::swap(uses[0], uses[1]);
    const GraphNode &terms = graph_[uses[0].reader], &gradient = graph_[uses[1].reader];
    if (!terms.is(BinaryOp::Mul) || !gradient.is(BinaryOp::Mul) || !is_like_scores(uses[1].reader)) return false;
    ValueId dy = terms.inputs[1 - uses[0].side];
    const ValueId centred = gradient.inputs[1 - uses[1].side], sum = only_reader(uses[0].reader);
    if (sum == kNoValue || !graph_[sum].is(ReduceOp::Sum) ||
        graph_[sum].as<ReduceAttrs>().axes != Ints{terms.shape().rank() - 1} || only_reader(sum) != centred ||
        only_reader(centred) == kNoValue || !graph_[centred].is(BinaryOp::Sub) ||
        graph_[centred].inputs != std::vector{dy, sum} || graph_.readers(dy).size() != 2) {
      return false;
    }
    if (graph_[dy].is(Prim::Reshape) && is_like_scores(dy)) dy = graph_[dy].inputs[0];
    if (!graph_[dy].is(Prim::MatMul) || !is_like_scores(dy)) return false;
    found_.weight_gradient = dy;
    found_.shapes.push_back(graph_.shape(dy));
    return match_score_gradient(uses[1].reader);
  }

  /// Follows the gradient back through the masks and the scale, to the products that take it.
  bool match_score_gradient(ValueId id) {
    auto mask = found_.masks.rbegin();
    while (true) {
      while (mask != found_.masks.rend() && !graph_[mask->first].is(Prim::Select)) ++mask;
      std::vector<Use> uses;
      if (!find_uses(id, uses) || uses.empty()) return false;
      const GraphNode& next = graph_[uses[0].reader];
      if (uses.size() > 1 || next.is(Prim::MatMul)) {
        return mask == found_.masks.rend() && std::all_of(uses.begin(), uses.end(), [&](const Use& use) {
                 return take_product(use, found_.query_gradient, found_.key_gradient);
               });
      }
      id = uses[0].reader;
      if (!is_like_scores(id)) return false;
      if (without_factor(graph_, id, found_.gradient_scale) != id) continue;
      if (mask == found_.masks.rend() || !next.is(Prim::Select) || uses[0].side != mask->second ||
          next.shape() != graph_.shape(mask->first) || next.inputs[0] != graph_[mask->first].inputs[0] ||
          graph_.scalar(next.inputs[3 - uses[0].side]) != 0.0F) {
        return false;
      }
      ++mask;
    }
  }

  const GraphEditor& graph_;
  const ValueId softmax_;
  const Shape& shape_;
  AttentionPattern found_;
};

}  // namespace

ValueId without_factor(const GraphEditor& graph, ValueId x, double& factor) {
  const GraphNode& node = graph[x];
  const bool divides = node.is(BinaryOp::Div);
  if (!divides && !node.is(BinaryOp::Mul)) return x;
  for (int side = divides ? 1 : 0; side < 2; ++side) {
    const std::optional<float> value = graph.scalar(node.inputs[side]);
    if (!value || !std::isnormal(*value) || graph.shape(node.inputs[1 - side]) != node.shape()) continue;
    factor *= divides ? 1.0 / *value : *value;
    return node.inputs[1 - side];
  }
  return x;
}

std::optional<AttentionPattern> match_attention(const GraphEditor& graph, ValueId softmax) {
  const GraphNode& node = graph[softmax];
  if (node.dtype() != DType::Float32 || node.shape().rank() < 2 || node.type.elements() == 0) return std::nullopt;
  return AttentionMatcher(graph, softmax).match();
}

}  // namespace weft::plan
