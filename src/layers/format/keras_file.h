// Keras's own files, which src/keras_reader unpacks in another process.
#pragma once

#include "weft/io.h"

namespace weft::layer_impl {

/// The folder that `url` names, if it holds the files of a `.keras` archive and no `model.json`.
std::optional<std::string> unpacked_keras_folder(std::string_view url);
/// Reads such a folder, or a `.keras`, `.h5` or `.weights.h5` file, going by its contents. The last has no topology.
io::ModelArtifacts read_keras_file(std::string_view url, const io::LoadOptions& options);
/// The same from all that the reader has answered, for a page, which runs the reader itself.
io::ModelArtifacts read_keras_answer(std::string_view answer, std::string_view source);
/// The bytes of an HDF5 file. keras_reader/protocol.h describes the request.
std::string ask_keras_writer(std::string_view request);
/// Throws if the file held only weights.
io::ModelArtifacts require_keras_topology(io::ModelArtifacts artifacts, std::string_view source);

}  // namespace weft::layer_impl
