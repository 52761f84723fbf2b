#include <algorithm>

#include "io/atomic_file.h"
#include "io/packed_model.h"
#include "io/url.h"
#include "layers/format/files.h"
#include "layers/format/stored_format.h"
#include "layers/format/topology.h"
#include "layers/format/weight_names.h"
#include "layers/portable/portable.h"
#include "layers/shapes.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/reduce.h"

namespace weft {

namespace {

/// TF.js applies constraints to the weights that it loads, and Keras does not.
bool meets_constraints(const Layer& model) {
  for (const Parameter::State* parameter : layer_impl::parameters_of(model)) {
    if (parameter->constraint.is_null() || !parameter->variable().defined()) continue;
    const Tensor weight = parameter->variable();
    try {
      const Tensor change = abs(Constraint{parameter->constraint}(weight)-weight);
      if (!all(change <= abs(weight) * 1e-6F).item<bool>()) return false;
    } catch (const Error&) {
      return false;  // A class that weft lacks, which does not stop the model from predicting.
    }
  }
  return true;
}

}  // namespace

io::ModelArtifacts LayersModel::to_artifacts(const ExportOptions& options) const {
  layer_impl::ensure_built(state_->layer);
  const Layer model =
      options.portable ? layer_impl::portable_form(state_->layer, state_->origin != Library::Tfjs) : state_->layer;
  const Library numbers_of = options.portable ? Library::Tfjs : state_->origin;
  const bool same_in_tfjs = options.portable || (layer_impl::tfjs_predicts_the_same(model) &&
                                                 (numbers_of == Library::Tfjs || meets_constraints(model)));
  io::ModelArtifacts artifacts{
      .topology = layer_impl::to_stored_topology(layer_impl::write_layer(model), numbers_of, same_in_tfjs),
      .weights = layer_impl::named_weights(model),
      .format = "layers-model",
      .generated_by = "weft",
      .user_defined_metadata = state_->user_defined_metadata};
  if (numbers_of != Library::Tfjs && !state_->keras_source.is_null())
    artifacts.topology.set("keras_source", state_->keras_source);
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
  // goes. It would train a model from Keras by other rules.
  if (!artifacts.training_config.is_null() &&
      (numbers_of != Library::Tfjs || !layer_impl::tfjs_compiles(artifacts.training_config))) {
    artifacts.topology.set("training_config", std::exchange(artifacts.training_config, Json()));
  }
  return artifacts;
}

io::ModelInfo LayersModel::save(std::string_view url, const io::SaveOptions& options,
                                const ExportOptions& contents) const {
  if (state_->is_replica) return {};
  if (!is_keras_file(url)) return io::save(to_artifacts(contents), url, options);
  const std::optional<std::string> path = io::local_path(url);
  const Check check{without_query(url)};
  check(path.has_value(), "a Keras file is saved only to a path");
  check(options.quantization == io::Quantization::None, "quantized weights are saved only in TF.js's format");
  const std::string bytes = encode_keras_file(*this, *path, contents.include_optimizer);
  io::AtomicFile file(*path);
  file.write(bytes);
  file.commit();
  return io::model_info(std::time(nullptr), 0, bytes.size());
}

}  // namespace weft
