// Each kind of file, brought to one form.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph_model/format/graph_def.h"
#include "graph_model/format/saved_model.h"
#include "weft/graph_model.h"

namespace weft::tf {

struct ModelSource {
  /// Such as "graph model".
  std::string kind;
  std::string generated_by;
  GraphDef graph;
  Signature signature;

  /// Only for a `model.json`.
  std::optional<io::ModelArtifacts> artifacts;
  std::optional<GraphDef> initializer;
  Signature initializer_signature;

  /// These are empty but for a SavedModel.
  std::string folder;
  std::string restore_node;
  std::string checkpoint_input;
  std::vector<std::string> initializer_nodes;
  std::vector<Asset> assets;
};

ModelSource source_from_artifacts(io::ModelArtifacts artifacts);
ModelSource source_from_saved_model(std::string_view path, const SavedModelOptions& options);
/// The `.pb` file that `url` stands for, if any.
std::optional<std::string> protobuf_file(std::string_view url);
ModelSource source_from_url(std::string_view url, const io::LoadOptions& options);

}  // namespace weft::tf
