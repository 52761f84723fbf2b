// The fused recurrent layers. TFLite keeps their state from call to call, and weft starts each call from zeros.
#include "ops/scan.h"
#include "tflite/ops/weighted_sum.h"
#include "weft/ops.h"

namespace weft::tflite {
namespace {

/// The positions of an LSTM's inputs. Weights, biases and norms are four in a row, in the order of `LstmGate`.
struct LstmInput {
  enum : std::uint8_t {
    Weights = 1,
    RecurrentWeights = 5,
    Peepholes = 9,
    Biases = 12,
    Projection = 16,
    ProjectionBias,
    Output,
    Cell,
    Norms
  };
};

struct LstmGate {
  enum : std::uint8_t { Input, Forget, Cell, Output };
};

/// What both kinds of layer share.
class SequenceLayer {
 public:
  explicit SequenceLayer(OpCall& call)
      : call_(call), time_major_(call.flag("time_major")), asymmetric_(call.flag("asymmetric_quantize_inputs")) {
    if (call.input_def(0).dtype != DType::Float32)
      fail("it supports only a float32 input, and got {}", call.input_def(0).dtype);
    if (call[0].rank() != 3 || call[0].size() == 0)
      fail("the input must have 3 axes and some steps, and has shape {}", call[0].shape());
  }

  /// [time, batch, features].
  Tensor steps() const { return time_major_ ? call_[0] : swap_axes(call_[0], 0, 1); }
  Tensor result(const Scan& scan) const { return scan.stacked(0, time_major_ ? 0 : 1); }

  /// A variable tensor holds zeros unless the caller feeds it. Those zeros have the batch size that the model was
  /// converted with, which may not be this call's.
  Tensor first_state(int input, std::int64_t units) const {
    const TensorDef& def = call_.input_def(input);
    if (!def.is_variable) return call_[input];
    const Shape shape{call_[0].dim(time_major_ ? 1 : 0), units};
    const Tensor state = call_[input];
    return state.shape() == def.shape && def.shape != shape ? zeros(shape) : ensure_shape(state, shape);
  }

  Tensor times(const Tensor& x, int weights) const {
    return real_product(call_, {.weights = weights, .output_axis = 0, .shared_axes = {-1}, .asymmetric = asymmetric_},
                        x, [](const Tensor& rows, const Tensor& w) { return matmul(rows, w, false, true); });
  }

 private:
  OpCall& call_;
  bool time_major_;
  bool asymmetric_;
};

Tensor clipped_if_set(const Tensor& x, float bound) { return bound > 0 ? clip_by_value(x, -bound, bound) : x; }

Tensor sequence_lstm_op(OpCall& call) {
  const SequenceLayer layer(call);
  // Without weights for the input gate, the gates are coupled (CIFG): the input gate is 1 minus the forget gate.
  const bool is_coupled = !call.has(LstmInput::Weights);
  const bool is_diagonal = call.flag("diagonal_recurrent_tensors");
  const float cell_clip = call.float_option("cell_clip"), projection_clip = call.float_option("proj_clip");
  const Tensor steps = layer.steps();
  const int first_gate = is_coupled ? LstmGate::Forget : LstmGate::Input;
  Tensors from_input;
  for (int gate = first_gate; gate <= LstmGate::Output; ++gate)
    from_input.push_back(layer.times(steps, LstmInput::Weights + gate));

  const auto step = [&](const Tensors& states, const Tensors& rows) {
    const auto gate_sum = [&](int gate, const Tensor& cell) {
      // The cell gate has no peephole, so the output gate's is the third.
      const int recurrent = LstmInput::RecurrentWeights + gate, peephole = LstmInput::Peepholes + std::min(gate, 2);
      Tensor total =
          rows[gate - first_gate] + (is_diagonal ? states[0] * call[recurrent] : layer.times(states[0], recurrent));
      if (cell.defined() && call.has(peephole)) total += cell * call[peephole];
      if (call.has(LstmInput::Norms + gate)) total = normalize(total, -1, 1e-8F) * call[LstmInput::Norms + gate];
      return total + call[LstmInput::Biases + gate];
    };
    const Tensor kept = sigmoid(gate_sum(LstmGate::Forget, states[1]));
    const Tensor let_in = is_coupled ? 1 - kept : sigmoid(gate_sum(LstmGate::Input, states[1]));
    const Tensor cell =
        clipped_if_set(kept * states[1] + let_in * call.activated(gate_sum(LstmGate::Cell, {})), cell_clip);
    Tensor output = sigmoid(gate_sum(LstmGate::Output, cell)) * call.activated(cell);
    if (call.has(LstmInput::Projection)) {
      output = layer.times(output, LstmInput::Projection);
      if (call.has(LstmInput::ProjectionBias)) output += call[LstmInput::ProjectionBias];
      output = clipped_if_set(output, projection_clip);
    }
    return Scan::StepResult{{output, cell}, {output}};
  };
  const std::int64_t cells = from_input[0].dim(-1);
  const std::int64_t outputs = call.has(LstmInput::Projection) ? call.levels(LstmInput::Projection).dim(0) : cells;
  return layer.result(Scan({layer.first_state(LstmInput::Output, outputs), layer.first_state(LstmInput::Cell, cells)},
                           from_input, step));
}

Tensor sequence_rnn_op(OpCall& call) {
  enum : std::uint8_t { Input, Weights, RecurrentWeights, Bias, State };
  const SequenceLayer layer(call);
  const Tensor from_input = layer.times(layer.steps(), Weights) + call[Bias];
  const auto step = [&](const Tensors& states, const Tensors& rows) {
    const Tensor output = call.activated(rows[0] + layer.times(states[0], RecurrentWeights));
    return Scan::StepResult{{output}, {output}};
  };
  return layer.result(Scan({layer.first_state(State, from_input.dim(-1))}, {from_input}, step));
}

}  // namespace

OpDefs recurrent_ops() {
  static constexpr OpDef kOps[] = {
      {"UNIDIRECTIONAL_SEQUENCE_LSTM", sequence_lstm_op},
      {"UNIDIRECTIONAL_SEQUENCE_RNN", sequence_rnn_op},
  };
  return kOps;
}

}  // namespace weft::tflite
