#include "converter/tfjs_ops.h"
#include "core/check.h"
#include "weft/ops/shape.h"

namespace weft::converter {
namespace {

/// The same values in another arrangement.
Value moved(Builder& graph, const char* op, const Values& inputs, const Sizes& shape) {
  Value result = graph.add(op, inputs, inputs[0].dtype, shape);
  result.limit = inputs[0].limit;
  return result;
}

void refuse_strings(const Value& x, const char* what) {
  if (x.dtype == DType::String) fail("TF.js cannot {} strings", what);
}

/// Makes the steps positive, and gives the axes on which they were not.
Ints turn_forwards(Ints& steps, std::size_t rank) {
  if (steps.empty()) steps = Ints::filled(rank, 1);
  Ints backwards;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (steps[axis] < 0) backwards.push_back(static_cast<std::int64_t>(axis));
    steps[axis] = std::abs(steps[axis]);
  }
  return backwards;
}

/// The length of a run in which `count` values lie `step` apart, where `room` is left on the axis.
Size run_length(const Size& room, const Size& count, std::int64_t step) {
  const Size shortest = (count - 1) * step + 1;
  if (step == 1 || count.is_fixed()) return shortest;
  // As in x[a:-b:step].
  const std::int64_t margin = larger(room - shortest - (step - 1), 0).most();
  return (room - margin + (step - 1)) / step == count ? room - margin : shortest;
}

/// As x[:3] or x[-3:] on a free axis, which may be shorter than that. Absent for any other slice.
std::optional<Value> clipped_slice(Builder& graph, const Value& x, const Sizes& begin, const Sizes& shape) {
  Sizes from, to;
  std::int64_t to_the_end = 0;
  bool clips = false;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Size end = begin[axis] + shape[axis];
    from.push_back(begin[axis].is_fixed() ? begin[axis] : begin[axis] - x.shape[axis]);
    to.push_back(end.is_fixed() ? end : end - x.shape[axis]);
    if (end == x.shape[axis]) to_the_end |= std::int64_t{1} << axis;
    clips = clips || (!x.shape[axis].is_fixed() && shape[axis].is_fixed() && shape[axis] != 1);
  }
  if (!clips || !fixed_shape(from) || !fixed_shape(to) || x.dtype == DType::String) return std::nullopt;
  return graph.add("StridedSlice", {x, graph.sizes(from), graph.sizes(to), graph.sizes(Sizes(shape.size(), 1))},
                   x.dtype, shape, {int_attr("end_mask", to_the_end)});
}

Value pad_ends(Builder& graph, const Value& x, const Value& fill, const Sizes& before, const Sizes& shape) {
  if (shape == x.shape) return x;
  refuse_strings(x, "pad");
  Sizes amounts;
  for (int axis = 0; axis < x.rank(); ++axis)
    amounts.insert(amounts.end(), {before[axis], shape[axis] - before[axis] - x.shape[axis]});
  const Value pairs = reshape(graph, graph.sizes(amounts), {x.rank(), 2});
  return graph.add("PadV2", {x, pairs, reshape(graph, fill, {})}, x.dtype, shape);
}

/// Puts `step - 1` fills after each value.
Value spread(Builder& graph, const Value& x, const Value& fill, int axis, std::int64_t step) {
  const std::span<const Size> sizes = x.shape;
  const Size outer = product(sizes.first(axis + 1)), inner = product(sizes.subspan(axis + 1));
  const Value rows = pad_ends(graph, reshape(graph, x, {outer, 1, inner}), fill, {0, 0, 0}, {outer, step, inner});
  Sizes shape = x.shape;
  shape[axis] = shape[axis] * step;
  return reshape(graph, rows, shape);
}

}  // namespace

Value iota(Builder& graph, const Size& count) {
  Value positions = graph.add("Range", {graph.size(0), graph.size(count), graph.size(1)}, DType::Int32, {count},
                              {type_attr("Tidx", DType::Int32)});
  positions.limit = count;
  return positions;
}

Value reshape(Builder& graph, const Value& x, const Sizes& shape) {
  if (x.shape == shape) return x;
  if (x.constant.defined()) {
    Value result = constant(weft::reshape(x.constant, *fixed_shape(shape)));
    result.limit = x.limit;
    return result;
  }
  // TF.js works out one size by itself.
  Sizes written = shape;
  auto left_out = std::find_if(written.begin(), written.end(), [&](const Size& size) { return !graph.knows(size); });
  if (left_out == written.end())
    left_out = std::find_if(written.begin(), written.end(), [](const Size& size) { return !size.is_fixed(); });
  if (left_out != written.end()) *left_out = -1;
  Value source = x;
  if (!x.unshaped.empty()) source.node = x.unshaped;
  Value result = moved(graph, "Reshape", {source, graph.sizes(written)}, shape);
  result.unshaped = source.node;
  return result;
}

