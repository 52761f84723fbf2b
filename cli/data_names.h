#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/options.h"
#include "weft/layers/model.h"

namespace weft::cli {

/// What the values that a model learnt from stand for. It is saved with the model, so that running it or training it
/// more does not mix up columns or classes.
struct DataNames {
  /// In the model's order.
  std::vector<std::string> features;
  std::vector<std::string> classes;
  /// Set if it learnt from pictures.
  std::optional<PictureOptions> pictures;

  /// Empty for a model that `weft train` did not save.
  static DataNames of(const Model& model);
  void store_in(const LayersModel& model) const;

  /// The known classes if they include all that were found, and else those.
  std::vector<std::string> classes_among(const std::vector<std::string>& found) const;
  /// `given`, with the known settings where it is silent. Another scale drops the known offset.
  PictureOptions pictures_for(PictureOptions given) const;
};

}  // namespace weft::cli
