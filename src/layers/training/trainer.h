#pragma once

#include "layers/training/batches.h"

namespace weft::training {

/// The compiled training and test steps of a model.
/// Each gives `Objective::figures`, over all ranks if they share the batch.
class Trainer {
 public:
  Trainer(const LayersModel::State& model, const train::CompileOptions& options, std::size_t input_count);
  Trainer(const Trainer&) = delete;
  Trainer& operator=(const Trainer&) = delete;

  /// False once layers have been added, frozen or thawed.
  bool is_current() const;

  Tensors train(Batch batch) const;
  Tensors test(Batch batch) const;
  /// Gives the trainable weights their moving averages, if the optimizer keeps any.
  void assign_averages() const;
  /// The inputs of a batch.
  Tensors inputs_of(const Tensors& batch) const;
  BatchFormat format(std::string_view subject, bool data_parallel) const;

  const LayersModel::State& model;
  const train::Optimizer optimizer;
  const Objective objective;

 private:
  /// Runs the nodes that read text, and puts their results after the inputs. False if no plan can hold the others.
  bool prepare_for_plan(Batch& batch, bool training) const;
  /// The inputs of such a batch, with those results.
  Tensors prepared_inputs_of(const Tensors& arguments) const;
  /// `sums` is null in a single process. If not, the last argument is the rank's fraction of the batch.
  Tensors record_training(const Tensors& arguments, distributed::RankSums* sums) const;
  Tensors record_test(const Tensors& arguments, distributed::RankSums* sums) const;
  Tensors record_figures(const Tensors& arguments, distributed::RankSums* sums, bool training) const;

  const std::size_t input_count_;
  const std::vector<std::string> output_names_;
  /// The trainable weights, once a training step has been traced.
  mutable std::vector<Variable> traced_for_;
  const CompiledFunction train_alone_;
  const CompiledFunction test_alone_;
  const distributed::ParallelFunction train_together_;
  const distributed::ParallelFunction test_together_;
};

}  // namespace weft::training
