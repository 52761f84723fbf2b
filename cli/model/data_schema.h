#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/options.h"
#include "weft/layers/model.h"

namespace weft::cli {

/// What the values that a model learnt from stand for. It is saved with the model, so that running it or training it
/// more does not mix up columns or classes.
struct DataSchema {
  /// In the model's order.
  std::vector<std::string> features;
  std::vector<std::string> classes;
  /// Set if it learnt from pictures.
  std::optional<PictureFlags> pictures;
  /// The columns that it predicts.
  std::vector<std::string> labels;
  /// If it has several inputs, each one's name and how many of the features it takes.
  std::vector<std::pair<std::string, std::int64_t>> inputs;
  /// Empty, or for each feature the categories that the model's own layers look up.
  std::vector<std::vector<std::string>> categories;
  /// Whether the model starts with the layers of an `Encoding`, which take NaN for a missing number.
  bool fills_missing = false;
  bool is_scaled = false;
  /// Whether rows were held out class by class. More training must hold out the same ones.
  bool splits_by_class = false;

  /// Empty for a model that `weft train` did not save.
  static DataSchema of(const Model& model);
  /// `metadata`, which is a model's "userDefinedMetadata", with this schema added.
  Json stored_in(Json metadata) const;
  void store_in(const LayersModel& model) const;

  /// With only the features of these inputs, in their order.
  DataSchema for_inputs(const std::vector<TensorInfo>& wanted) const;
  /// `given`, with the model's saved settings for the flags that it leaves out. A given scale also drops the saved
  /// offset.
  PictureFlags pictures_for(PictureFlags given) const;
};

}  // namespace weft::cli
