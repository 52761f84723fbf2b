#pragma once

#include "layers/training/trainer.h"

namespace weft::training {

struct FitData {
  BatchSource training;
  std::optional<BatchSource> validation;
  /// Whether the ranks share each batch.
  bool shared = false;
};

train::History run_fit(const LayersModel& model, const Trainer& trainer, const FitData& data,
                       const train::FitOptions& options);

/// The figures over one pass, or over its first `most_batches`. `seed` is for a dataset that draws random values.
train::Logs run_evaluation(const Trainer& trainer, const BatchSource& source, std::optional<std::int64_t> most_batches,
                           std::uint64_t seed = 0);

}  // namespace weft::training
