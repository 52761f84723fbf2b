// The data that a model is trained or scored on, in the form that its inputs and its loss take.
#pragma once

#include <optional>

#include "cli/train/examples.h"
#include "weft/layers/model.h"

namespace weft::cli {

struct TrainingData {
  /// Either these two,
  Tensors x;
  Tensors y;
  /// or this, which streams.
  std::optional<data::Dataset> batches;

  Tensors validation_x;
  Tensors validation_y;
  std::optional<data::Dataset> validation_batches;
  /// The part of `x` and `y`, from the end, that is held out.
  double validation_split = 0;

  DataSchema names;
  std::string description;
  std::map<std::int32_t, std::int64_t> class_counts;
  TextTable encoding;

  /// The inputs and then the targets, in whichever form they came.
  data::Dataset training_part(std::int64_t batch_size) const;
  std::optional<data::Dataset> validation_part(std::int64_t batch_size) const;
};

/// From --x and --y.
TrainingData tensor_data(const Model& model, const DataSources& from);
TrainingData streamed_data(const Model& model, const Examples& examples, std::int64_t batch_size);
/// Throws unless the model has the one output that a table or a folder has labels for.
void require_one_output(const Model& model);

}  // namespace weft::cli
