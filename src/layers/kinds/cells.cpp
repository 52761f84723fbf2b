#include "layers/kinds/cells.h"

#include "weft/ops/creation.h"
#include "weft/ops/linalg.h"
#include "weft/ops/random.h"

namespace weft::layer_impl {
namespace {

enum class CellKind : std::uint8_t { Simple, Gru, Lstm };

Tensor open_forget_gate(const Tensor& bias) {
  Tensors gates = split(bias, 4);
  gates[1] = ones_like(gates[1]);
  return concat(gates);
}

struct CellWeights {
  CellKind kind;
  int rank;
  std::int64_t units;
  bool reset_after;
  float input_dropout;
  float state_dropout;
  // For a convolutional cell.
  Shape window;
  Ints strides;
  Ints dilations;
  Padding::Mode padding = Padding::Valid;

  Parameter kernel, recurrent_kernel, bias;
  TensorMap activation, gate;

  std::int64_t width() const { return units * (kind == CellKind::Lstm ? 4 : kind == CellKind::Gru ? 3 : 1); }

  Tensor project(const Tensor& sequences, const Tensor& offset) const {
    const Shape& shape = sequences.shape();
    const Tensor x = reshape(sequences, Shape{shape[0] * shape[1]}.append(shape.drop_first(2)));
    const Tensor weights = kernel(window.append({x.dim(-1), width()}));
    const Tensor y =
        add_if_defined(rank == 0 ? matmul(x, weights) : convolve(x, weights, strides, padding, dilations), offset);
    return reshape(y, shape.slice(0, 2).append(y.shape().drop_first(1)));
  }
};

/// What stays the same over the steps of one sweep.
struct CellStep {
  std::shared_ptr<const CellWeights> cell;
  Tensor recurrent;
  /// GRU: the columns of the candidate, if the reset gate comes before them, or else the bias of the product.
  Tensor candidate_kernel;
  Tensor recurrent_bias;
  Tensor dropout_mask;

  Tensor carried(const Tensor& h) const { return dropout_mask.defined() ? h * dropout_mask : h; }
  Tensor product(const Tensor& h) const {
    return cell->rank == 0 ? matmul(h, recurrent) : convolve(h, recurrent, 1, Padding::Same, 1);
  }

  Tensors lstm(const Tensor& x, const Tensors& states) const {
    const Tensors z = split(product(carried(states[0])) + x, 4, -1);
    const Tensor c = cell->gate(z[1]) * states[1] + cell->gate(z[0]) * cell->activation(z[2]);
    return {cell->gate(z[3]) * cell->activation(c), c};
  }

  Tensors gru(const Tensor& x, const Tensor& h) const {
    const Tensors in = split(x, 3, -1);
    const Tensor kept = carried(h);
    const Tensors back = split(add_if_defined(product(kept), recurrent_bias), cell->reset_after ? 3 : 2, -1);
    const Tensor update = cell->gate(in[0] + back[0]);
    const Tensor reset = cell->gate(in[1] + back[1]);
    const Tensor recalled = cell->reset_after ? reset * back[2] : matmul(reset * kept, candidate_kernel);
    const Tensor candidate = cell->activation(recalled + in[2]);
    return {candidate + update * (h - candidate)};
  }

  Tensors operator()(const Tensor& x, const Tensors& states) const {
    if (cell->kind == CellKind::Lstm) return lstm(x, states);
    if (cell->kind == CellKind::Gru) return gru(x, states[0]);
    return {cell->activation(product(carried(states[0])) + x)};
  }
};

Sweep prepare_sweep(const std::shared_ptr<const CellWeights>& cell, Tensor sequences, bool training) {
  require(sequences.rank() == cell->rank + 3, "it takes sequences of rank {}, but got rank {}", cell->rank + 3,
          sequences.rank());
  const std::int64_t units = cell->units;
  // One draw serves every step.
  if (training && cell->input_dropout > 0)
    sequences = dropout(sequences, cell->input_dropout, sequences.shape().with(0, 1));

  CellStep step{cell};
  Tensor offset = cell->bias(cell->reset_after ? Shape{2, cell->width()} : Shape{cell->width()});
  if (cell->reset_after && offset.defined()) {
    const Tensors rows = unstack(offset);
    offset = rows[0];
    step.recurrent_bias = rows[1];
  }
  Sweep sweep{cell->project(sequences, offset)};
  sweep.state_shape = sweep.projected.shape().drop_first(1).with(-1, units);
  step.recurrent = cell->recurrent_kernel(cell->window.append({units, cell->width()}));
  if (cell->kind == CellKind::Gru && !cell->reset_after) {
    step.candidate_kernel = slice_axis(step.recurrent, 1, 2 * units);
    step.recurrent = slice_axis(step.recurrent, 1, 0, 2 * units);
  }
  if (training && cell->state_dropout > 0) step.dropout_mask = dropout(ones(sweep.state_shape), cell->state_dropout);
  sweep.step = std::move(step);
  return sweep;
}

}  // namespace

int spatial_rank_of_cell(std::string_view kind) {
  return kind.starts_with("ConvLSTM1D")   ? 1
         : kind.starts_with("ConvLSTM2D") ? 2
         : kind.starts_with("ConvLSTM3D") ? 3
                                          : 0;
}

Cell declare_cell(LayerSetup& setup, std::string_view kind, const Json& config, const CellPlace& place) {
  if (kind.ends_with("Cell")) kind.remove_suffix(4);
  const auto cell = std::make_shared<CellWeights>();
  cell->rank = spatial_rank_of_cell(kind);
  require(cell->rank > 0 || kind == "LSTM" || kind == "GRU" || kind == "SimpleRNN", "there is no cell named {}", kind);
  cell->kind = kind == "GRU" ? CellKind::Gru : kind == "SimpleRNN" ? CellKind::Simple : CellKind::Lstm;
  cell->units = size_option(config, cell->rank > 0 ? "filters" : "units");
  cell->reset_after = cell->kind == CellKind::Gru && config.get_bool("reset_after", false);
  cell->input_dropout = rate_option(config, "dropout");
  cell->state_dropout = rate_option(config, "recurrent_dropout");
  if (cell->rank > 0) {
    cell->window = spatial_option(config, "kernel_size", cell->rank);
    cell->strides = spatial_option(config, "strides", cell->rank, 1);
    cell->dilations = spatial_option(config, "dilation_rate", cell->rank, 1);
    cell->padding = padding_option(config);
  }
  const auto declare = [&](const char* key, const char* name, const char* initializer,
                           Tensor (*finish)(const Tensor&)) {
    return declare_weight(setup, config, key,
                          {.name = place.prefix + name,
                           .initializer = initializer,
                           .folder = place.folder,
                           .alias = place.alias,
                           .finish = finish});
  };
  cell->kernel = declare("kernel", "kernel", "glorot_normal", nullptr);
  cell->recurrent_kernel = declare("recurrent", "recurrent_kernel", "orthogonal", nullptr);
  if (config.get_bool("use_bias", true)) {
    const bool opens = cell->kind == CellKind::Lstm && config.get_bool("unit_forget_bias", false);
    cell->bias = declare("bias", "bias", "zeros", opens ? open_forget_gate : nullptr);
  }
  cell->activation = activation_option(setup, config, "activation", "tanh");
  cell->gate = activation_option(setup, config, "recurrent_activation", "hard_sigmoid");
  return {cell->kind == CellKind::Lstm ? 2U : 1U,
          [cell](const Tensor& sequences, bool training) { return prepare_sweep(cell, sequences, training); }};
}

}  // namespace weft::layer_impl
