#include <functional>

#include "core/text.h"
#include "onnx/op_call.h"
#include "ops/primitives.h"
#include "ops/scan.h"
#include "weft/ops/creation.h"
#include "weft/ops/indexing.h"
#include "weft/ops/linalg.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/nn.h"
#include "weft/ops/shape.h"

namespace weft::onnx {
namespace {

using GateActivation = std::function<Tensor(const Tensor&)>;

struct GateActivationRow {
  std::string_view name;
  /// The defaults of those that it takes.
  std::optional<float> alpha;
  std::optional<float> beta;
  Tensor (*apply)(const Tensor& x, float alpha, float beta);
};

constexpr GateActivationRow kGateActivations[] = {
    {"sigmoid", {}, {}, [](const Tensor& x, float, float) { return sigmoid(x); }},
    {"tanh", {}, {}, [](const Tensor& x, float, float) { return tanh(x); }},
    {"relu", {}, {}, [](const Tensor& x, float, float) { return relu(x); }},
    {"softsign", {}, {}, [](const Tensor& x, float, float) { return softsign(x); }},
    {"softplus", {}, {}, [](const Tensor& x, float, float) { return softplus(x); }},
    {"elu", 1.0F, {}, [](const Tensor& x, float alpha, float) { return elu(x, alpha); }},
    {"leakyrelu", 0.01F, {}, [](const Tensor& x, float alpha, float) { return leaky_relu(x, alpha); }},
    {"thresholdedrelu", 1.0F, {}, [](const Tensor& x, float alpha, float) { return where(x > alpha, x, 0.0F); }},
    {"hardsigmoid", 0.2F, 0.5F, hard_sigmoid},
    {"affine", 1.0F, 0.0F, [](const Tensor& x, float alpha, float beta) { return x * alpha + beta; }},
    {"scaledtanh", 1.0F, 1.0F, [](const Tensor& x, float alpha, float beta) { return tanh(x * beta) * alpha; }},
};

/// `defaults` for each direction. Each activation takes the next alpha and beta, if it has a use for them.
std::vector<GateActivation> gate_activations(const OpCall& call, const std::vector<std::string>& defaults,
                                             int directions) {
  std::vector<std::string> names = call.list_attr("activations").strings;
  for (int i = 0; i < directions && !call.has_attr("activations"); ++i)
    names.insert(names.end(), defaults.begin(), defaults.end());
  if (names.size() < directions * defaults.size())
    fail("it needs {} activations, and has {}", directions * defaults.size(), names.size());
  std::span<const float> alphas = call.list_attr("activation_alpha").floats,
                         betas = call.list_attr("activation_beta").floats;
  const auto take = [](std::span<const float>& values, std::optional<float> otherwise) {
    return otherwise && !values.empty() ? std::exchange(values, values.subspan(1))[0] : otherwise.value_or(0);
  };
  std::vector<GateActivation> functions;
  for (const std::string& name : names) {
    const auto* row = std::ranges::find(kGateActivations, lower_case(name), &GateActivationRow::name);
    if (row == std::end(kGateActivations)) fail("the activation '{}' is not supported", name);
    functions.emplace_back([row, alpha = take(alphas, row->alpha), beta = take(betas, row->beta)](const Tensor& x) {
      return row->apply(x, alpha, beta);
    });
  }
  return functions;
}

/// One direction of a node.
struct RecurrentCell {
  /// Clips what goes into the activation.
  Tensor gate(int activation, const Tensor& x) const {
    const bool clips = call.has_attr("clip");
    return activations[activation](clips ? clip_by_value(x, -call.float_attr("clip"), call.float_attr("clip")) : x);
  }

