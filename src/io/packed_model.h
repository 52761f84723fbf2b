// A model as it is stored: the fields of model.json, and encoded weights.
#pragma once

#include <ctime>
#include <string>
#include <string_view>
#include <vector>

#include "weft/io.h"

namespace weft::io {

struct PackedModel {
  /// Without "weightsManifest".
  Json fields;
  EncodedWeights weights;

  /// The text of model.json, for shards of these names.
  std::string document(const std::vector<std::string>& shard_names) const;
};

/// A model.json as it is written, and the weights of its manifest.
struct ModelFile {
  Json json;
  std::vector<Weight> weights;
};

/// What a model.json has beside its manifest.
Json fields_of(const ModelArtifacts& artifacts);
PackedModel pack(const ModelArtifacts& artifacts, Quantization quantization);
ModelArtifacts unpack(const PackedModel& model);

/// What Keras's `to_json` writes.
enum class BareArchitecture : std::uint8_t { Take, Refuse };

/// These take a model file, its folder, or an HTTP URL.
ModelFile read_model_file(std::string_view url, const LoadOptions& options, BareArchitecture bare);
ModelArtifacts read_artifacts(std::string_view url, const LoadOptions& options);
PackedModel read_packed(std::string_view url, BareArchitecture bare = BareArchitecture::Take);

ModelInfo write_folder(const PackedModel& model, const std::string& path, const SaveOptions& options);
ModelInfo upload(const PackedModel& model, std::string_view url, const SaveOptions& options);

ModelInfo model_info(std::time_t saved, std::size_t topology_bytes, std::size_t weight_bytes);

}  // namespace weft::io
