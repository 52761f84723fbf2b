// Where a run stands, and how that is saved with a model and found again.
#pragma once

#include <map>
#include <string>

#include "layers/training/objective.h"

namespace weft::training {

struct Progress {
  /// The epoch under way, and the batches that it has had.
  std::int64_t epoch = 0;
  std::int64_t batch = 0;
  /// The pass over the data, and the batches that it has given. They differ from the above with `batches_per_epoch`.
  std::int64_t pass = 0;
  std::int64_t position = 0;
  /// Decides the order of the data and, with the number of keys that the steps have drawn, their random values.
  std::uint64_t seed = 0;
  std::uint64_t keys_drawn = 0;
  /// `BatchSource::description`.
  std::string data;
  /// Of this epoch so far.
  FigureTotals totals;
  train::History history;
  /// See `Run::kept`. They are saved among the weights, and not in the JSON.
  std::map<std::string, Tensors> kept;
};

Json to_json(const Progress& progress);
Progress progress_from_json(const Json& json);

}  // namespace weft::training