  const OpCall& call;
  std::span<const GateActivation> activations;
  /// [gates * hidden, hidden]
  Tensor weights;
  /// The rest may be undefined. This bias is the part that cannot be added to the inputs.
  Tensor candidate_bias = {};
  Tensors peepholes = {};
};

/// Takes the inputs times their weights, with the biases. The first state is the output.
using RecurrentStep = Tensors (*)(const RecurrentCell& cell, const Tensor& projected, const Tensors& states);

Tensors simple_rnn_step(const RecurrentCell& cell, const Tensor& projected, const Tensors& states) {
  return {cell.gate(0, matmul(states[0], cell.weights, false, true) + projected)};
}

/// The gates are update, reset and candidate.
Tensors gru_step(const RecurrentCell& cell, const Tensor& projected, const Tensors& states) {
  const Tensor& h = states[0];
  const std::int64_t hidden = h.dim(1);
  const bool resets_after = cell.call.bool_attr("linear_before_reset");
  const Tensors given = split(projected, 3, 1);
  const Tensors own = split(matmul(h, slice_axis(cell.weights, 0, 0, (resets_after ? 3 : 2) * hidden), false, true),
                            resets_after ? 3 : 2, 1);
  const Tensor update = cell.gate(0, given[0] + own[0]), reset = cell.gate(0, given[1] + own[1]);
  const Tensor recalled = !resets_after ? matmul(reset * h, slice_axis(cell.weights, 0, 2 * hidden), false, true)
                          : cell.candidate_bias.defined() ? reset * (own[2] + cell.candidate_bias)
                                                          : reset * own[2];
  return {update * h + (1.0F - update) * cell.gate(1, given[2] + recalled)};
}

/// The gates are input, output, forget and candidate.
Tensors lstm_step(const RecurrentCell& cell, const Tensor& projected, const Tensors& states) {
  const Tensors gates = split(matmul(states[0], cell.weights, false, true) + projected, 4, 1);
  const auto gate = [&](int index, const Tensor& c) {
    return cell.gate(0, cell.peepholes.empty() ? gates[index] : gates[index] + cell.peepholes[index] * c);
  };
  const Tensor input = gate(0, states[1]);
  const Tensor forget = cell.call.bool_attr("input_forget") ? 1.0F - input : gate(2, states[1]);
  const Tensor c = forget * states[1] + input * cell.gate(1, gates[3]);
  return {gate(1, c) * cell.activations[2](c), c};
}

struct RecurrentKind {
  int gates;
  int states;
  std::vector<std::string> activations;
  RecurrentStep step;
};

class RecurrentNode {
 public:
  RecurrentNode(const OpCall& call, const RecurrentKind& kind)
      : call_(call),
        kind_(kind),
        directions_(call.string_attr("direction") == "bidirectional" ? 2 : 1),
        x_(time_major(of_rank(call[0], 3, "X"))),
        hidden_(of_rank(call[2], 3, "R").dim(2)),
        activations_(gate_activations(call, kind.activations, directions_)) {
    if (call.has_attr("hidden_size") && call.int_attr("hidden_size") != hidden_) {
      fail("hidden_size is {}, and R has shape {}", call.int_attr("hidden_size"), call[2].shape());
    }
    if (x_.dim(0) == 0) fail("X has no time steps: its shape is {}", call[0].shape());
  }

  Tensors run() const {
    std::vector<Tensors> parts(1 + kind_.states);
    for (int direction = 0; direction < directions_; ++direction) {
      const Tensors results = run_direction(direction);
      for (std::size_t i = 0; i < results.size(); ++i) parts[i].push_back(results[i]);
    }
    Tensors outputs(1);
    if (call_.wants(0))
      outputs[0] = call_.bool_attr("layout") ? swap_axes(stack(parts[0], 2), 0, 1) : stack(parts[0], 1);
    for (std::size_t i = 1; i < parts.size(); ++i) outputs.push_back(time_major(stack(parts[i])));
    return outputs;
  }

 private:
  enum Input : std::uint8_t { W = 1, R, Bias, Lengths, InitialStates, Peepholes = 7 };

  Tensor time_major(const Tensor& x) const { return call_.bool_attr("layout") ? swap_axes(x, 0, 1) : x; }

  /// One direction's share of an input, which must have this shape.
  Tensor share_of(const Tensor& x, int direction, const Shape& shape) const {
    return reshape(slice_axis(ensure_shape(x, Shape{directions_}.append(shape)), 0, direction, 1), shape);
  }

  Tensor backwards(const Tensor& x) const {
    return call_.has(Lengths) ? reverse_sequence(x, call_[Lengths], 0, 1) : reverse(x, 0);
  }

