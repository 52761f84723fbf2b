#pragma once

#include <string>

#include "layers/model_state.h"

namespace weft::layer_impl {

/// A "modelTopology", in TF.js's form whatever wrote it.
struct ImportedTopology {
  /// Throws `Unsupported` for a model that weft cannot read at all.
  ImportedTopology(Json topology, std::string file_generated_by);

  /// Throws if weft lacks some classes, and lists them.
  Layer read() const;

  Json description;
  Library origin = Library::Tfjs;
  Json training_config;
  std::string generated_by;
  /// As in `LayersModel::State`.
  Json keras_source;
};

/// Counts the classes of layer, and lists as unsupported those that weft lacks.
ModelOverview count_described_classes(const ImportedTopology& topology);

}  // namespace weft::layer_impl
