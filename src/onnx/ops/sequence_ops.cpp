// Sequences and optionals.
#include "core/node.h"
#include "onnx/op_call.h"
#include "weft/ops/shape.h"

namespace weft::onnx {
namespace {

struct Sequence : runner::Handle {
  Tensors items;
};

Values sequence_of(const OpCall& call, Tensors items) {
  for (const Tensor& item : items) call.interpreter().keep_past_iteration(item);
  auto sequence = std::make_shared<Sequence>();
  sequence->items = std::move(items);
  return {Value(std::move(sequence))};
}

Tensors& items_of(const OpCall& call, int input) {
  auto* sequence = dynamic_cast<Sequence*>(call.value(input).handle.get());
  if (sequence == nullptr) fail("input {} is not a sequence", input);
  return sequence->items;
}

/// Input 0, to be changed. It is copied unless nothing else holds it, so that a loop appends in constant time.
Tensors& own_items(const OpCall& call) {
  if (call.value(0).handle.use_count() > 1) {
    auto copy = std::make_shared<Sequence>();
    copy->items = items_of(call, 0);
    call.value(0).handle = std::move(copy);
  }
  return items_of(call, 0);
}

/// In [0, size + beyond). A negative position counts from the end, and the default is the last that is allowed.
std::int64_t sequence_position(const OpCall& call, int input, std::int64_t size, std::int64_t beyond) {
  const std::int64_t given = call.has(input) ? call.integer(input) : size + beyond - 1;
  if (given < -size || given >= size + beyond) fail("position {} is outside a sequence of {}", given, size);
  return given < 0 ? given + size : given;
}

Tensor sequence_at_op(OpCall& call) {
  const Tensors& items = items_of(call, 0);
  return items[sequence_position(call, 1, std::ssize(items), 0)];
}

Values sequence_insert_op(OpCall& call) {
  Tensors& items = own_items(call);
  items.insert(items.begin() + sequence_position(call, 2, std::ssize(items), 1), call[1]);
  call.interpreter().keep_past_iteration(call[1]);
  return {std::move(call.value(0))};
}

Values sequence_erase_op(OpCall& call) {
  Tensors& items = own_items(call);
  items.erase(items.begin() + sequence_position(call, 1, std::ssize(items), 0));
  return {std::move(call.value(0))};
}

Values split_to_sequence_op(OpCall& call) {
  const Tensor& x = call[0];
  const int axis = call.axis_attr("axis", x.rank());
  if (call.has(1) && call[1].rank() > 0) return sequence_of(call, split_sizes(x, call.ints(1), axis));
  const std::int64_t size = call.has(1) ? call.integer(1) : 1;
  if (size <= 0) fail("the size of the parts must be positive, and is {}", size);
  runner::require_room(x.dim(axis) / size, sizeof(Node));
  if (!call.has(1) && !call.bool_attr("keepdims")) return sequence_of(call, unstack(x, axis));
  Ints sizes = Ints::filled(x.dim(axis) / size, size);
  if (x.dim(axis) % size != 0) sizes.push_back(x.dim(axis) % size);
  return sequence_of(call, split_sizes(x, sizes, axis));
}

Tensor concat_from_sequence_op(OpCall& call) {
  const int axis = call.small_attr("axis");
  return call.bool_attr("new_axis") ? stack(items_of(call, 0), axis) : concat(items_of(call, 0), axis);
}

Values sequence_map_op(OpCall& call) {
  const Subgraph& body = call.graph_attr("body");
  const std::size_t length = items_of(call, 0).size();
  std::vector<Tensors> outputs(body.outputs.size());
  for (std::size_t position = 0; position < length; ++position) {
    Values arguments;
    for (int input = 0; input < call.count(); ++input) {
      const bool is_sequence = call.value(input).handle != nullptr;
      if (is_sequence && items_of(call, input).size() != length)
        fail("its sequences have the lengths {} and {}", length, items_of(call, input).size());
      arguments.emplace_back(is_sequence ? items_of(call, input)[position] : call[input]);
    }
    const Values results = call.call(body, std::move(arguments));
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (!results[i].tensor.defined()) fail("output {} of its body must be a tensor", i);
      outputs[i].push_back(results[i].tensor);
    }
  }
  Values sequences;
  for (Tensors& items : outputs) sequences.push_back(sequence_of(call, std::move(items))[0]);
  return sequences;
}

// An optional is its value itself, or else is like an input that was left out.

Values optional_op(OpCall& call) { return {call.has(0) ? std::move(call.value(0)) : Value::token()}; }

Values optional_get_element_op(OpCall& call) {
  if (!call.has(0)) fail("the optional has no value");
  return {std::move(call.value(0))};
}

}  // namespace

OpDefs sequence_ops() {
  static constexpr OpDef kOps[] = {
      {"ConcatFromSequence", {11}, 1, "axis! new_axis=0", concat_from_sequence_op},
      {"Optional", {15}, 1, "type", optional_op},
      {"OptionalGetElement", {15}, 1, "", optional_get_element_op},
      {"OptionalHasElement", {15}, 1, "", +[](OpCall& call) { return Tensor(call.has(0)); }},
      {"SequenceAt", {11}, 2, "", sequence_at_op},
      {"SequenceConstruct", {11}, kManyInputs, "", +[](OpCall& call) { return sequence_of(call, call.tensors()); }},
      {"SequenceEmpty", {11}, 0, "dtype", +[](OpCall& call) { return sequence_of(call, {}); }},
      {"SequenceErase", {11}, 2, "", sequence_erase_op},
      {"SequenceInsert", {11}, 3, "", sequence_insert_op},
      {"SequenceLength", {11}, 1, "", +[](OpCall& call) { return int64_tensor(items_of(call, 0).size(), {}); }},
      {"SequenceMap", {17}, kManyInputs, "body!", sequence_map_op},
      {"SplitToSequence", {11}, 2, "axis=0 keepdims=1", split_to_sequence_op},
  };
  return kOps;
}

}  // namespace weft::onnx
