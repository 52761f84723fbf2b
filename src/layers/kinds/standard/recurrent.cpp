// The time loop. Stacked cells run one after the other over the whole sequence, so each has its input products hoisted.
#include <map>

#include "engine/variable_state.h"
#include "layers/kinds/standard/cells.h"
#include "ops/scan.h"
#include "weft/limits.h"
#include "weft/ops/creation.h"
#include "weft/ops/logic.h"

namespace weft::layer_impl {
namespace {

/// What a stateful layer carries from one call to the next.
class CarriedStates {
 public:
  Variable at(std::size_t index, const Shape& shape) {
    const std::lock_guard lock(mutex_);
    Variable& variable = variables_[index];
    if (!variable.defined()) variable = Variable(zeros(shape), {.trainable = false});
    require(variable.shape() == shape, "it is stateful, with states of shape {}, but this input needs {}",
            variable.shape(), shape);
    return variable;
  }
  void note_shape(std::size_t index, const Shape& shape) {
    const std::lock_guard lock(mutex_);
    noted_shapes_[index] = shape;
  }
  std::vector<Variable> all(bool make) {
    const std::lock_guard lock(mutex_);
    for (const auto& [index, shape] : noted_shapes_) {
      if (make && !variables_.contains(index)) variables_[index] = Variable(zeros(shape), {.trainable = false});
    }
    std::vector<Variable> variables;
    for (const auto& [index, variable] : variables_) variables.push_back(variable);
    return variables;
  }

 private:
  std::mutex mutex_;
  std::map<std::size_t, Variable> variables_;
  std::map<std::size_t, Shape> noted_shapes_;
};

/// What a masked step gives.
enum class MaskedOutput : std::uint8_t { State, Previous, Zero };

std::vector<Cell> declare_cells(LayerSetup& setup, const std::string& kind, const ConfigReader& config) {
  const std::string& own_class = Layer::State::of(setup).class_name;
  const std::string folder = own_class.ends_with("Cell") || own_class.ends_with("Cells") ? "" : "cell";
  if (kind != "StackedRNNCells") return {declare_cell(setup, kind, config, {.folder = folder})};
  std::vector<Cell> cells;
  std::map<std::string, int> counts;
  for (const Json& cell : config.at("cells").items()) {
    const std::string& class_name = cell.get_string("class_name");
    const int earlier = counts[class_name]++;
    const ConfigReader options(cell["config"], class_name);
    cells.push_back(declare_cell(
        setup, class_name, options,
        {.prefix = fmt::format("RNNCell_{}/", cells.size()),
         .folder = folder + "/cells/" + snake_case(class_name) + (earlier > 0 ? fmt::format("_{}", earlier) : ""),
         .alias = cell["config"].get_string("name", "")}));
    ignore_common_options(options);
    options.finish();
  }
  require(!cells.empty(), "it has no cells");
  return cells;
}

class Recurrence {
 public:
  Recurrence(LayerSetup& setup, const std::string& kind, const ConfigReader& cell_config)
      : cells_(declare_cells(setup, kind, cell_config)) {
    const ConfigReader& config = options_of(setup);
    config.ignore("unroll use_cudnn");  // Ways to run the same steps.
    return_sequences_ = config.get_bool("return_sequences", false);
    return_state_ = config.get_bool("return_state", false);
    backwards_ = config.get_bool("go_backwards", false);
    time_major_ = config.get_bool("time_major", false);
    channels_first_ = spatial_rank_of_cell(kind) > 0 && is_channels_first(cell_config);
    if (config.json().contains("zero_output_for_mask")) {
      masked_output_ = config.get_bool("zero_output_for_mask", false) ? MaskedOutput::Zero : MaskedOutput::Previous;
    }
    // TF.js lists the states of the last cell first.
    const bool in_order = config.get_bool("states_in_cell_order", false);
    first_states_.resize(cells_.size());
    for (std::size_t i = 0; i < cells_.size(); ++i) {
      const std::size_t cell = in_order ? i : cells_.size() - 1 - i;
      first_states_[cell] = state_count_;
      state_count_ += cells_[cell].state_count;
    }
    if (config.get_bool("stateful", false)) {
      carried_ = std::make_shared<CarriedStates>();
      Layer::State::of(setup).carried_states = [carried = carried_](bool make) { return carried->all(make); };
    }
  }

