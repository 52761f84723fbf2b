#include <atomic>
#include <cmath>
#include <iostream>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/stopwatch.h"
#include "cli/train/report.h"
#include "cli/train/setup.h"
#include "cli/train/training_data.h"
#include "cli/train/training_files.h"
#include "platform/terminal.h"
#include "weft/distributed.h"
#include "weft/engine.h"

namespace weft::cli {
namespace {

std::atomic<bool> stop_requested = false;

/// Skips the ends of epochs that follow each other closely, or a small model would mostly wait for the disk.
train::Callback paced_checkpoint(const std::string& folder, std::int64_t every_batches) {
  constexpr double kPauseMs = 2000;
  train::Callback callback = train::checkpoint({.folder = folder, .every_batches = every_batches});
  callback.on_epoch_end = [save = callback.on_epoch_end, since = std::optional<Stopwatch>()](train::Run& run) mutable {
    if (since && since->ms() < kPauseMs && run.epoch() + 1 < run.epochs()) return;
    save(run);
    since.emplace();
  };
  return callback;
}

train::FitOptions fit_options(const TrainCommand& command, const TrainingData& data, const TrainingFiles& files) {
  train::FitOptions options{.epochs = command.epochs,
                            .batch_size = command.batch_size,
                            .shuffle = !command.no_shuffle,
                            .seed = command.seed,
                            .validation_split = data.batches ? 0 : command.data.validation_split,
                            .validation_x = data.validation_x,
                            .validation_y = data.validation_y,
                            .validation_data = data.validation_batches,
                            .interrupt = &stop_requested};
  if (command.resume) options.resume = command.resume->empty() ? files.checkpoint : *command.resume;
  std::vector<train::Callback>& callbacks = options.callbacks;
  if (!command.quiet) callbacks.push_back(train::progress_bar(std::cout, {.animate = platform::output_is_terminal()}));
  if (!command.log.empty()) callbacks.push_back(train::csv_logger(command.log));
  if (!command.tensorboard.empty()) callbacks.push_back(train::tensorboard(command.tensorboard));
  if (command.patience) {
    const bool validates = options.validation_split > 0 || !data.validation_x.empty() || data.validation_batches;
    callbacks.push_back(train::early_stopping(
        {.monitor = validates ? "val_loss" : "loss", .patience = *command.patience, .restore_best_weights = true}));
  }
  if (!files.checkpoint.empty()) callbacks.push_back(paced_checkpoint(files.checkpoint, command.checkpoint_every));
  return options;
}

TrainingReport training_report(const TrainCommand& command, const LayersModel& model, const TrainingData& data,
                               const train::History& history, double seconds) {
  const train::CompileOptions compiled = model.compile_options();
  std::vector<std::string> losses;
  for (const train::Loss& loss : compiled.loss) losses.push_back(loss.name);
  return {
      .title = "Training of " + io::without_secrets(command.model.url),

      .facts = {{"Data", io::without_secrets(data.description)},
                {"Loss", join(losses)},
                {"Optimizer",
                 fmt::format("{}, learning rate {}", compiled.optimizer.to_json().get_string("class_name", ""),
                             compiled.optimizer.learning_rate())},
                {"Epochs", fmt::format("{} of {}{}, in batches of {}, seed {}", history.epochs.size(), command.epochs,
                                       history.interrupted ? " (interrupted)" : "", command.batch_size, command.seed)},
                {command.resume ? "Time since resuming" : "Time",
                 fmt::format("{:.1f} s on {}, threads: {}, processes: {}", seconds, backend(), thread_count(),
                             distributed::size())}},
      .history = history,
      .model_summary = model.summary()};
}

void check_arguments(const TrainCommand& command, const TrainingFiles& files) {
  if (command.data.x.empty() && command.data.csv.empty() && command.data.images.empty()) {
    fail_usage("the data is missing: give --x and --y, --csv and --label, or --images");
  }
  if (is_keras_file(command.save)) fail_usage("--save takes a folder or a URL; weft does not write Keras files");
  if (files.checkpoint.empty() && (command.resume || command.checkpoint_every > 0)) {
    fail_usage("checkpoints need a folder: give --checkpoint DIR, or a folder for --save");
  }
}

void print_assumptions(const TrainCommand& command, const TrainingData& data) {
  if (!data.names.features.empty()) print_line("Columns: {}", brief_list(data.names.features));
  if (!data.names.classes.empty()) print_line("Classes: {}", brief_list(data.names.classes));
  if (data.names.pictures) {
    print_line("Pixels: times {}, plus {}", data.names.pictures->scale, data.names.pictures->offset.value_or(0));
  }
  if (is_keras_file(command.model.url) && !command.resume) {
    print_line("The optimizer starts afresh, since its state is not read from Keras files");
  }
  if (command.save.empty()) print_line("The trained model will not be kept: --save DIR keeps it");
}

}  // namespace

void TrainCommand::operator()() const {
  const TrainingFiles files(*this);
  check_arguments(*this, files);
  distributed::barrier();  // A launcher that weft cannot work with is refused before anything is read or written.
  set_seed(seed);
  const LayersModel learner = load_for_training(model, objective);
  const TrainingData examples = read_training_data(learner, *this);
  const train::FitOptions options = fit_options(*this, examples, files);
  if (distributed::rank() == 0) {
    files.prepare(*this, examples.names.classes);
    if (!quiet) print_assumptions(*this, examples);
  }

  examples.names.store_in(learner);
  platform::on_first_interrupt([] { stop_requested = true; });  // Training ends after the current batch.
  const Stopwatch stopwatch;
  const train::History history =
      examples.batches ? learner.fit_dataset(*examples.batches, options) : learner.fit(examples.x, examples.y, options);
  if (distributed::rank() != 0) return;

  if (!files.report.empty()) {
    io::write_bytes(files.report, training_report(*this, learner, examples, history, stopwatch.ms() / 1000).html());
  }
  if (history.interrupted) {
    throw Interrupted(
        files.checkpoint.empty()
            ? "interrupted, with no folder for a checkpoint"
            : fmt::format("interrupted; the checkpoint is in {}. Add --resume to go on", files.checkpoint));
  }
  if (!history.logs.empty() && !std::isfinite(history.logs.back()["loss"])) {
    files.mark_finished();
    fail_data("the loss is {}, so the model was not saved; look for NaN in the data, or lower --learning-rate",
              std::abs(history.logs.back()["loss"]));
  }
  if (!save.empty()) learner.save(save);
  files.write_labels(examples.names.classes);
  files.mark_finished();
  if (!quiet && !save.empty()) print_line("Saved the model to {}", io::without_secrets(save));
  if (!quiet && !files.report.empty()) print_line("The report is {}", files.report);
}

}  // namespace weft::cli
