// A model whose graph, weights and training loop belong to another front end, which is TF.js. The engine reads the
// file, says which layers the host can compute by itself, and computes the others.
#pragma once

#include <unordered_map>

#include "layers/format/weight_names.h"
#include "layers/shapes.h"

namespace weft::layer_impl {

/// Layers and weights are known by their positions in `describe()`.
class HostedModel {
 public:
  /// `specs` have the names and shapes of the weights that the host is about to load. Those start as zeros.
  HostedModel(Json topology, const Json& specs);

  /// See js/src/keras/description.ts.
  Json describe() const;
  /// What a save adds to the host's topology.
  Json stored_topology(Json description, bool meets_constraints) const;

  const Layer& layer(std::size_t id) const;
  /// The layer keeps its weights' shapes, and loses its states.
  void reconfigure(std::size_t id, Json config);
  const Parameter::State& weight(std::size_t id) const;
  /// The first value of a weight. From then on the host holds it, and lends it to each call.
  Tensor take_weight(std::size_t id) const;
  /// For each weight of the model, its position among these, or -1.
  Ints match(const std::vector<io::Weight>& weights, bool strict) const;

  Library origin() const { return origin_; }
  const Network& network() const { return network_of(layers_[0]); }

 private:
  struct Analysis;

  bool has_host_layers() const;
  bool same_in_tfjs() const;

  Library origin_;
  Json training_config_;
  Json keras_source_;
  /// The model comes first.
  std::vector<Layer> layers_;
  /// The layers that `reconfigure` has made.
  std::unordered_map<std::size_t, Layer> replacements_;
  std::vector<WeightSlot> weights_;
};

}  // namespace weft::layer_impl
