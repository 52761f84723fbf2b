#include <signal.h>
#include <unistd.h>

#include <atomic>
#include <cmath>
#include <filesystem>
#include <iostream>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/stopwatch.h"
#include "cli/train/report.h"
#include "cli/train/setup.h"
#include "cli/train/training_data.h"
#include "weft/distributed.h"
#include "weft/engine.h"

namespace weft::cli {
namespace {

std::atomic<bool> stop_requested = false;

/// The first signal ends training after the current batch, and the second ends the process.
void catch_interrupts() {
  struct sigaction action = {};
  action.sa_handler = [](int) { stop_requested = true; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

/// What is written beside the model. An empty path is a file that is not written.
struct TrainingFiles {
  std::string checkpoint;
  std::string report;
  std::string labels;

  explicit TrainingFiles(const TrainCommand& command) : checkpoint(command.checkpoint), report(command.report) {
    if (checkpoint.empty()) checkpoint = command.resume.value_or("");
    std::string_view path = command.save;
    if (path.starts_with("file://")) path.remove_prefix(std::size("file://") - 1);
    if (path.empty() || path.find("://") != std::string_view::npos) return;
    const std::filesystem::path folder = path.ends_with(".json") ? std::filesystem::path(path).parent_path() : path;
    if (checkpoint.empty()) checkpoint = folder / "checkpoint";
    if (report.empty()) report = folder / "report.html";
    labels = folder / "labels.txt";
  }
};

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
  if (!command.quiet) callbacks.push_back(train::progress_bar(std::cout, {.animate = isatty(STDOUT_FILENO) != 0}));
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
      .title = "Training of " + command.model.url.substr(0, command.model.url.find('?')),  // A query may hold a token.

      .facts = {{"Data", data.description},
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

/// A place that cannot be written should not cost an epoch to find.
void prepare_folder(const std::string& folder) {
  if (folder.empty() || folder.find("://") != std::string::npos) return;
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) fail_data("{}: cannot make the folder: {}", folder, error.message());
}

void print_assumptions(const TrainCommand& command, const TrainingData& data) {
  if (!data.names.features.empty()) print_line("Columns: {}", brief_list(data.names.features));
  if (!data.names.classes.empty()) print_line("Classes: {}", brief_list(data.names.classes));
  if (is_keras_file(command.model.url) && !command.resume) {
    print_line("The optimizer starts afresh, since its state is not read from Keras files");
  }
  if (command.save.empty()) print_line("The trained model will not be kept: --save DIR keeps it");
}

}  // namespace

void TrainCommand::operator()() const {
  const TrainingFiles files(*this);
  check_arguments(*this, files);
  set_seed(seed);
  const LayersModel learner = load_for_training(model, objective);
  const TrainingData examples = read_training_data(learner, *this);
  const train::FitOptions options = fit_options(*this, examples, files);
  if (distributed::rank() == 0) {
    if (!resume) prepare_folder(files.checkpoint);
    if (!quiet) print_assumptions(*this, examples);
  }

  catch_interrupts();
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
    fail_data("the loss is {}, so the model was not saved; look for NaN in the data, or lower --learning-rate",
              std::abs(history.logs.back()["loss"]));
  }
  if (!save.empty()) {
    io::ModelArtifacts artifacts = learner.to_artifacts();
    examples.names.store_in(artifacts);
    io::save(artifacts, save);
  }
  if (!files.labels.empty() && !examples.names.classes.empty())
    io::write_bytes(files.labels, join(examples.names.classes, "\n") + "\n");
  if (!quiet && !save.empty()) print_line("Saved the model to {}", save);
  if (!quiet && !files.report.empty()) print_line("The report is {}", files.report);
}

}  // namespace weft::cli
