#pragma once

#include <string>
#include <vector>

#include "weft/io.h"

namespace weft::cli {

/// The columns and classes that a model learnt from, in its order. They are saved with it, so that more training does
/// not mix them up when a file has them in another order, or lacks a class.
struct DataNames {
  std::vector<std::string> features;
  std::vector<std::string> classes;

  /// Empty for a model that `weft train` did not save.
  static DataNames of(const io::ModelArtifacts& model);
  void store_in(io::ModelArtifacts& model) const;

  /// A file's columns that are not `labels`: in the known order if they are the known ones, and else in their own.
  std::vector<std::string> features_among(std::vector<std::string> columns,
                                          const std::vector<std::string>& labels) const;
  /// The known classes if they include all that were found, and else those.
  std::vector<std::string> classes_among(const std::vector<std::string>& found) const;
};

}  // namespace weft::cli
