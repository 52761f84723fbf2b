// The three sources of examples: tensor files, a CSV file and a folder of pictures.
#pragma once

#include <optional>

#include "cli/commands.h"
#include "cli/data_names.h"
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

  DataNames names;
  std::string description;
};

TrainingData read_training_data(const LayersModel& model, const TrainCommand& command);

}  // namespace weft::cli
