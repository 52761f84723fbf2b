// What a run writes beside the model, and what it must not write over.
#pragma once

#include <string>
#include <vector>

#include "cli/commands.h"

namespace weft::cli {

/// An empty path is a file that is not written.
struct TrainingFiles {
  std::string checkpoint;
  std::string report;
  std::string labels;

  explicit TrainingFiles(const TrainCommand& command);

  /// Throws if the run would replace its input, another model or its labels, or a run that is not finished.
  /// Also makes the folder, so that a place that cannot be written is found before the first epoch.
  void prepare(const TrainCommand& command, const std::vector<std::string>& classes) const;
  void write_labels(const std::vector<std::string>& classes) const;
  /// From now on, another run may replace the checkpoint.
  void mark_finished() const;
};

}  // namespace weft::cli
