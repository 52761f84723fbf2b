#include "engine/record.h"

#include <cmath>

#include "core/check.h"
#include "core/text.h"
#include "engine/immediate.h"
#include "engine/loop_trace.h"
#include "engine/pending_work.h"
#include "engine/settings.h"
#include "engine/thread_state.h"

namespace weft {
namespace {

// Past this, a chain of pending work is computed although nothing has read it.
constexpr std::int32_t kDeepestPendingChain = 8192;

thread_local std::vector<RecordListener*> record_listeners;
constinit thread_local std::size_t hidden_listeners = 0;

Tensor record_pending(Operation op, std::span<const Tensor> inputs) {
  bound_pending_work();
  Tensor result = Node::pending(std::move(op), {inputs.begin(), inputs.end()});
  Node& node = Node::of(result);
  for (const Tensor& input : inputs) {
    const Node& operand = Node::of(input);
    if (operand.is_stored()) continue;
    node.trace = std::max(node.trace, operand.trace);
    node.depth = std::max(node.depth, operand.depth + 1);
  }
  note_pending_work(node, inputs);
  if (node.trace == 0 && node.depth > kDeepestPendingChain && !node.is(Prim::Loop)) buffer_of(result);
  return result;
}

/// No plan holds strings, but a listener such as the converter may want to see what is done with traced ones.
bool moves_traced_strings(const Operation& op, std::span<const Tensor> inputs) {
  return op.dtype() == DType::String && !RecordListener::active().empty() &&
         std::any_of(inputs.begin(), inputs.end(), is_traced);
}

Tensor record_node(Operation op, std::span<const Tensor> inputs) {
  if (moves_traced_strings(op, inputs)) return record_pending(std::move(op), inputs);
  BufferPtr value;
  if (op.type.bytes() == 0) {
    value = Buffer::allocate(0);
  } else if (op.is(Prim::Reshape) && (Node::of(inputs[0]).is_stored() || op.dtype() == DType::String)) {
    value = buffer_of(inputs[0]);
  } else if (op.dtype() == DType::String ||
             (!thread_state.always_plan && (is_trivial(op, inputs) || is_contiguous_slice(op, inputs)))) {
    value = compute_on_host(op, inputs);
  } else {
    return record_pending(std::move(op), inputs);
  }
  return Node::stored(std::move(op.type), std::move(value));
}

void check_for_nan(const Operation& op, std::span<const Tensor> inputs, const Tensor& output) {
  if (is_traced(output)) return;
  buffer_of(output);
  if (output.dtype() != DType::Float32) return;
  const std::span<const float> values = output.data();
  const auto nan = std::find_if(values.begin(), values.end(), [](float value) { return std::isnan(value); });
  if (nan == values.end()) return;
  const std::string operands = join_each(inputs, [](const Tensor& input) { return to_string(type_of(input)); });
  fail("debug mode: {}({}) gave NaN at element {} of {}", name_of(op), operands, nan - values.begin(), op.shape());
}

}  // namespace

Tensor record(Operation op, std::span<const Tensor> inputs) {
  if (thread_state.run.cancelled != nullptr) thread_state.run.throw_if_cancelled();
  const bool debug = settings().flags.debug;
  if (!debug && RecordListener::active().empty()) return record_node(std::move(op), inputs);
  Tensor output = record_node(op, inputs);
  if (debug) check_for_nan(op, inputs, output);
  for (RecordListener* listener : RecordListener::active()) listener->on_record(op, inputs, output);
  return output;
}

RecordListener::RecordListener() { record_listeners.push_back(this); }
RecordListener::~RecordListener() { std::erase(record_listeners, this); }

std::span<RecordListener* const> RecordListener::active() {
  return std::span(record_listeners).subspan(std::min(hidden_listeners, record_listeners.size()));
}

PauseListeners::PauseListeners() : hidden_before_(hidden_listeners) {
  // A loop's gradient is taken from the graph of its body, which does not show that some ops were hidden from the tape.
  // So such a body has to be unrolled.
  if (!RecordListener::active().empty()) LoopTrace::refuse_in_step("hide work from a gradient tape");
  hidden_listeners = record_listeners.size();
}
PauseListeners::~PauseListeners() { hidden_listeners = hidden_before_; }

FreshThreadState::FreshThreadState() : outer_(std::exchange(thread_state, {})) { pause_.emplace(); }

FreshThreadState::~FreshThreadState() { thread_state = outer_; }

}  // namespace weft
