#include "onnx/op_call.h"
#include "ops/scan.h"
#include "weft/limits.h"
#include "weft/ops/creation.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/shape.h"

namespace weft::onnx {
namespace {

Values identity_op(OpCall& call) { return {std::move(call.value(0))}; }

const Tensor& tensor_result(const Values& results, std::size_t position) {
  if (position >= results.size() || !results[position].tensor.defined())
    fail("output {} of its body must be a tensor", position);
  return results[position].tensor;
}

bool is_true_now(const Tensor& condition) { return cast(condition, DType::Bool).item<bool>(); }

Values if_op(OpCall& call) {
  return call.call(call.graph_attr(is_true_now(call[0]) ? "then_branch" : "else_branch"), {});
}

/// What a loop gathers from its iterations. It is a Handle so that the loop reroller can track it as a list.
struct ScanOutput : runner::Handle {
  /// Each has the iterations on its first axis.
  Tensors parts;
};

/// What a loop that never ran gives for a scan output. Sizes that the graph leaves open are 0.
Tensor empty_scan_output(const ValueInfo& declared) {
  Shape shape = Shape{0}.append(declared.shape.value_or(Shape{}));
  std::replace(shape.begin(), shape.end(), -1, 0);
  return zeros(shape, dtype_for(declared.type).value_or(DType::Float32));
}

Values loop_op(OpCall& call) {
  runner::Interpreter& interpreter = call.interpreter();
  const Subgraph& body = call.graph_attr("body");
  const std::int64_t most = call.has(0) ? call.integer(0) : INT64_MAX;
  // The body takes the iteration, the condition and the values that are carried, and gives the last two and more.
  Values state{int64_tensor(0, {}), call.has(1) ? call[1] : Tensor(true)};
  for (int input = 2; input < call.count(); ++input) state.push_back(std::move(call.value(input)));
  const std::size_t carried = state.size() - 1;
  if (body.outputs.size() < carried) fail("its body needs {} outputs, and has {}", carried, body.outputs.size());
  std::vector<ScanOutput> scanned(body.outputs.size() - carried);

  const auto goes_on = [&](const Values& now) {
    return logical_and(now[0].tensor < int64_tensor(most, {}), reshape(cast(tensor_result(now, 1), DType::Bool), {}));
  };
  const auto iterate = [&](Values now, const auto& gather) {
    const Tensor iteration = now[0].tensor;
    Values next = call.call(body, std::move(now));
    for (std::size_t i = 0; i < scanned.size(); ++i) gather(scanned[i], iteration, tensor_result(next, carried + i));
    next.resize(carried);
    next.insert(next.begin(), iteration + 1);
    return next;
  };
  for (runner::Interpreter::Loop loop(interpreter); is_true_now(goes_on(state));) {
    state = iterate(std::exchange(state, {}), [&](ScanOutput& output, const Tensor&, const Tensor& item) {
      interpreter.keep_past_iteration(output.parts.emplace_back(expand_dims(item, 0)));
    });
    for (const Value& value : state) interpreter.keep_past_iteration(value.tensor);
    loop.end_iteration();
    loop.roll(state, [&](Values symbolic) {
      runner::LoopReroller& reroller = *interpreter.reroller();
      reroller.set_condition(goes_on(symbolic));
      return iterate(std::move(symbolic), [&](ScanOutput& output, const Tensor& iteration, const Tensor& item) {
        reroller.note_write(output, iteration, most, item,
                            [&output](const Ints&, const Tensor& rows) { output.parts.push_back(rows); });
      });
    });
  }
  state.erase(state.begin(), state.begin() + 2);
  for (std::size_t i = 0; i < scanned.size(); ++i) {
    state.emplace_back(scanned[i].parts.empty() ? empty_scan_output(body.outputs[carried + i])
                                                : concat(scanned[i].parts));
  }
  return state;
}

/// An entry of a list of axes or directions, which may be left out for zeros.
std::int64_t scan_setting(const OpCall& call, std::string_view name, std::size_t position) {
  const std::vector<std::int64_t>& values = call.list_attr(name).ints;
  if (!values.empty() && position >= values.size()) fail("attribute '{}' has too few entries", name);
  return values.empty() ? 0 : values[position];
}

/// Gives the last states, and then the stacked outputs.
Tensors scan_over(const OpCall& call, const Tensors& inputs) {
  const Subgraph& body = call.graph_attr("body");
  const std::int64_t sequence_count = call.int_attr("num_scan_inputs");
  if (sequence_count < 1 || sequence_count > std::ssize(inputs) ||
      inputs.size() - sequence_count > body.outputs.size()) {
    fail("num_scan_inputs is {}, with {} inputs and {} outputs", sequence_count, inputs.size(), body.outputs.size());
  }
  const Tensors states(inputs.begin(), inputs.end() - sequence_count);
  Tensors sequences(inputs.end() - sequence_count, inputs.end());
  for (std::size_t i = 0; i < sequences.size(); ++i) {
    sequences[i] =
        move_axis(sequences[i], Check{}.axis(scan_setting(call, "scan_input_axes", i), sequences[i].rank()), 0);
    if (scan_setting(call, call.opset() < 9 ? "directions" : "scan_input_directions", i) != 0)
      sequences[i] = reverse(sequences[i], 0);
    if (sequences[i].dim(0) != sequences[0].dim(0))
      fail("its sequences have the lengths {} and {}", sequences[0].dim(0), sequences[i].dim(0));
  }
  // For empty sequences, one step is run on zeros to find the shapes of the outputs.
  const std::int64_t length = sequences[0].dim(0);
  if (length > limits().loop_iterations) fail("{} steps are too many (limits().loop_iterations)", length);
  for (Tensor& sequence : sequences)
    sequence = length == 0 ? zeros(sequence.shape().with(0, 1), sequence.dtype()) : sequence;
  const Scan scan(states, sequences, [&](const Tensors& before, const Tensors& rows) {
    Values arguments = runner::values_of(before);
    arguments.insert(arguments.end(), rows.begin(), rows.end());
    const Values results = call.call(body, std::move(arguments));
    Scan::StepResult step;
    for (std::size_t i = 0; i < results.size(); ++i)
      (i < before.size() ? step.states : step.outputs).push_back(tensor_result(results, i));
    return step;
  });
  Tensors results = length == 0 ? states : scan.final_states();
  for (std::size_t i = 0; i < body.outputs.size() - states.size(); ++i) {
    Tensor stacked = slice_axis(scan.stacked(i), 0, 0, length);
    if (scan_setting(call, "scan_output_directions", i) != 0) stacked = reverse(stacked, 0);
    results.push_back(move_axis(stacked, 0, Check{}.axis(scan_setting(call, "scan_output_axes", i), stacked.rank())));
  }
  return results;
}

/// Opset 8 has a batch axis first, and lengths for its sequences.
Tensors batched_scan_op(OpCall& call) {
  const Tensors inputs = call.tensors(1);
  const std::int64_t batch = call[1].dim(0), first_sequence = std::ssize(inputs) - call.small_attr("num_scan_inputs");
  if (batch == 0 || batch > limits().loop_iterations) fail("a batch of {} is not supported", batch);
  const Ints lengths =
      call.has(0) ? runner::integers_of(reshape(call[0], {batch})) : Ints::filled(batch, inputs.back().dim(1));
  std::vector<Tensors> parts;
  for (std::int64_t item = 0; item < batch; ++item) {
    Tensors own;
    for (const Tensor& input : inputs) {
      const Tensor row = squeeze(slice_axis(input, 0, item, 1), 0);
      own.push_back(std::ssize(own) < first_sequence ? row : slice_axis(row, 0, 0, lengths[item]));
    }
    const Tensors results = scan_over(call, own);
    parts.resize(results.size());
    for (std::int64_t i = 0; i < std::ssize(results); ++i) {
      Paddings rest(results[i].rank());
      if (i >= first_sequence) rest[0].second = inputs.back().dim(1) - lengths[item];
      parts[i].push_back(pad(results[i], rest));
    }
  }
  Tensors outputs;
  for (const Tensors& rows : parts) outputs.push_back(stack(rows));
  return outputs;
}

}  // namespace

OpDefs control_ops() {
  static constexpr OpDef kOps[] = {
      {"Identity", {1}, 1, "", identity_op},
      {"If", {1}, 1, "then_branch! else_branch!", if_op},
      {"Loop", {1}, kManyInputs, "body!", loop_op},
      {"Scan", {8, 8}, kManyInputs, "body! num_scan_inputs! directions", batched_scan_op},
      {"Scan",
       {9},
       kManyInputs,
       "body! num_scan_inputs! scan_input_axes scan_input_directions scan_output_axes scan_output_directions",
       +[](OpCall& call) { return scan_over(call, call.tensors()); }},
  };
  return kOps;
}

}  // namespace weft::onnx