  Tensors operator()(LayerCall& call) const {
    Tensor x = cast(call.inputs[0], DType::Float32);
    require(x.rank() >= 3, "it takes a batch of sequences, but got the shape {}", x.shape());
    if (channels_first_) x = move_axis(x, 2, -1);
    x = to_time_major(x);
    const std::int64_t time = x.dim(0);
    require(time > 0, "the sequences are empty");
    require(time <= limits().model_nodes, "{} steps exceed limits().model_nodes", time);
    Tensor mask = time_step_mask(call);
    if (mask.defined()) mask = to_time_major(mask);
    if (call.shapes_only) {
      x = slice_axis(x, 0, 0, 1);
      mask = {};
    }
    if (backwards_) x = reverse(x, 0);
    if (backwards_ && mask.defined()) mask = reverse(mask, 0);

    Tensors states;
    const std::unique_ptr<Scan> outputs = run(call, x, mask, states);
    Tensors results = {from_channels_last(outputs->last(0), channels_first_)};
    if (return_sequences_) {
      const int time_axis = time_major_ ? 0 : 1;
      Tensor sequences = outputs->stacked(0, time_axis);
      if (call.shapes_only) sequences = broadcast_to(sequences, sequences.shape().with(time_axis, time));
      results[0] = channels_first_ ? move_axis(sequences, -1, 2) : sequences;
      call.output_masks = {call.masks[0]};
    }
    for (std::size_t i = 0; return_state_ && i < states.size(); ++i) {
      results.push_back(from_channels_last(states[i], channels_first_));
    }
    return results;
  }

  /// A cell as a layer: from one step's input and the states, to the output and the next states.
  Tensors single_step(LayerCall& call) const {
    Tensors states;
    const Tensor x = to_channels_last(cast(call.inputs[0], DType::Float32), channels_first_);
    Tensors results = {run(call, expand_dims(x, 0), {}, states)->last(0)};
    results.insert(results.end(), states.begin(), states.end());
    for (Tensor& result : results) result = from_channels_last(result, channels_first_);
    return results;
  }

 private:
  Tensor to_time_major(const Tensor& x) const { return time_major_ ? x : swap_axes(x, 0, 1); }

  Tensor initial_state(const LayerCall& call, std::size_t index, const Shape& shape) const {
    if (call.inputs.size() == 1)
      return carried_ && !call.shapes_only ? carried_->at(index, shape).value() : zeros(shape);
    const Tensor state = to_channels_last(cast(call.inputs[index + 1], DType::Float32), channels_first_);
    require(state.shape() == shape, "initial state {} must have the shape {}, but has {}", index, shape, state.shape());
    return state;
  }

  /// The loop of the last cell. Sets `final_states`.
  std::unique_ptr<Scan> run(const LayerCall& call, const Tensor& x, const Tensor& mask, Tensors& final_states) const {
    require(call.inputs.size() == 1 || call.inputs.size() == state_count_ + 1, "it takes {} initial states, but got {}",
            state_count_, call.inputs.size() - 1);
    final_states.resize(state_count_);
    std::unique_ptr<Scan> outputs;
    AssignmentBatch together;
    for (std::size_t c = 0; c < cells_.size(); ++c) {
      const PreparedCell prepared = cells_[c].prepare(c == 0 ? x : outputs->stacked(0), call);
      Tensors states;
      for (std::size_t i = 0; i < cells_[c].state_count; ++i) {
        states.push_back(initial_state(call, first_states_[c] + i, prepared.state_shape));
      }
      outputs = scan_cell(prepared, mask, states);
      for (std::size_t i = 0; i < states.size(); ++i) {
        final_states[first_states_[c] + i] = states[i];
        if (carried_ && call.shapes_only) carried_->note_shape(first_states_[c] + i, prepared.state_shape);
        if (carried_ && !call.shapes_only) carried_->at(first_states_[c] + i, prepared.state_shape).assign(states[i]);
      }
    }
    together.commit();
    return outputs;
  }

