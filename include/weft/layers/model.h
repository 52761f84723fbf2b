#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "weft/layers/layer.h"
#include "weft/model.h"
#include "weft/train/fit.h"

namespace weft {

struct InputOptions {
  /// Without the batch axis. -1 stands for any size.
  Shape shape = {};
  DType dtype = DType::Float32;
  std::int64_t batch_size = -1;
  std::string name = {};
};

/// An input of a functional model.
SymbolicTensor input(const InputOptions& options);

struct ExportOptions {
  /// Writes only what TF.js loads and computes the same with, and rewrites other layers as TF.js's where that is
  /// exact. Throws if some have no such form, and lists them.
  bool portable = false;
  /// Whether to keep the training config and the optimizer's state.
  bool include_optimizer = true;
};

/// A graph of layers. Copies refer to the same model.
class LayersModel : public Model {
 public:
  struct State;

  /// The layers that lead from `inputs`, which `weft::input` made, to `outputs`.
  LayersModel(const SymbolicTensors& inputs, const SymbolicTensors& outputs, std::string name = {});

  std::vector<TensorInfo> inputs() const override;
  std::vector<TensorInfo> outputs() const override;
  TensorInfo input_info(std::string_view name) const override;
  ModelOverview overview() const override;
  Tensors predict(const Tensors& inputs) const override;
  Tensors execute(const NamedTensors& inputs, const std::vector<std::string>& outputs = {}) const override;
  std::string describe_plan(const NamedTensors& inputs, const std::vector<std::string>& outputs = {},
                            PlanFormat format = PlanFormat::Text) const override;

  /// For a model with one input and one output.
  Tensor predict(const Tensor& input) const;
  Tensors predict(std::initializer_list<Tensor> inputs) const { return predict(Tensors(inputs)); }
  /// Runs `batch_size` samples at a time, which bounds the memory that it takes.
  Tensors predict(const Tensors& inputs, std::int64_t batch_size) const;

  /// Records the model's ops, as a loss function needs. For a model with one input and one output.
  Tensor operator()(const Tensor& input, const CallOptions& options = {}) const;
  Tensors apply(const Tensors& inputs, const CallOptions& options = {}) const;
  /// The model as a layer of another, with the same weights.
  Layer as_layer() const;
  operator Layer() const { return as_layer(); }

  const std::string& name() const;
  std::vector<Layer> layers() const;
  /// Throws if no layer has this name.
  Layer layer(std::string_view name) const;
  /// The inputs, and the first output of a layer, from which to build other models that share these layers.
  SymbolicTensors symbolic_inputs() const;
  SymbolicTensor symbolic_output(std::string_view layer_name) const;

  std::vector<Variable> weights() const;
  std::vector<Variable> trainable_weights() const;
  /// In the order of `weights()`.
  void set_weights(const Tensors& values) const { as_layer().set_weights(values); }
  void set_trainable(bool trainable) const;
  void reset_states() const;
  /// A table of the layers, with their output shapes and counts of parameters.
  std::string summary() const;
  /// The "userDefinedMetadata" of the file that this was loaded from, which a save keeps.
  const Json& user_defined_metadata() const;
  void set_user_defined_metadata(Json metadata) const;
  /// Whether its Keras file held an optimizer's state that does not fit the trainable weights, and so was not taken.
  bool skipped_optimizer_state() const;

  /// Sets the optimizer, losses and metrics. A model that was loaded with a training config needs no call.
  void compile(const train::CompileOptions& options) const;
  /// What `compile` was given, or else the loaded training config, whose optimizer holds its saved state.
  /// With neither, the optimizer is not `defined()` and there is no loss.
  train::CompileOptions compile_options() const;
  /// Trains on a tensor for each input and output, whose first axis holds the samples. A step is one cached plan.
  train::History fit(const train::TensorList& x, const train::TensorList& y,
                     const train::FitOptions& options = {}) const;
  /// Each example of `batches` is one batch: the inputs, then the targets, then any sample weights.
  train::History fit_dataset(const data::Dataset& batches, const train::FitOptions& options = {}) const;
  /// Takes one optimizer step, and returns the loss and metrics from before the update.
  train::Logs train_on_batch(const train::TensorList& x, const train::TensorList& y,
                             const train::TensorList& sample_weight = {}) const;
  train::Logs evaluate(const train::TensorList& x, const train::TensorList& y,
                       const train::EvaluationOptions& options = {}) const;
  train::Logs evaluate_dataset(const data::Dataset& batches, const train::EvaluationOptions& options = {}) const;

  /// Takes the weights of a saved model, or of a `.weights.h5` file, whose layers are the same.
  void load_weights(std::string_view url, const io::LoadOptions& options = {}) const;
  io::ModelArtifacts to_artifacts(const ExportOptions& options = {}) const;
  /// Writes `model.json` and its shards. See `io::save`.
  io::ModelInfo save(std::string_view url, const io::SaveOptions& options = {},
                     const ExportOptions& contents = {}) const;

 private:
  friend class Sequential;
  explicit LayersModel(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

/// A chain of layers. It learns the shape of its input from a first `layers::input`, or else from its first call.
class Sequential : public LayersModel {
 public:
  Sequential(std::initializer_list<Layer> layers = {}) : Sequential(std::vector<Layer>(layers)) {}
  explicit Sequential(const std::vector<Layer>& layers, std::string name = {});

  /// No other thread may be using the model.
  void add(const Layer& layer);
};

/// Reads a `model.json` from TF.js or from Keras 2 or 3, or a `.keras` or `.h5` file.
LayersModel load_layers_model(std::string_view url, const io::LoadOptions& options = {});
/// Without weights in `artifacts`, the layers' initializers make them.
LayersModel load_layers_model(io::ModelArtifacts artifacts);

}  // namespace weft
