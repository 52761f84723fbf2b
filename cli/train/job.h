#pragma once

#include "cli/train/training_data.h"

namespace weft::cli {

/// What `weft train` fits, and what it makes of the result.
struct TrainingJob {
  LayersModel learner;
  TrainingData data;
  /// Saves the trained model to a URL.
  std::function<void(const std::string&)> save;
  /// Says what was done to the model, if anything.
  std::string note = {};
};

/// A new classifier on the features that `base` gives for the pictures. Those are computed here, once.
TrainingJob new_head_job(const std::shared_ptr<Model>& base, const TrainCommand& command, Sampling sampling);

}  // namespace weft::cli
