#include "layers/kinds/standard/cells.h"

#include "weft/ops/creation.h"
#include "weft/ops/linalg.h"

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
  /// Each gate sees its inputs through a dropout mask of its own.
  bool drops_for_each_gate;
  NoiseSource source;
  // For a convolutional cell.
  Shape window;
  Ints strides;
  Ints dilations;
  Padding::Mode padding = Padding::Valid;

  Parameter kernel, recurrent_kernel, bias;
  TensorMap activation, gate;

  std::int64_t gates() const { return kind == CellKind::Lstm ? 4 : kind == CellKind::Gru ? 3 : 1; }
  std::int64_t width() const { return units * gates(); }

  /// None outside training, and else one for all gates or one for each.
  Tensors dropout_masks(const Shape& shape, float rate, bool training, Noise& noise) const {
    Tensors masks(!training || rate == 0 ? 0 : drops_for_each_gate ? gates() : 1);
    for (Tensor& mask : masks) mask = noise.dropout(ones(shape), rate);
    return masks;
  }

  /// `product(x * mask, weights)`, with each gate's mask for its columns.
  template <class Product>
  Tensor through_masks(const Tensor& x, const Tensors& masks, const Tensor& weights, const Product& product) const {
    if (masks.size() <= 1) return product(masks.empty() ? x : x * masks[0], weights);
    Tensors parts = split(weights, weights.dim(-1) / units, -1);
    for (std::size_t i = 0; i < parts.size(); ++i) parts[i] = product(x * masks[i], parts[i]);
    return concat(parts, -1);
  }

  Tensor project(const Tensor& sequences, const Tensor& weights, const Tensor& offset) const {
    const Shape& shape = sequences.shape();
    const Tensor x = reshape(sequences, Shape{shape[0] * shape[1]}.append(shape.drop_first(2)));
    const Tensor y =
        add_if_defined(rank == 0 ? matmul(x, weights) : convolve(x, weights, strides, padding, dilations), offset);
    return reshape(y, shape.slice(0, 2).append(y.shape().drop_first(1)));
  }
};

/// Computes the next states from one time step. It holds what stays the same over a batch of sequences.
struct CellTransition {
  std::shared_ptr<const CellWeights> cell;
  Tensor recurrent;
  /// GRU: the columns of the candidate, if the reset gate comes before them, or else the bias of the product.
  Tensor candidate_kernel;
  Tensor recurrent_bias;
  Tensors dropout_masks;

  Tensor product(const Tensor& h) const {
    return cell->through_masks(h, dropout_masks, recurrent, [&](const Tensor& x, const Tensor& weights) {
      return cell->rank == 0 ? matmul(x, weights) : convolve(x, weights, 1, Padding::Same, 1);
    });
  }

  Tensors lstm(const Tensor& x, const Tensors& states) const {
    const Tensors z = split(product(states[0]) + x, 4, -1);
    const Tensor c = cell->gate(z[1]) * states[1] + cell->gate(z[0]) * cell->activation(z[2]);
    return {cell->gate(z[3]) * cell->activation(c), c};
  }

  Tensors gru(const Tensor& x, const Tensor& h) const {
    const Tensors in = split(x, 3, -1);
    const Tensor kept = dropout_masks.empty() ? h : h * dropout_masks.back();
    const Tensors back = split(add_if_defined(product(h), recurrent_bias), cell->reset_after ? 3 : 2, -1);
    const Tensor update = cell->gate(in[0] + back[0]);
    const Tensor reset = cell->gate(in[1] + back[1]);
    const Tensor recalled = cell->reset_after ? reset * back[2] : matmul(reset * kept, candidate_kernel);
    const Tensor candidate = cell->activation(recalled + in[2]);
    return {candidate + update * (h - candidate)};
  }

  Tensors operator()(const Tensor& x, const Tensors& states) const {
    if (cell->kind == CellKind::Lstm) return lstm(x, states);
    if (cell->kind == CellKind::Gru) return gru(x, states[0]);
    return {cell->activation(product(states[0]) + x)};
  }
};

