// Keras's own files. Only this folder needs the zip and HDF5 libraries.
#pragma once

#include "weft/io.h"

namespace weft::layer_impl {

inline constexpr std::string_view kKerasWeightsFile = "model.weights.h5";

/// The folder that `url` names, if it holds the files of a `.keras` archive and no `model.json`.
std::optional<std::string> unpacked_keras_folder(std::string_view url);
/// Reads such a folder, or a `.keras`, `.h5` or `.weights.h5` file, going by its contents. The last has no topology.
io::ModelArtifacts read_keras_file(std::string_view url, const io::LoadOptions& options);

}  // namespace weft::layer_impl
