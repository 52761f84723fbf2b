// Rewrites that save a convolutional network's training step some passes over its images.
#include "backend/cuda/lowering/training_passes.h"
#include "core/rounding.h"
#include "plan/constants.h"
#include "plan/rewriter.h"

namespace weft::cuda {
namespace {

using plan::Replacement;
using plan::Rewriter;

constexpr std::int64_t kFewestSummedElements = 1 << 18;
constexpr std::int64_t kFewestSummedRows = 256;

// x, if the node is `x op mean(x)` with the mean over these axes. Otherwise kNoValue.
ValueId centred_operand(const Rewriter& graph, const GraphNode& node, BinaryOp op, const Ints& axes) {
  if (!node.is(op)) return kNoValue;
  const GraphNode& mean = graph[node.inputs[1]];
  const bool matches =
      mean.is(ReduceOp::Mean) && mean.inputs[0] == node.inputs[0] && mean.as<ReduceAttrs>().axes == axes;
  return matches ? node.inputs[0] : kNoValue;
}

// The gradient of a variance for its own mean is a multiple of sum(x - mean(x)), which is zero.
Replacement drop_sum_of_deviations(Rewriter& graph, const GraphNode& node) {
  if (!node.is(ReduceOp::Sum) || node.dtype() != DType::Float32 || graph[node.inputs[0]].type.elements() == 0)
    return std::nullopt;
  const Ints& axes = node.as<ReduceAttrs>().axes;
  const auto is_uniform = [&](ValueId id) {
    const int missing = node.shape().rank() - graph.shape(id).rank();
    return std::all_of(axes.begin(), axes.end(),
                       [&](std::int64_t axis) { return axis < missing || graph.shape(id)[axis - missing] == 1; });
  };
  std::vector<ValueId> factors;
  ValueId term = node.inputs[0];
  while (graph[term].is(BinaryOp::Mul)) {
    const std::vector<ValueId>& inputs = graph[term].inputs;
    const int side = is_uniform(inputs[0]) ? 0 : 1;
    if (!is_uniform(inputs[side]) || graph.shape(inputs[1 - side]) != graph.shape(term)) return std::nullopt;
    factors.push_back(inputs[side]);
    term = inputs[1 - side];
  }
  if (factors.empty() || centred_operand(graph, graph[term], BinaryOp::Sub, axes) == kNoValue) return std::nullopt;
  // The zero is a product with the mean and the factors, so that it is still NaN where the sum would be.
  ValueId zero = graph.binary(BinaryOp::Mul, graph[term].inputs[1], graph.constant(0));
  for (const ValueId factor : factors) zero = graph.binary(BinaryOp::Mul, zero, factor);
  return zero;
}

// variance = mean((x - s)^2) - (mean(x) - s)^2, where the shift s is one element of each column. Both means then take
// the same pass. Since s lies within a few deviations of the mean, the subtraction cancels far fewer digits than bf16
// has lost already.
Replacement variance_in_one_pass(Rewriter& graph, const GraphNode& node) {
  if (!node.is(ReduceOp::Mean)) return std::nullopt;
  const Ints& axes = node.as<ReduceAttrs>().axes;
  const ValueId x = centred_operand(graph, graph[node.inputs[0]], BinaryOp::SquaredDifference, axes);
  if (x == kNoValue || axes != Ints::sequence(node.shape().size() - 1) ||
      graph[x].type.elements() < kFewestSummedElements) {
    return std::nullopt;
  }
  Ints middle = Ints::filled(node.shape().size(), 0);
  for (const std::int64_t axis : axes) middle[axis] = graph.shape(x)[axis] / 2;
  const ValueId element = graph.emit({Prim::Slice, node.type, SliceAttrs{middle, Ints::filled(middle.size(), 1)}}, {x});
  const ValueId squares = graph.binary(BinaryOp::SquaredDifference, x, element);
  const ValueId distance = graph.binary(BinaryOp::Sub, graph[node.inputs[0]].inputs[1], element);
  const ValueId variance =
      graph.binary(BinaryOp::Sub, graph.emit(node, {squares}), graph.unary({UnaryOp::Square}, distance));
  return graph.binary(BinaryOp::Max, variance, graph.constant(0));
}

// Where windows overlap, each input would search all of its windows again. The positions are also smaller to keep.
Replacement keep_pool_positions(Rewriter& graph, const GraphNode& node) {
  const auto& [op, window] = node.as<PoolAttrs>();
  bool overlaps = false;
  for (std::size_t axis = 0; axis < window.size.size(); ++axis) overlaps |= window.stride[axis] < window.size[axis];
  if (op != PoolOp::Max || !overlaps || graph[node.inputs[1]].dtype() != DType::Float32 ||
      graph[node.inputs[1]].type.elements() == 0) {
    return std::nullopt;
  }
  const Operation positions = max_pool_positions(node, graph.shape(node.inputs[0]));
  return graph.emit(node, {node.inputs[0], graph.emit(positions, {node.inputs[1]})});
}

// The tensor cores want many channels, and a picture has three. So each row of a window becomes the channels of one
// pixel, and what is left is a convolution with a window of width 1.
class Unfolding {
 public:
  Unfolding(Rewriter& graph, const GraphNode& node)
      : graph_(graph),
        node_(node),
        window_(node.as<ConvAttrs>().window),
        x_(graph.shape(node.inputs[0])),
        y_(node.is(Prim::Conv) ? node.shape() : graph.shape(node.inputs[1])),
        used_(window_.size[1] * x_.back()),
        channels_(round_up(used_, kChannelStep)) {}