Value transpose(Builder& graph, const Value& x, const Ints& permutation) {
  if (x.constant.defined()) return constant(weft::transpose(x.constant, permutation));
  Sizes shape;
  for (const std::int64_t axis : permutation) shape.push_back(x.shape[axis]);
  return moved(graph, "Transpose", {x, graph.sizes(sizes_of(permutation))}, shape);
}

Value broadcast(Builder& graph, const Value& x, const Sizes& shape) {
  return x.shape == shape ? x : moved(graph, "BroadcastTo", {x, graph.sizes(shape)}, shape);
}

Value reverse(Builder& graph, const Value& x, const Ints& axes) {
  if (axes.empty()) return x;
  if (x.constant.defined()) return constant(weft::reverse(x.constant, axes));
  refuse_strings(x, "reverse");
  return moved(graph, "ReverseV2", {x, graph.sizes(sizes_of(axes))}, x.shape);
}

Value slice(Builder& graph, const Value& x, Sizes begin, const Sizes& shape, Ints steps) {
  const Ints backwards = turn_forwards(steps, shape.size());
  for (const std::int64_t axis : backwards) begin[axis] = x.shape[axis] - 1 - begin[axis];
  Value result = reverse(graph, x, backwards);
  Sizes runs, written;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Size room = x.shape[axis] - begin[axis];
    runs.push_back(run_length(room, shape[axis], steps[axis]));
    written.push_back(runs.back() == room ? -1 : runs.back());
  }
  if (runs != x.shape) {
    const std::optional<Shape> start = fixed_shape(begin), size = fixed_shape(runs);
    if (const std::optional<Value> clipped = clipped_slice(graph, result, begin, runs); clipped && runs == shape)
      return *clipped;
    result = result.constant.defined() && start && size
                 ? constant(weft::slice(result.constant, *start, *size))
                 : moved(graph, "Slice", {result, graph.sizes(begin), graph.sizes(written)}, runs);
  }
  if (runs == shape) return result;
  refuse_strings(x, "take every other of some");
  const Value zeros = graph.sizes(Sizes(shape.size(), 0));
  const std::int64_t all_axes = (std::int64_t{1} << shape.size()) - 1;
  return graph.add("StridedSlice", {result, zeros, zeros, graph.sizes(sizes_of(steps))}, x.dtype, shape,
                   {int_attr("end_mask", all_axes)});
}

Value slice_axis(Builder& graph, const Value& x, int axis, const Size& begin, const Size& count) {
  Sizes start(x.shape.size(), 0), shape = x.shape;
  start[axis] = begin;
  shape[axis] = count;
  return slice(graph, x, start, shape);
}

Value pad(Builder& graph, const Value& x, const Value& fill, Sizes begin, const Sizes& shape, Ints steps) {
  const Ints backwards = turn_forwards(steps, shape.size());
  for (const std::int64_t axis : backwards) begin[axis] = begin[axis] - (x.shape[axis] - 1) * steps[axis];
  Value result = reverse(graph, x, backwards);
  Sizes before, whole, skipped;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (steps[axis] > 1) result = spread(graph, result, fill, axis, steps[axis]);
    before.push_back(larger(begin[axis], 0));
    skipped.push_back(before.back() - begin[axis]);
    // The same amount in all traces, even if some need less, so that it takes no formula.
    const std::int64_t after = larger(shape[axis] - begin[axis] - result.shape[axis], 0).most();
    const Size exact = larger(before.back() + result.shape[axis], skipped.back() + shape[axis]);
    const bool has_formula = graph.knows(exact - before.back() - result.shape[axis]);
    whole.push_back(has_formula ? exact : before.back() + result.shape[axis] + after);
  }
  return slice(graph, pad_ends(graph, result, fill, before, whole), skipped, shape);
}

Value concat(Builder& graph, const Values& parts, int axis) {
  if (parts.size() == 1) return parts[0];
  Sizes shape = parts[0].shape;
  for (std::size_t i = 1; i < parts.size(); ++i) shape[axis] = shape[axis] + parts[i].shape[axis];
  Values inputs = parts;
  inputs.push_back(graph.size(axis));
  return graph.add("ConcatV2", inputs, parts[0].dtype, shape, {int_attr("N", std::ssize(parts))});
}

}  // namespace weft::converter
