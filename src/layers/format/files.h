// The parts of loading and saving a layers model that the command and the C interface call on their own.
#pragma once

#include <string>
#include <string_view>

#include "weft/layers/model.h"

namespace weft {

/// The topology, weights and training config of whatever `load_layers_model` reads.
io::ModelArtifacts load_layers_artifacts(std::string_view url, const io::LoadOptions& options = {});
/// Whether the name ends in `.keras`, `.h5` or `.hdf5`, in any letter case, or is that of an unpacked `.keras` file.
bool is_keras_file(std::string_view url);
/// Whether the model's file held no weights and `load_weights` has given it none, so that initializers made them.
bool loaded_without_weights(const LayersModel& model);
/// What `LayersModel::save` writes to a file of this name, which ends in `.keras` or `.weights.h5`.
std::string encode_keras_file(const LayersModel& model, std::string_view name, bool include_optimizer = true);

}  // namespace weft
