// Layers, the symbolic tensors that connect them, and how to define a class of layer.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "weft/json.h"
#include "weft/layers/weights.h"
#include "weft/named_tensor.h"
#include "weft/variable.h"

namespace weft {

struct CallOptions {
  /// Turns on dropout and noise, and makes batch normalization use and record the batch's statistics.
  bool training = false;
};

/// Stands for an input of a model, or for what a layer will compute from others.
class SymbolicTensor {
 public:
  struct Source;

  /// -1 stands for any size.
  Shape shape() const;
  /// Another output of the same call of a layer, such as the state of a recurrent one.
  SymbolicTensor output(std::size_t index) const { return {source_, index}; }

 private:
  SymbolicTensor(std::shared_ptr<Source> source, std::size_t index) : source_(std::move(source)), index_(index) {}

  std::shared_ptr<Source> source_;
  std::size_t index_;
};

using SymbolicTensors = std::vector<SymbolicTensor>;

/// A function with weights. Copies refer to the same layer, and one that is used twice shares its weights.
/// The weights are made when the layer first sees the shapes of its inputs.
class Layer {
 public:
  struct State;

  /// A built-in or registered class, with the options that it has in a saved model, such as
  /// `Layer("Dense", Json::object({{"units", 3}}))`.
  explicit Layer(std::string_view class_name, Json config);

  const std::string& name() const;
  const std::string& class_name() const;
  Json config() const;

  /// Connects the layer to others, and gives its first output. `arguments` are options of this one call, such as
  /// `{"training": false}`.
  SymbolicTensor operator()(const SymbolicTensor& input, const Json& arguments = {}) const;
  SymbolicTensor operator()(std::initializer_list<SymbolicTensor> inputs, const Json& arguments = {}) const;
  SymbolicTensor operator()(const SymbolicTensors& inputs, const Json& arguments = {}) const;
  /// Applies the layer to values.
  Tensor operator()(const Tensor& input, const CallOptions& options = {}) const;
  Tensors apply(const Tensors& inputs, const CallOptions& options = {}) const;

  bool trainable() const;
  /// Freezes or unfreezes this layer and the layers within it.
  void set_trainable(bool trainable) const;
  /// The weights that have been made so far, including those of the layers within this one.
  std::vector<Variable> weights() const;
  /// Takes a value for each weight, in the order of `weights()`. The weights need not have been made yet.
  void set_weights(const Tensors& values) const;
  /// Zeroes what stateful recurrent layers carry from one call to the next.
  void reset_states() const;

  bool operator==(const Layer& other) const { return state_ == other.state_; }

 private:
  explicit Layer(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

/// A weight that a layer has declared. Its shape is settled by its first use, or by a loaded value.
class Parameter {
 public:
  struct State;

  /// No weight, such as the bias of a layer without one.
  Parameter() = default;

  /// The current value, which is initialized if there is none. Throws if it has another shape. With no weight, this
  /// gives an undefined tensor.
  Tensor operator()(const Shape& shape) const;
  void assign(const Tensor& value) const;

 private:
  explicit Parameter(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

/// One application of a layer.
struct LayerCall {
  Tensors inputs;
  /// For each input: undefined, or bool with the input's leading axes, and false where a step is to be skipped.
  Tensors masks;
  /// Options of this call, and tensors that it was given by name.
  Json arguments;
  NamedTensors keywords;
  bool training = false;
  /// Whether the layer is not frozen.
  bool trainable = true;
  /// Only the shapes of the outputs will be used, so the layer must not change any state.
  bool shapes_only = false;
  /// Whether `losses` will be used: in training, and in the evaluation of a model from Keras.
  bool wants_losses = false;

  /// The layer may set these: the masks of its first outputs, and scalars to add to the training loss.
  Tensors output_masks;
  Tensors losses;

  /// The one input. Throws if there are more.
  const Tensor& input() const;
  /// Applies a layer that this one holds, in the same mode, and takes on its losses. A mask follows its tensor from one
  /// such call to the next. `arguments` are options of the call, such as `{"use_causal_mask": true}`.
  Tensors apply(const Layer& layer, const Tensors& values, const Json& arguments = {});

  /// Not for layers to use: here `apply` keeps the tensors that it has seen, with their masks.
  std::vector<std::pair<Tensor, Tensor>> masked_tensors = {};
};

/// Computes a layer's outputs with ops. Several threads may call it at once.
using LayerFunction = std::function<Tensors(LayerCall&)>;

/// What the definition of a class sees of the layer that it is making.
class LayerSetup {
 public:
  const Json& config() const;
  /// The config's "<name>_initializer", "<name>_regularizer" and "<name>_constraint" apply to the weight.
  /// `initializer` is for a config that has none.
  Parameter weight(std::string_view name, const Initializer& initializer, bool trainable = true);
  /// Makes `layer` part of this one, with its weights, and gives it back. `attribute` is its name in the Python class,
  /// under which a Keras file stores its weights. In a model from Keras, the layers that a definition makes give
  /// Keras's numbers.
  Layer hold(std::string_view attribute, Layer layer);
  /// Hands the mask of the first input on to the first output, unless the function sets masks itself.
  void keep_mask();

 private:
  friend struct Layer::State;
  explicit LayerSetup(Layer::State& layer) : layer_(layer) {}

  Layer::State& layer_;
};

/// Reads a layer's config, declares its weights, and returns its function.
using LayerDefinition = std::function<LayerFunction(LayerSetup&)>;

/// From now on, `Layer(class_name, ...)` and loaded models use `definition`. An empty definition unregisters the class.
void register_layer(std::string_view class_name, LayerDefinition definition);

}  // namespace weft
