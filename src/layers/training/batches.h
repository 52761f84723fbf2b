// Where batches come from: tensors in memory, or a dataset.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "layers/training/objective.h"

namespace weft::training {

/// What one process computes on in one step.
struct Batch {
  /// The inputs, then the targets, then none or all of the outputs' sample weights.
  Tensors tensors;
  /// In the whole batch, over all ranks.
  std::int64_t samples = 0;
  /// This rank's fraction of a shared batch. A rank that gets no sample runs on a padding sample, with fraction 0.
  std::optional<float> fraction;
};

using BatchReader = std::function<std::optional<Batch>()>;

struct BatchSource {
  /// Starts a numbered pass, less its first `skipped` batches. The batches follow from the pass and `seed` alone.
  std::function<BatchReader(std::uint64_t seed, std::int64_t pass, std::int64_t skipped)> open;
  /// In one pass.
  std::optional<std::int64_t> batches;
  /// Settings that an interrupted run must find again, such as "640 samples in shuffled batches of 32".
  std::string description;
};

/// How the tensors that callers give become batches for one model.
struct BatchFormat {
  /// Begins each error.
  std::string_view subject;
  std::size_t inputs;
  const Objective* objective;
  /// Whether the ranks share each batch.
  bool shared = false;
  std::vector<std::map<std::int32_t, float>> class_weight;

  /// Checks the tensors, and lists them as a `Batch` does, with the class weights worked in.
  Tensors arrange(const Tensors& x, const Tensors& y, const Tensors& sample_weight) const;
};

struct TensorBatchOptions {
  std::int64_t batch_size;
  bool shuffle = false;
};

/// `arranged` comes from `BatchFormat::arrange`.
BatchSource tensor_batches(const Tensors& arranged, const BatchFormat& format, const TensorBatchOptions& options);
BatchSource dataset_batches(const data::Dataset& dataset, const BatchFormat& format);
/// All of `arranged` as one batch.
Batch whole_batch(const Tensors& arranged, const BatchFormat& format);

}  // namespace weft::training
