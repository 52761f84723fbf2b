// The nodes around a softmax that make it an attention.
#pragma once

#include "plan/attention/graph_editor.h"

namespace weft::plan {

/// A MatMul, one of whose operands has the shape of the scores.
struct ScoreReader {
  ValueId product = kNoValue;
  int side = 0;

  bool found() const { return product != kNoValue; }
};

struct AttentionPattern {
  /// The MatMul of the queries and the keys.
  ValueId scores = kNoValue;
  double scale = 1;
  /// The Add, Sub and Select nodes that mask the scores, in order, and which of their operands the scores are.
  std::vector<std::pair<ValueId, int>> masks;
  bool zeroes_nan_weights = false;
  ScoreReader result;

  // These are found in a graph that has the gradient. The queries or the keys may need none, and so may the values.
  /// The MatMul that gives the gradient of the weights.
  ValueId weight_gradient = kNoValue;
  /// What the gradient of the softmax's operand is multiplied by on its way to the two products.
  double gradient_scale = 1;
  ScoreReader query_gradient, key_gradient, value_gradient;

  /// The shapes that the scores take on the way. They have the same elements and the same last axis.
  std::vector<Shape> shapes;
};

/// If `x` is a value times or divided by a scalar, returns that value and multiplies `factor` by the scale. Otherwise
/// returns `x`.
ValueId without_factor(const GraphEditor& graph, ValueId x, double& factor);

std::optional<AttentionPattern> match_attention(const GraphEditor& graph, ValueId softmax);

}  // namespace weft::plan
