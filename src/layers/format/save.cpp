#include <algorithm>

#include "layers/format/topology.h"
#include "layers/format/weight_names.h"
#include "layers/portable/portable.h"
#include "layers/shapes.h"

namespace weft {

io::ModelArtifacts LayersModel::to_artifacts(const ExportOptions& options) const {
  layer_impl::ensure_built(state_->layer);
  const Layer model =
      options.portable ? layer_impl::portable_form(state_->layer, state_->origin != Library::Tfjs) : state_->layer;
  io::ModelArtifacts artifacts{.topology = layer_impl::write_layer(model),
                               .weights = layer_impl::named_weights(model),
                               .format = "layers-model",
                               .generated_by = "weft",
                               .user_defined_metadata = state_->user_defined_metadata};
  artifacts.topology.set("keras_version", "tfjs-layers 4.22.0").set("backend", "weft");
  if (state_->origin != Library::Tfjs && !options.portable) {
    artifacts.topology.set("numbers_of", state_->origin == Library::Keras2 ? "keras2" : "keras3");
  }
  // An optimizer's state does not fit weights that were rewritten.
  if (!options.include_optimizer || model != state_->layer) return artifacts;
  if (state_->save_training) {
    state_->save_training(artifacts);
  } else {
    artifacts.training_config = state_->training_config;
    artifacts.weights.insert(artifacts.weights.end(), state_->optimizer_weights.begin(),
                             state_->optimizer_weights.end());
  }
  // TF.js refuses a model whose "trainingConfig" it cannot compile, but ignores one in the topology, where Keras's
  // goes.
  if (!artifacts.training_config.is_null() && !layer_impl::tfjs_compiles(artifacts.training_config)) {
    artifacts.topology.set("training_config", std::exchange(artifacts.training_config, Json()));
  }
  return artifacts;
}

io::ModelInfo LayersModel::save(std::string_view url, const io::SaveOptions& options,
                                const ExportOptions& contents) const {
  Check{url}(!is_keras_file(url), "weft reads Keras's files, but saves only TF.js's format; name a folder");
  if (state_->is_replica) return {};
  return io::save(to_artifacts(contents), url, options);
}

}  // namespace weft
