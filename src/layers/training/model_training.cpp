// The training methods of `LayersModel`.
#include <cmath>

#include "core/check.h"
#include "data/rows.h"
#include "layers/training/checkpoint.h"
#include "layers/training/figure_accumulator.h"
#include "layers/training/fit.h"
#include "layers/training/training_config.h"
#include "train/optimizer_state.h"

namespace weft {

struct ModelTraining {
  train::CompileOptions options;
  std::shared_ptr<const training::Trainer> trainer;
};

namespace training {
namespace {

train::CompileOptions loaded_options(const LayersModel::State& state) {
  const Json& config = state.training_config;
  if (config.is_null()) return {};
  try {
    train::CompileOptions options = read_training_config(config, state);
    const NamedTensors weights = optimizer_state_in(state.optimizer_weights);
    if (!options.optimizer.defined() || weights.empty()) return options;
    // Layers may be frozen or unfrozen before the first step, so the saved state is matched by name where it can be.
    std::unordered_set<std::string> names;
    for (const ModelWeight& weight : state.weights()) names.insert(weight.variable.name());
    train::Optimizer::State::of(options.optimizer).set_weights(weights, names);
    return options;
  } catch (const Error& error) {
    fail("{}: its saved training config cannot be used, so give it an optimizer and a loss: {}", state.layer.name(),
         error.what());
  }
}

std::shared_ptr<const Trainer> install(const LayersModel& model, LayersModel::State& state,
                                       train::CompileOptions options) {
  auto trainer = std::make_shared<const Trainer>(state, options, std::max<std::size_t>(model.inputs().size(), 1));
  if (state.origin != Library::Tfjs && options.optimizer.defined()) {
    train::Optimizer::State::of(options.optimizer).follow_keras();
  }
  const auto training = std::make_shared<ModelTraining>(ModelTraining{std::move(options), trainer});
  const std::lock_guard lock(state.mutex);
  state.training = training;
  state.save_training = [training](io::ModelArtifacts& artifacts) {
    drop_progress(artifacts);
    write_training(training->options, artifacts);
  };
  return trainer;
}

std::shared_ptr<const ModelTraining> training_of(const LayersModel::State& state) {
  const std::lock_guard lock(state.mutex);
  return state.training;
}

std::shared_ptr<const Trainer> current_trainer(const LayersModel& model, LayersModel::State& state) {
  const std::shared_ptr<const ModelTraining> training = training_of(state);
  if (training != nullptr && training->trainer->is_current()) return training->trainer;
  train::CompileOptions options = model.compile_options();
  Check{model.name()}(!options.loss.empty(), "it has no loss to train or evaluate with. Call compile() first");
  return install(model, state, std::move(options));
}

std::optional<BatchSource> given_validation(const BatchFormat& format, const train::FitOptions& options) {
  const bool has_tensors = !options.validation_x.empty() || !options.validation_y.empty();
  Check{format.subject}(has_tensors + options.validation_data.has_value() + (options.validation_split != 0) <= 1,
                        "give only one of validation_split, validation_x and validation_data");
  if (options.validation_data) return dataset_batches(*options.validation_data, format);
  if (!has_tensors) return std::nullopt;
  return tensor_batches(format.arrange(options.validation_x, options.validation_y, {}), format, {options.batch_size});
}

Tensors rows_of_each(Tensors tensors, std::int64_t first, std::int64_t end) {
  for (Tensor& x : tensors) x = data::row_range(x, first, end - first);
  return tensors;
}

/// Where the held-out samples begin.
std::int64_t split_point(std::int64_t samples, double validation_split) {
  const Check check{"fit"};
  check(validation_split > 0 && validation_split < 1, "validation_split must be from 0 to below 1, got {}",
        validation_split);
  const auto point = static_cast<std::int64_t>(std::floor(static_cast<double>(samples) * (1 - validation_split)));
  check(point > 0 && point < samples, "a validation_split of {} of {} samples leaves none to {} on", validation_split,
        samples, point == 0 ? "train" : "validate");
  return point;
}

}  // namespace
}  // namespace training

void LayersModel::compile(const train::CompileOptions& options) const { training::install(*this, *state_, options); }

train::CompileOptions LayersModel::compile_options() const {
  const std::shared_ptr<const ModelTraining> compiled = training::training_of(*state_);
  return compiled != nullptr ? compiled->options : training::loaded_options(*state_);
}

train::History LayersModel::fit(const train::TensorList& x, const train::TensorList& y,
                                const train::FitOptions& options) const {
  const auto trainer = training::current_trainer(*this, *state_);
  const training::BatchFormat plain = trainer->format("fit", options.data_parallel);
  training::BatchFormat weighted = plain;
  weighted.class_weight = options.class_weight;
  Tensors samples = weighted.arrange(x, y, options.sample_weight);
  std::optional<training::BatchSource> validation = training::given_validation(plain, options);
  if (options.validation_split != 0) {
    const std::int64_t count = samples[0].dim(0);
    const std::int64_t point = training::split_point(count, options.validation_split);
    const Tensors held_out = training::rows_of_each(plain.arrange(x, y, options.sample_weight), point, count);
    validation = training::tensor_batches(held_out, plain, {options.batch_size});
    samples = training::rows_of_each(std::move(samples), 0, point);
  }
  const training::BatchSource source =
      training::tensor_batches(samples, weighted, {options.batch_size, options.shuffle});
  state_->is_replica = plain.shared && distributed::rank() > 0;
  return training::run_fit(*this, *trainer, {source, validation, plain.shared}, options);
}

train::History LayersModel::fit_dataset(const data::Dataset& batches, const train::FitOptions& options) const {
  Check{"fit_dataset"}(
      options.validation_split == 0 && options.sample_weight.empty(),
      "validation_split and sample_weight are for tensors. Use validation_data, and weights in each batch");
  const auto trainer = training::current_trainer(*this, *state_);
  const training::BatchFormat plain = trainer->format("fit_dataset", options.data_parallel);
  training::BatchFormat weighted = plain;
  weighted.class_weight = options.class_weight;
  const training::FitData data{training::dataset_batches(batches, weighted), training::given_validation(plain, options),
                               plain.shared};
  state_->is_replica = plain.shared && distributed::rank() > 0;
  return training::run_fit(*this, *trainer, data, options);
}

train::Logs LayersModel::train_on_batch(const train::TensorList& x, const train::TensorList& y,
                                        const train::TensorList& sample_weight) const {
  const auto trainer = training::current_trainer(*this, *state_);
  const training::BatchFormat format = trainer->format("train_on_batch", false);
  training::FigureAccumulator accumulator(trainer->objective);
  const Tensors arranged = format.arrange(x, y, sample_weight);
  accumulator.add(trainer->train(training::whole_batch(arranged, format)), arranged[0].dim(0));
  return accumulator.logs();
}

train::Logs LayersModel::evaluate(const train::TensorList& x, const train::TensorList& y,
                                  const train::EvaluationOptions& options) const {
  const auto trainer = training::current_trainer(*this, *state_);
  const training::BatchFormat format = trainer->format("evaluate", options.data_parallel);
  const Tensors arranged = format.arrange(x, y, options.sample_weight);
  return training::run_evaluation(*trainer, training::tensor_batches(arranged, format, {options.batch_size}),
                                  options.batches);
}

train::Logs LayersModel::evaluate_dataset(const data::Dataset& batches, const train::EvaluationOptions& options) const {
  Check{"evaluate_dataset"}(options.sample_weight.empty(), "sample_weight is for tensors. Put weights in each batch");
  const auto trainer = training::current_trainer(*this, *state_);
  const training::BatchFormat format = trainer->format("evaluate_dataset", options.data_parallel);
  return training::run_evaluation(*trainer, training::dataset_batches(batches, format), options.batches);
}

}  // namespace weft