  /// The output at each step, and then the last states.
  Tensors run_direction(int direction) const {
    const std::int64_t width = kind_.gates * hidden_, batch = x_.dim(1);
    const std::size_t count = kind_.activations.size();
    RecurrentCell cell{call_, std::span(activations_).subspan(direction * count, count),
                       share_of(call_[R], direction, {width, hidden_})};
    if (call_.has(Peepholes)) cell.peepholes = split(share_of(call_[Peepholes], direction, {3 * hidden_}), 3);
    const bool is_reversed = direction == 1 || call_.string_attr("direction") == "reverse";
    Tensors sequences{
        matmul(is_reversed ? backwards(x_) : x_, share_of(call_[W], direction, {width, x_.dim(2)}), false, true)};
    if (call_.has(Bias)) {
      Tensors biases = split(share_of(call_[Bias], direction, {2 * width}), 2);
      if (call_.bool_attr("linear_before_reset")) {
        cell.candidate_bias = slice_axis(biases[1], 0, 2 * hidden_);
        biases[1] = pad(slice_axis(biases[1], 0, 0, 2 * hidden_), {{0, hidden_}});
      }
      sequences[0] += biases[0] + biases[1];
    }
    Tensors states;
    for (int input = InitialStates; input < InitialStates + kind_.states; ++input) {
      states.push_back(call_.has(input) ? share_of(time_major(call_[input]), direction, {batch, hidden_})
                                        : zeros({batch, hidden_}, x_.dtype()));
    }
    if (call_.has(Lengths)) sequences.push_back(prim::iota(x_.dim(0), 0, 3) < reshape(call_[Lengths], {batch, 1}));

    const Scan scan(states, sequences, [&](const Tensors& before, const Tensors& rows) {
      Tensors after = kind_.step(cell, rows[0], before);
      if (rows.size() == 1) return Scan::StepResult{after, {after[0]}};
      const Tensor output = where(rows[1], after[0], 0.0F);
      for (std::size_t i = 0; i < after.size(); ++i) after[i] = where(rows[1], after[i], before[i]);
      return Scan::StepResult{after, {output}};
    });
    Tensors results = scan.final_states();
    if (call_.has(Lengths)) {
      // As in ONNX Runtime, a sequence without steps ends in zeros, and not in its initial state.
      for (Tensor& state : results) state = where(reshape(call_[Lengths], {batch, 1}) > 0, state, 0.0F);
    }
    results.insert(results.begin(), !call_.wants(0) ? Tensor()
                                    : is_reversed   ? backwards(scan.stacked(0))
                                                    : scan.stacked(0));
    return results;
  }

  const OpCall& call_;
  const RecurrentKind& kind_;
  const int directions_;
  /// [time, batch, features]
  const Tensor x_;
  const std::int64_t hidden_;
  const std::vector<GateActivation> activations_;
};

Tensors rnn_op(OpCall& call) {
  return RecurrentNode(call, {.gates = 1, .states = 1, .activations = {"Tanh"}, .step = simple_rnn_step}).run();
}
Tensors gru_op(OpCall& call) {
  return RecurrentNode(call, {.gates = 3, .states = 1, .activations = {"Sigmoid", "Tanh"}, .step = gru_step}).run();
}
Tensors lstm_op(OpCall& call) {
  return RecurrentNode(call, {.gates = 4, .states = 2, .activations = {"Sigmoid", "Tanh", "Tanh"}, .step = lstm_step})
      .run();
}

}  // namespace

OpDefs recurrent_ops() {
  static constexpr OpDef kOps[] = {
      {"GRU",
       {7},
       6,
       "activations activation_alpha activation_beta clip direction=forward|reverse|bidirectional hidden_size "
       "layout=0|1 linear_before_reset=0",
       gru_op},
      {"LSTM",
       {7},
       8,
       "activations activation_alpha activation_beta clip direction=forward|reverse|bidirectional hidden_size "
       "layout=0|1 input_forget=0",
       lstm_op},
      {"RNN",
       {7},
       6,
       "activations activation_alpha activation_beta clip direction=forward|reverse|bidirectional hidden_size "
       "layout=0|1",
       rnn_op},
  };
  return kOps;
}

}  // namespace weft::onnx
