// What lies behind a `LayersModel`, and what training needs of it.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "train/library.h"
#include "weft/layers/model.h"

namespace weft {

struct ForwardPass {
  Tensors outputs;
  /// For each output: undefined, or bool with the output's leading axes.
  Tensors masks;
  /// In training, and for Keras also in a test: scalars from activity regularizers and custom layers. Weights'
  /// regularizers are not among them.
  Tensors losses;
};

struct ModelWeight {
  /// Named as in a saved model. `trainable()` is false in a frozen layer.
  Variable variable;
  Regularizer regularizer;
  Constraint constraint;
};

struct ModelTraining;

struct LayersModel::State {
  explicit State(Layer model) : layer(std::move(model)) {}
  static const State& of(const LayersModel& model) { return *model.state_; }
  static LayersModel handle(std::shared_ptr<State> state) { return LayersModel(std::move(state)); }

  /// Checks the inputs, converts their types, and records the model's ops.
  ForwardPass forward(const Tensors& inputs, bool training) const;
  /// Makes the weights that do not exist yet, for inputs like these. It computes nothing.
  void build(const Tensors& inputs) const;
  /// Each once, in the order of the layers. Empty for a `Sequential` that does not know its input yet.
  std::vector<ModelWeight> weights() const;
  /// What stateful layers carry from one call to the next, in the order of the layers. `build` makes them.
  std::vector<Variable> recurrent_states() const;
  /// The outputs' keys if Keras was given a dict, and else the names of the layers that give them.
  std::vector<std::string> output_names() const;

  /// The graph, as a layer.
  const Layer layer;
  Library origin = Library::Tfjs;
  std::string generated_by;
  /// Of a model from Keras: its "version", and as "config" the text that it wrote. A save keeps this.
  Json keras_source;
  Json user_defined_metadata;
  bool loaded_without_weights = false;
  bool skipped_optimizer_state = false;

  /// As they were loaded. A save writes them back, unless `save_training` is set.
  Json training_config;
  std::vector<io::Weight> optimizer_weights;
  /// What `compile` sets up, and how it adds the training config and the optimizer's weights to a save.
  std::shared_ptr<ModelTraining> training;
  std::function<void(io::ModelArtifacts&)> save_training;
  /// It was trained together with rank 0's copy, which is the one that `save` writes.
  bool is_replica = false;

  /// Guards the members below, which are made on first use and dropped when the graph grows.
  mutable std::mutex mutex;
  /// By the positions of the inputs that are given, and the names of the outputs.
  mutable std::map<std::pair<std::vector<std::size_t>, std::vector<std::string>>, CompiledFunction> plans;
  mutable std::vector<TensorInfo> output_infos;
  /// One for each node of the graph.
  mutable SymbolicTensors symbols;
};

}  // namespace weft