PreparedCell prepare_cell(const std::shared_ptr<const CellWeights>& cell, const Tensor& sequences,
                          const LayerCall& call) {
  require(sequences.rank() == cell->rank + 3, "it takes sequences of rank {}, but got rank {}", cell->rank + 3,
          sequences.rank());
  const std::int64_t units = cell->units;
  // Every time step uses the same dropout masks.
  const bool drops = call.training && (cell->input_dropout > 0 || cell->state_dropout > 0);
  Noise noise = drops ? cell->source.next(call) : Noise();
  const Tensors masks = cell->dropout_masks(sequences.shape().with(0, 1), cell->input_dropout, drops, noise);

  CellTransition step{cell};
  Tensor offset = cell->bias(cell->reset_after ? Shape{2, cell->width()} : Shape{cell->width()});
  if (cell->reset_after && offset.defined()) {
    const Tensors rows = unstack(offset);
    offset = rows[0];
    step.recurrent_bias = rows[1];
  }
  // With one product for all gates, the bias is added straight after it, so that a plan fuses the two.
  const bool whole = masks.size() <= 1;
  const Tensor projected = cell->through_masks(
      sequences, masks, cell->kernel(cell->window.append({sequences.dim(-1), cell->width()})),
      [&](const Tensor& x, const Tensor& weights) { return cell->project(x, weights, whole ? offset : Tensor()); });
  PreparedCell prepared{whole ? projected : add_if_defined(projected, offset)};
  prepared.state_shape = prepared.projected.shape().drop_first(1).with(-1, units);
  step.recurrent = cell->recurrent_kernel(cell->window.append({units, cell->width()}));
  if (cell->kind == CellKind::Gru && !cell->reset_after) {
    step.candidate_kernel = slice_axis(step.recurrent, 1, 2 * units);
    step.recurrent = slice_axis(step.recurrent, 1, 0, 2 * units);
  }
  step.dropout_masks = cell->dropout_masks(prepared.state_shape, cell->state_dropout, drops, noise);
  prepared.step = std::move(step);
  return prepared;
}

}  // namespace

int spatial_rank_of_cell(std::string_view kind) {
  return kind.starts_with("ConvLSTM1D")   ? 1
         : kind.starts_with("ConvLSTM2D") ? 2
         : kind.starts_with("ConvLSTM3D") ? 3
                                          : 0;
}

Cell declare_cell(LayerSetup& setup, std::string_view kind, const ConfigReader& config, const CellPlace& place) {
  if (kind.ends_with("Cell")) kind.remove_suffix(4);
  const auto cell = std::make_shared<CellWeights>();
  cell->rank = spatial_rank_of_cell(kind);
  require(cell->rank > 0 || kind == "LSTM" || kind == "GRU" || kind == "SimpleRNN", "there is no cell named {}", kind);
  cell->kind = kind == "GRU" ? CellKind::Gru : kind == "SimpleRNN" ? CellKind::Simple : CellKind::Lstm;
  cell->units = size_option(config, cell->rank > 0 ? "filters" : "units");
  cell->reset_after = cell->kind == CellKind::Gru && config.get_bool("reset_after", false);
  cell->input_dropout = rate_option(config, "dropout");
  cell->state_dropout = rate_option(config, "recurrent_dropout");
  cell->drops_for_each_gate = config.get_bool("dropout_for_each_gate", false);
  cell->source = NoiseSource(setup, config);
  // "implementation" only reorders the same arithmetic. "unit_forget_bias" is read below, if there is a bias.
  config.ignore("implementation unit_forget_bias");
  const bool trainable = !config.get_bool("frozen_cell", false);
  if (cell->rank > 0) {
    cell->window = spatial_option(config, "kernel_size", cell->rank);
    cell->strides = spatial_option(config, "strides", cell->rank, 1);
    cell->dilations = spatial_option(config, "dilation_rate", cell->rank, 1);
    cell->padding = padding_option(config);
    config.ignore("data_format");  // The layer reads it.
  }
  const auto declare = [&](const char* key, const char* name, const char* initializer,
                           Tensor (*finish)(const Tensor&)) {
    return declare_weight(setup, config, key,
                          {.name = place.prefix + name,
                           .initializer = initializer,
                           .trainable = trainable,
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
          [cell](const Tensor& sequences, const LayerCall& call) { return prepare_cell(cell, sequences, call); }};
}

}  // namespace weft::layer_impl