  bool pays() const {
    constexpr double kLeastFlops = 4e9;
    return x_.rank() == 4 && node_.as<ConvAttrs>().groups == 1 && x_.back() < 8 && 2 * used_ > channels_ &&
           y_.back() % 8 == 0 && y_.back() >= kChannelStep &&
           2.0 * static_cast<double>(y_.elements() * used_ * window_.size[0]) >= kLeastFlops;
  }

  ValueId emit() {
    ConvAttrs attrs{window_};
    attrs.window.size[1] = attrs.window.stride[1] = attrs.window.dilation[1] = 1;
    attrs.window.pad[1] = 0;
    const Shape rows{window_.size[0], 1, used_, y_.back()}, wide = rows.with(2, channels_);
    const Ints origin = Ints::filled(4, 0), steps = Ints::filled(4, 1);
    if (node_.is(Prim::Conv)) {
      const ValueId filter = graph_.emit({Prim::Pad, {wide}, PadAttrs{origin, steps}},
                                         {graph_.reshape(node_.inputs[1], rows), graph_.constant(0)});
      return graph_.emit({Prim::Conv, node_.type, attrs}, {image(), filter});
    }
    const ValueId gradient = graph_.emit({Prim::ConvGradFilter, {wide}, attrs}, {image(), node_.inputs[1]});
    return graph_.reshape(graph_.emit({Prim::Slice, {rows}, SliceAttrs{origin, steps}}, {gradient}), node_.shape());
  }

 private:
  static constexpr std::int64_t kChannelStep = 32;

  // The indices are computed, so that those of a convolution and of its gradient are one value.
  ValueId image() {
    const auto number = [&](std::int64_t value) {
      const auto narrow = static_cast<std::int32_t>(value);
      return graph_.constant(TensorType{{}, DType::Int32}, Buffer::copy_of(&narrow, sizeof narrow));
    };
    const auto with = [&](ValueId x, BinaryOp op, std::int64_t value) { return graph_.binary(op, x, number(value)); };
    const TensorType all{{y_[2] * channels_}, DType::Int32};
    const ValueId position = graph_.emit({Prim::Iota, all}, {}), channel = with(position, BinaryOp::Mod, channels_);
    const ValueId start = with(with(position, BinaryOp::Div, channels_), BinaryOp::Mul, window_.stride[1]);
    const ValueId tap = with(with(channel, BinaryOp::Div, x_.back()), BinaryOp::Mul, window_.dilation[1]);
    const ValueId column = with(graph_.binary(BinaryOp::Add, start, tap), BinaryOp::Sub, window_.pad[1]);
    const ValueId index =
        graph_.binary(BinaryOp::Add, with(column, BinaryOp::Mul, x_.back()), with(channel, BinaryOp::Mod, x_.back()));
    const ValueId is_used =
        graph_.emit({Prim::Compare, {all.shape, DType::Bool}, CompareOp::Less}, {channel, number(used_)});
    // Gather gives zero outside the row, which is the padding.
    const ValueId indices = graph_.emit({Prim::Select, all}, {is_used, index, number(-1)});
    const ValueId rows = graph_.reshape(node_.inputs[0], {1, x_[0] * x_[1], x_[2] * x_[3], 1});
    const ValueId unfolded = graph_.emit({Prim::Gather, {{1, x_[0] * x_[1], all.elements(), 1}}},
                                         {rows, graph_.reshape(indices, {1, all.elements()})});
    return graph_.reshape(unfolded, {x_[0], x_[1], y_[2], channels_});
  }

  Rewriter& graph_;
  const GraphNode& node_;
  const Window window_;
  const Shape x_, y_;
  const std::int64_t used_, channels_;
};

Replacement unfold_channels(Rewriter& graph, const GraphNode& node) {
  Unfolding unfolding(graph, node);
  return unfolding.pays() ? Replacement(unfolding.emit()) : std::nullopt;
}

// Sorted by their roots.
constexpr plan::Rule kCudaTrainingRules[] = {
    {"simplify_moments", Prim::Reduce, drop_sum_of_deviations},
    {"simplify_moments", Prim::Reduce, variance_in_one_pass},
    {"unfold_channels", Prim::Conv, unfold_channels},
    {"unfold_channels", Prim::ConvGradFilter, unfold_channels},
    {"keep_pool_positions", Prim::PoolGrad, keep_pool_positions},
};

}  // namespace

void rewrite_for_training(Graph& graph, const PlanOptions& options, const Target& target) {
  const bool is_mixed = usable_precision(options, target) == Precision::Bf16 && options.allows("store_bf16");
  std::vector<plan::Rule> rules;
  for (const plan::Rule& rule : kCudaTrainingRules) {
    const auto is_root = [&](const GraphNode& node) { return node.is(rule.root); };
    if (!options.allows(rule.name) || std::none_of(graph.nodes.begin(), graph.nodes.end(), is_root)) continue;
    if (rule.apply == variance_in_one_pass && !is_mixed) continue;
    if (rule.apply == unfold_channels && !(is_mixed && options.allows("cudnn") && target.has_cudnn())) continue;
    rules.push_back(rule);
  }
  if (!rules.empty() && Rewriter::rewrite(graph, rules, options)) plan::remove_dead_nodes(graph);
}

bool is_column_sum(const Graph& graph, const GraphNode& node) {
  if ((!node.is(ReduceOp::Sum) && !node.is(ReduceOp::Mean)) || node.dtype() != DType::Float32) return false;
  const Shape& shape = graph[node.inputs[0]].shape();
  const Ints& axes = node.as<ReduceAttrs>().axes;
  if (axes.empty() || shape.elements() < kFewestSummedElements) return false;
  const std::int64_t columns = node.type.elements();
  return shape.drop_first(static_cast<int>(axes.back()) + 1).elements() == columns && columns % 8 == 0 &&
         shape.elements() / columns >= kFewestSummedRows;
}

}  // namespace weft::cuda
