// What lies behind `Layer` and `Parameter`.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "core/check.h"
#include "layers/names.h"
#include "train/config_reader.h"
#include "train/library.h"
#include "weft/layers/layer.h"

namespace weft {
namespace layer_impl {

struct Network;

/// Checks without a subject: `invoke` and `make_layer` put the layer's name before the message.
inline constexpr Check require{};

/// The type that the layer's dtype policy asks for.
DType float_type_of(const Json& config);
/// The penalty that a saved regularizer stands for. Null gives none.
Regularizer parse_regularizer(const Json& config);
/// `{"class_name": ..., "config": ...}`.
Json class_json(std::string_view class_name, Json config = Json::object());

struct WeightDeclaration {
  /// Such as "kernel" or "query/kernel".
  std::string name;
  Json initializer;
  Json regularizer;
  Json constraint;
  bool trainable = true;
  /// Where a `.keras` file keeps the weight, below its layer: "cell" or "query_dense".
  std::string folder;
  /// A further name that files may give to the part of the layer that holds the weight.
  std::string alias;
  /// Adjusts the initializer's result.
  Tensor (*finish)(const Tensor&) = nullptr;
  /// A factor of a low-rank update. Keras saves their product within the kernel, and loads both as zeros.
  bool is_adapter = false;
  DType dtype = DType::Float32;
};

/// A layer that another one calls.
struct Sublayer {
  Layer layer;
  /// The key that holds it in the outer layer's config. Empty if it is derived from another.
  std::string config_key;
  /// Its folder in a `.keras` file.
  std::string folder;
  /// Whether its name is part of its weights' names.
  bool named = true;
  /// A custom layer holds it. Its own name may differ from run to run, so its weights are named after its folder.
  bool is_held = false;
};

}  // namespace layer_impl

struct Parameter::State : layer_impl::WeightDeclaration {
  explicit State(layer_impl::WeightDeclaration declaration) : WeightDeclaration(std::move(declaration)) {}
  /// Null for no weight.
  static State* of(const Parameter& parameter) { return parameter.state_.get(); }
  static Parameter handle(std::shared_ptr<State> state) { return Parameter(std::move(state)); }

  /// Undefined until the weight is used or loaded.
  Variable variable() const;
  /// Makes the variable from this value, or assigns it.
  void store(const Tensor& value);
  Variable variable_of_shape(const Shape& shape);
  void set_frozen(bool frozen);
  bool is_trained() const { return trainable && !frozen_; }

  std::string full_name;

 private:
  mutable std::mutex mutex_;
  Variable variable_;
  bool frozen_ = false;
};

struct Layer::State {
  static State& of(const Layer& layer) { return *layer.state_; }
  static State& of(LayerSetup& setup) { return setup.layer_; }
  static Layer handle(std::shared_ptr<State> state) { return Layer(std::move(state)); }
  LayerSetup setup() { return LayerSetup(*this); }

  std::string class_name;
  std::string name;
  Json config;
  bool trainable = true;
  bool keeps_mask = false;
  /// Later layers that read the same inputs see no masks on them, as after the attention of Keras 3.
  bool consumes_masks = false;
  LayerFunction function;
  /// Of `config`, while the layer's definition runs.
  const ConfigReader* reader = nullptr;
  /// Reads the arguments that a call may have, beyond those that any layer takes. Empty if there are none.
  std::function<void(const ConfigReader& arguments)> read_arguments;
  /// For each source of noise that has a seed: how many calls have drawn from it.
  std::vector<Variable> draw_counts;
  /// Set in a stateful layer, and gives its states. With `make`, it first makes the missing ones, in the shapes that
  /// its last call with `shapes_only` found.
  std::function<std::vector<Variable>(bool make)> carried_states;
  std::vector<std::shared_ptr<Parameter::State>> parameters;
  std::vector<layer_impl::Sublayer> sublayers;
  /// Set if the layer is a model.
  std::shared_ptr<layer_impl::Network> network;
};

namespace layer_impl {

inline Layer::State& state_of(const Layer& layer) { return Layer::State::of(layer); }

/// `sublayers` are used in place of the layers that the config describes under the same keys.
Layer make_layer(std::string_view class_name, Json config, std::vector<Sublayer> sublayers = {});

/// The keys of a config that a layer of this class has no use for.
std::vector<std::string> unread_options(std::string_view class_name, const Json& config);
/// Throws `Unsupported` if a call has arguments that the layer does not take. See `LayerNode::arguments`.
void check_arguments(const Layer& layer, const Json& arguments);

/// For a definition. Any key that it leaves unread is refused.
inline const ConfigReader& options_of(LayerSetup& setup) { return *Layer::State::of(setup).reader; }
/// Marks the keys that the config of any layer or cell may have, and that need no reading there.
void ignore_common_options(const ConfigReader& config);
/// `config` may hold "<key>_initializer", "<key>_regularizer" and "<key>_constraint".
Parameter declare_weight(LayerSetup& setup, const ConfigReader& config, std::string_view key,
                         WeightDeclaration declaration);
/// The layer that the config describes under `key`.
Layer declare_sublayer(LayerSetup& setup, const std::string& key, bool named = true);

/// While a custom layer's definition runs, the layers that it makes follow the library that saved the model.
class SublayerLibraryScope {
 public:
  explicit SublayerLibraryScope(const Json& config);
  SublayerLibraryScope(const SublayerLibraryScope&) = delete;
  SublayerLibraryScope& operator=(const SublayerLibraryScope&) = delete;
  ~SublayerLibraryScope();

  /// Adds to the config of a new layer the options that give that library's results.
  static void apply_to(std::string_view class_name, Json& config);

 private:
  Library outer_;
};

/// Calls the layer's function, and leaves one entry in `call.output_masks` for each output.
Tensors invoke(const Layer& layer, LayerCall& call, bool with_activity_penalty = true);
/// Adds the penalty on a layer's outputs to the losses of the call.
void penalize_activity(const Regularizer& regularizer, const Tensor& output, LayerCall& call);
/// A call on other inputs, in the same mode.
LayerCall inner_call(const LayerCall& outer, Tensors inputs, Tensors masks = {});

/// The layers directly within this one.
std::vector<Layer> children_of(const Layer& layer);

/// One place where a weight occurs. A layer that two nested models share has two.
struct WeightSlot {
  Parameter::State* parameter;
  /// As TF.js names it.
  std::string name;
  /// The names of the layers around the weight, outermost first. Those from `own_scopes` on are not models.
  std::vector<std::string_view> scopes;
  std::size_t own_scopes = 0;
};

std::vector<WeightSlot> weight_slots(const Layer& layer);
/// This layer and all within it, at any depth. Each once.
std::vector<Layer> layers_within(const Layer& layer);
std::vector<Variable> draw_counts_of(const Layer& layer);
/// Of the stateful layers within this one. Each once.
std::vector<Variable> carried_states_of(const Layer& layer, bool make = false);
/// The weights of this layer and of all within it. A shared one is listed once.
std::vector<Parameter::State*> parameters_of(const Layer& layer);

}  // namespace layer_impl
}  // namespace weft
