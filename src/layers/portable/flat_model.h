// The model that an export builds: one level of TF.js's layers, with names that differ.
#pragma once

#include <unordered_map>

#include "layers/network.h"

namespace weft::layer_impl {

/// A layer that is yet to be made.
struct LayerSpec {
  std::string class_name;
  std::string name;
  Json config = Json::object();
  Tensors weights;
};

/// An output of a node.
struct FlatValue {
  Port port;
  /// Has the shape and the dtype of the output, and no values.
  Tensor placeholder;
  /// Whether TF.js gives it a mask that a later layer can use.
  bool tfjs_masked = false;
  /// If that is also the mask that weft gives it: the input of the layer that made the mask.
  std::optional<Port> mask_source;
};

using FlatValues = std::vector<FlatValue>;

class FlatModel {
 public:
  /// `trusts_registered` takes it that TF.js has been given the classes that `register_layer` added.
  explicit FlatModel(bool trusts_registered) : trusts_registered_(trusts_registered) {}

  FlatValue add_input(const TensorInfo& info, const Tensor& placeholder);
  /// Adds the layer, or others that compute the same if TF.js lacks it. The last of them takes its name. Where there
  /// are none, this notes an objection and carries on. `arguments` are those of a node.
  FlatValues apply(LayerSpec spec, const FlatValues& inputs, const Json& arguments = {});
  /// For a layer with one input and one output.
  FlatValue apply(LayerSpec spec, const FlatValue& input) { return apply(std::move(spec), FlatValues{input})[0]; }
  /// Notes why TF.js cannot compute this value. That counts only if the model's outputs depend on the value.
  void object(const FlatValue& value, std::string objection);

  /// Whether `mask` is what Keras 3 spells out as ops, and TF.js derives from `source` by itself.
  bool is_mask_of(const FlatValue& mask, const Port& source) const;
  bool has_replaced() const { return replaced_; }
  bool has_renamed() const { return renamed_; }
  /// The layers that are applied from now on replace `original`. Equal ones among them are made once, so that a shared
  /// layer stays shared.
  void begin_layer(const Layer& original) { original_ = &state_of(original); }

  /// Throws the objections.
  std::shared_ptr<Network> finish(const FlatValues& outputs) const;

 private:
  Layer layer_for(LayerSpec spec);
  FlatValues add_node(const Layer& layer, const FlatValues& inputs, const Json& arguments);

  std::vector<LayerNode> nodes_;
  /// For each node.
  std::vector<std::string> objections_;
  std::vector<std::size_t> inputs_;
  std::unordered_map<std::string, int> name_uses_;
  std::unordered_map<std::string, Layer> made_;
  const Layer::State* original_ = nullptr;
  bool trusts_registered_;
  bool replaced_ = false;
  bool renamed_ = false;
};

/// Of the classes that TF.js lacks: whether the layer passes its input on in inference.
bool only_acts_in_training(std::string_view kind, const Json& config);
/// Batch normalization that always uses the statistics of the batch, which TF.js does only while it trains.
FlatValue apply_batch_statistics(FlatModel& model, const LayerSpec& spec, const FlatValue& x);
/// Applies other layers in the place of one that TF.js lacks. Empty if no rule fits.
FlatValues apply_equivalent(FlatModel& model, const LayerSpec& spec, const FlatValues& inputs, const Json& arguments);

}  // namespace weft::layer_impl