  std::unique_ptr<Scan> scan_cell(const PreparedCell& prepared, const Tensor& mask, Tensors& states) const {
    const std::size_t count = states.size();
    Tensors sequences = {prepared.projected};
    if (mask.defined()) {
      require(mask.dim(0) == prepared.projected.dim(0), "the mask has {} steps, but the input has {}", mask.dim(0),
              prepared.projected.dim(0));
      sequences.push_back(mask_for(mask, prepared.projected.rank()));
    }
    // If a masked step repeats the previous output, the loop carries that output as one more state.
    const bool repeats = mask.defined() && masked_output_ == MaskedOutput::Previous;
    if (repeats) states.push_back(zeros(prepared.state_shape));
    auto loop =
        std::make_unique<Scan>(states, sequences, [&](const Tensors& before, const Tensors& rows) -> Scan::StepResult {
          const Tensors next = prepared.step(rows[0], {before.begin(), before.begin() + count});
          if (!mask.defined()) return {next, {next[0]}};
          Tensors kept;
          for (std::size_t i = 0; i < count; ++i) kept.push_back(where(rows[1], next[i], before[i]));
          if (masked_output_ == MaskedOutput::State) return {kept, {kept[0]}};
          const Tensor output = where(rows[1], next[0], repeats ? before.back() : 0.0F);
          if (repeats) kept.push_back(output);
          return {kept, {output}};
        });
    states = loop->final_states();
    states.resize(count);
    return loop;
  }

  std::vector<Cell> cells_;
  /// For each cell, the position of its first state among the layer's.
  std::vector<std::size_t> first_states_;
  std::size_t state_count_ = 0;
  bool return_sequences_;
  bool return_state_;
  bool backwards_;
  bool time_major_;
  bool channels_first_;
  MaskedOutput masked_output_ = MaskedOutput::State;
  std::shared_ptr<CarriedStates> carried_;
};

LayerFunction define_recurrent(LayerSetup& setup, int) {
  return Recurrence(setup, Layer::State::of(setup).class_name, options_of(setup));
}

LayerFunction define_rnn_of_cell(LayerSetup& setup, int) {
  const Json& cell = options_of(setup).at("cell");
  const ConfigReader options(cell["config"], cell.get_string("class_name"));
  Recurrence recurrence(setup, cell.get_string("class_name"), options);
  ignore_common_options(options);
  options.finish();
  // TF.js repeats the cell's options in the layer.
  for (const auto& [key, value] : cell["config"].members()) options_of(setup).ignore_at(key, value);
  return recurrence;
}

LayerFunction define_cell_layer(LayerSetup& setup, int) {
  return [cell = Recurrence(setup, Layer::State::of(setup).class_name, options_of(setup))](LayerCall& call) {
    return cell.single_step(call);
  };
}

}  // namespace

std::span<const LayerClass> recurrent_classes() {
  static constexpr LayerClass kClasses[] = {
      {"SimpleRNN", define_recurrent},
      {"GRU", define_recurrent},
      {"LSTM", define_recurrent},
      {"ConvLSTM1D", define_recurrent},
      {"ConvLSTM2D", define_recurrent},
      {"ConvLSTM3D", define_recurrent},
      {"RNN", define_rnn_of_cell},
      {"SimpleRNNCell", define_cell_layer},
      {"GRUCell", define_cell_layer},
      {"LSTMCell", define_cell_layer},
      {"ConvLSTM2DCell", define_cell_layer},
      {"StackedRNNCells", define_cell_layer},
  };
  return kClasses;
}

}  // namespace weft::layer_impl
