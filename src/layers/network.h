// The graph of a model: which layer is applied to what.
#pragma once

#include <optional>
#include <unordered_set>

#include "layers/layer_state.h"
#include "layers/model_state.h"

namespace weft::layer_impl {

/// One output of a node.
struct Port {
  std::size_t node;
  std::size_t output = 0;
};

/// One application of a layer, which Keras calls a node, or an input of the model.
struct LayerNode {
  Layer layer;
  std::vector<Port> inputs;
  /// A member of the form `{"input": i}` passes that input by name. Those named "mask", "mask_1", "mask_2" and so on
  /// replace the masks of the inputs, and "training" overrides the mode.
  Json arguments;
};

/// The input whose mask an argument of this name replaces.
std::optional<std::size_t> masked_input(std::string_view argument);

struct Network {
  /// Each comes after those that it reads.
  std::vector<LayerNode> nodes;
  /// Each once, in the order of the saved model.
  std::vector<Layer> layers;
  /// The nodes of the input layers.
  std::vector<std::size_t> inputs;
  std::vector<Port> outputs;
  /// Empty, or the key of each in the dict that Keras was given.
  std::vector<std::string> input_keys, output_keys;
  bool sequential = false;
  /// How many layers one run applies, with those of nested models.
  std::int64_t expanded_size = 0;
  /// How deep layers nest within it. Shared models can nest deeper than the JSON that describes them.
  std::int64_t depth = 0;
  /// The names of `layers`.
  std::unordered_set<std::string_view> names;
  /// See text_nodes.h.
  struct Text {
    /// The nodes that may read strings, ascending.
    std::vector<std::size_t> nodes;
    /// For each node of the network: whether it, or one that it depends on, has weights.
    std::vector<bool> follow_weights;
    /// The nodes that read text cannot run apart from the others, so each call records the whole model anew.
    bool needs_interpreting = false;
  } text;

  /// Adds a layer to `layers`, unless it is there. Throws if another has its name.
  void list(const Layer& layer);
  Port add_node(LayerNode node);
  /// Extends a sequential network. A first layer that is not an input layer gets one before it.
  void append(const Layer& layer);

  /// What input `index` was declared to take.
  TensorInfo declared_input(std::size_t index) const;
  /// The same, or for an input of no declared shape, what it has been given so far.
  TensorInfo known_input(std::size_t index) const;
  void note_input(const Tensor& input) const;
  std::vector<std::string> output_layer_names() const;
  std::vector<std::string> output_names() const { return output_keys.empty() ? output_layer_names() : output_keys; }
  /// The output of the first application of the layer with this name.
  std::optional<Port> find_output(std::string_view layer_name) const;

 private:
  mutable std::mutex mutex_;
  mutable std::optional<Shape> seen_input_;
  mutable bool has_seen_strings_ = false;
};

/// The config of an input layer.
Json input_config(const TensorInfo& info);
Layer make_input_layer(const TensorInfo& info);
/// The model as a layer. An empty name is replaced with a unique one.
Layer make_model_layer(std::shared_ptr<Network> network, std::string name);
inline Network& network_of(const Layer& model) { return *state_of(model).network; }

/// Calls a layer with the arguments of a node. `call` is left with only the inputs that go by position.
Tensors invoke_with(const Layer& layer, const Json& arguments, LayerCall& call);

/// Sees each node after it has run.
using NodeObserver = std::function<void(std::size_t node, const LayerCall& call, const Tensors& outputs)>;

/// For each node, whether `wanted` depends on it. `text_results` is empty, or has for each of `network.text.nodes` its
/// output, or an undefined tensor if it has yet to run.
std::vector<bool> needed_nodes(const Network& network, const std::vector<Port>& wanted, const Tensors& text_results);

/// Runs the nodes that `wanted` depends on, in the mode of `call`. An input that they do not need may be undefined.
ForwardPass run_network(const Network& network, const LayerCall& call, const std::vector<Port>& wanted,
                        const NodeObserver& observer = {}, const Tensors& text_results = {});

/// Throws if the input has the wrong shape or cannot be converted to the right type.
void check_input(const TensorInfo& expected, const Tensor& input);

}  // namespace weft::layer_impl
