// A short loop is unrolled, so that TF.js's `predict` runs the model. Any other becomes a While.
#include "converter/lowering.h"
#include "converter/tfjs_ops.h"

namespace weft::converter {
namespace {

constexpr std::int64_t kMostUnrolledNodes = 4000;

Sizes with_first_axis(const Size& size, Sizes shape) {
  shape.insert(shape.begin(), size);
  return shape;
}

Sizes row_shape(const Value& sequence) { return {sequence.shape.begin() + 1, sequence.shape.end()}; }

struct LoopParts {
  Traces bodies;
  Size steps;
  Values states;
  Values sequences;
  Values invariants;
  /// The next states, and then the values that are stacked.
  std::vector<ValueId> wanted;

  Values step(Builder& graph, Values inputs, const Values& rows, const Values& others) const {
    inputs.insert(inputs.end(), rows.begin(), rows.end());
    inputs.insert(inputs.end(), others.begin(), others.end());
    return lower(graph, bodies, inputs, wanted);
  }
};

/// `unrolled` and `as_while` give a value for each of `wanted`.
Values unrolled(Builder& graph, const LoopParts& loop) {
  const std::int64_t steps = loop.steps[0];
  const std::size_t count = loop.states.size();
  Values unpacked;
  for (const Value& sequence : loop.sequences) {
    unpacked.push_back(graph.add("Unpack", {sequence}, sequence.dtype, row_shape(sequence),
                                 {int_attr("num", steps), int_attr("axis", 0)}));
  }
  Values results = loop.states;
  std::vector<Values> collected(loop.wanted.size() - count);
  for (int index = 0; index < steps; ++index) {
    Values rows;
    for (const Value& first : unpacked) rows.push_back(graph.output(first, index, first.dtype, first.shape));
    results = loop.step(graph, results, rows, loop.invariants);
    for (std::size_t i = 0; i < collected.size(); ++i) collected[i].push_back(results[count + i]);
    results.resize(count);
  }
  for (const Values& rows : collected) {
    results.push_back(graph.add("Pack", rows, rows[0].dtype, with_first_axis(steps, rows[0].shape),
                                {int_attr("N", steps), int_attr("axis", 0)}));
  }
  return results;
}

// TF.js frees what a function has put in a TensorList when that function ends. So rows are appended to a tensor.
Values as_while(Builder& graph, const LoopParts& loop) {
  const std::size_t count = loop.states.size();
  Values carried = {graph.size(0), graph.size(loop.steps)};
  const std::size_t first_state = carried.size();
  carried.insert(carried.end(), loop.states.begin(), loop.states.end());
  // The stacked results start with a row of zeros, which is cut off after the loop.
  for (std::size_t i = count; i < loop.wanted.size(); ++i) {
    const TracedNode row{loop.bodies, loop.wanted[i]};
    const DType dtype = row->dtype() == DType::Complex64 ? DType::Float32 : tfjs_dtype(row->dtype());
    carried.push_back(broadcast(graph, number(0, dtype), with_first_axis(1, row.shape())));
  }

  Builder body(graph.parts());
  Values next;
  for (const Value& value : carried) next.push_back(body.argument(value));
  const auto pass = [&](const Value& value) {
    if (value.constant.defined()) return value;
    carried.push_back(value);
    return next.emplace_back(body.argument(value));
  };
  const Value index = next[0];
  Values rows, others;
  for (const Value& sequence : loop.sequences) {
    Values begin(sequence.shape.size(), body.size(0));
    begin[0] = index;
    const Value start = body.add("Pack", begin, DType::Int32, {sequence.rank()}, {int_attr("N", sequence.rank())});
    const Value row =
        body.add("Slice", {pass(sequence), start, body.sizes(with_first_axis(1, Sizes(begin.size() - 1, -1)))},
                 sequence.dtype, with_first_axis(1, row_shape(sequence)));
    rows.push_back(reshape(body, row, row_shape(sequence)));
  }
  for (const Value& invariant : loop.invariants) others.push_back(pass(invariant));
  const auto states = next.begin() + static_cast<std::ptrdiff_t>(first_state);
  const Values stepped = loop.step(body, {states, states + static_cast<std::ptrdiff_t>(count)}, rows, others);
  next[0] = apply(body, "AddV2", {index, body.size(1)});
  for (std::size_t i = 0; i < stepped.size(); ++i) {
    Value& slot = next[first_state + i];
    slot = i < count ? stepped[i] : concat(body, {slot, reshape(body, stepped[i], slot.shape)}, 0);
  }

  Builder condition(graph.parts());
  Values seen;
  for (const Value& value : carried) seen.push_back(condition.argument(value));
  const Value goes_on = compare(condition, CompareOp::Less, seen[0], seen[1]);
  const Value node = graph.add("StatelessWhile", carried, DType::Int32, {},
                               {condition.finish_function("cond", {goes_on}), body.finish_function("body", next)});
  Values results;
  for (std::size_t i = 0; i < stepped.size(); ++i) {
    const Sizes shape = i < count ? stepped[i].shape : with_first_axis(loop.steps + 1, stepped[i].shape);
    const Value result = graph.output(node, static_cast<int>(first_state + i), stepped[i].dtype, shape);
    results.push_back(i < count ? result : slice_axis(graph, result, 0, 1, loop.steps));
  }
  return results;
}

}  // namespace

Values lower_loop(Builder& graph, const TracedNode& loop, const Values& operands,
                  const std::vector<LoopResultAttrs>& results) {
  const auto& attrs = loop->as<LoopAttrs>();
  const auto sequences = operands.begin() + attrs.states, invariants = sequences + attrs.sequences;
  LoopParts parts{.steps = loop.size([](const GraphNode& each) { return each.as<LoopAttrs>().steps; }),
                  .states = {operands.begin(), sequences},
                  .sequences = {sequences, invariants},
                  .invariants = {invariants, operands.end()},
                  .wanted = attrs.body->outputs};
  for (std::size_t trace = 0; trace < loop.traces.size(); ++trace)
    parts.bodies.push_back(loop.in(trace).as<LoopAttrs>().body.get());
  const Ints backwards = attrs.reverse ? Ints(0) : Ints();
  for (Value& sequence : parts.sequences) sequence = reverse(graph, sequence, backwards);

  std::vector<int> places;
  for (const auto& [value, stacked] : results) {
    const auto found = std::find(parts.wanted.begin() + (stacked ? attrs.states : 0), parts.wanted.end(), value);
    places.push_back(static_cast<int>(found - parts.wanted.begin()));
    if (found == parts.wanted.end()) parts.wanted.push_back(value);
  }
  const bool is_short = parts.steps.is_fixed() && parts.steps[0] * attrs.body->size() <= kMostUnrolledNodes;
  const Values given = is_short ? unrolled(graph, parts) : as_while(graph, parts);
  Values values;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Value& value = given[places[i]];
    if (results[i].stacked) {
      values.push_back(reverse(graph, value, backwards));
    } else if (places[i] < attrs.states) {
      values.push_back(value);
    } else {
      values.push_back(reshape(graph, slice_axis(graph, value, 0, parts.steps - 1, 1), row_shape(value)));
    }
  }
  return values;
}

}  // namespace weft::converter
