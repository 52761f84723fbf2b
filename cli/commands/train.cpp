#include <atomic>
#include <cmath>
#include <iostream>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/model/files.h"
#include "cli/stopwatch.h"
#include "cli/train/class_weights.h"
#include "cli/train/job.h"
#include "cli/train/report.h"
#include "cli/train/setup.h"
#include "cli/train/starting_point.h"
#include "cli/train/training_files.h"
#include "core/secrets.h"
#include "io/atomic_file.h"
#include "io/url.h"
#include "layers/format/files.h"
#include "platform/terminal.h"
#include "weft/convert.h"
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

/// Whether weft makes the model or its head, and so also chooses the defaults for training it.
bool trains_own_model(const TrainCommand& command) { return command.model.url.empty() || command.new_head; }

Sampling sampling_for(const TrainCommand& command) {
  constexpr double kUsualSplit = 0.2;
  const DataSources& from = command.data;
  const bool splits = trains_own_model(command) && from.validation_csv.empty() && from.validation_images.empty();
  return {.split = from.validation_split.value_or(splits ? kUsualSplit : 0),
          .must_split = from.validation_split.has_value(),
          .shuffle_seed = command.no_shuffle ? std::nullopt : std::optional(command.seed),
          .split_seed = command.seed};
}

TrainingJob make_job(const TrainCommand& command, const std::shared_ptr<Model>& loaded) {
  const DataSources& from = command.data;
  const Sampling sampling = sampling_for(command);
  if (command.new_head) return new_head_job(loaded, command, sampling);
  std::optional<LayersModel> model;
  if (loaded) model = compiled_for_training(*loaded, command.model, command.objective);
  if (command.init_lora) initialize_lora(*model, command.model.url);
  const std::vector<std::string> learnt = model ? DataSchema::of(*model).classes : std::vector<std::string>();
  std::string note = model && distributed::rank() == 0 ? describe_start(*model, command) : "";
  TrainingData data;
  if (!from.x.empty()) {
    data = tensor_data(*model, from);
  } else {
    if (model) require_one_output(*model);
    const Examples examples = from.csv.empty() ? picture_examples(*model, from, sampling, DataSchema::of(*model))
                                               : fit_to_table(model, command, sampling);
    data = streamed_data(*model, examples, command.batch_size);
  }
  if (distributed::rank() == 0) warn_of_other_classes(learnt, data.names.classes);
  data.names.store_in(*model);
  return {*model, std::move(data), [model](const std::string& url) { model->save(url); }, std::move(note)};
}

train::FitOptions fit_options(const TrainCommand& command, const TrainingJob& job, const TrainingFiles& files) {
  constexpr std::int64_t kMostEpochs = 100;
  constexpr std::int64_t kUsualPatience = 10;
  const TrainingData& data = job.data;
  const bool stops_by_itself = trains_own_model(command) && !command.epochs;
  train::FitOptions options{.epochs = command.epochs.value_or(stops_by_itself ? kMostEpochs : 1),
                            .batch_size = command.batch_size,
                            .shuffle = !command.no_shuffle,
                            .seed = command.seed,
                            .validation_split = data.validation_split,
                            .validation_x = data.validation_x,
                            .validation_y = data.validation_y,
                            .validation_data = data.validation_batches,
                            .interrupt = &stop_requested};
  if (!command.class_weights.empty()) options.class_weight = {class_weights(command.class_weights, job.learner, data)};
  if (command.resume) options.resume = command.resume->empty() ? files.checkpoint : *command.resume;
  std::vector<train::Callback>& callbacks = options.callbacks;
  if (!command.quiet) callbacks.push_back(train::progress_bar(std::cout, {.animate = platform::output_is_terminal()}));
  if (!command.log.empty()) callbacks.push_back(train::csv_logger(command.log));
  if (!command.tensorboard.empty()) callbacks.push_back(train::tensorboard(command.tensorboard));
  if (command.patience || stops_by_itself) {
    const bool validates = options.validation_split > 0 || !data.validation_x.empty() || data.validation_batches;
    callbacks.push_back(train::early_stopping({.monitor = validates ? "val_loss" : "loss",
                                               .patience = command.patience.value_or(kUsualPatience),
                                               .restore_best_weights = true}));
  }
  if (!files.checkpoint.empty()) callbacks.push_back(paced_checkpoint(files.checkpoint, command.checkpoint_every));
  return options;
}

/// On the validation data, with the weights that are kept.
std::optional<ConfusionMatrix> final_confusion(const TrainingJob& job, std::int64_t batch_size) {
  std::optional<ConfusionMatrix> confusion = ConfusionMatrix::of(job.learner, job.data.names.classes);
  const std::optional<data::Dataset> batches = job.data.validation_part(batch_size);
  if (!confusion || !batches) return std::nullopt;
  for (const data::Example& batch : *batches) {
    if (!confusion->add(batch.back(), job.learner.predict(Tensors(batch.begin(), batch.end() - 1))[0]))
      return std::nullopt;
  }
  return confusion;
}

Report training_report(const TrainCommand& command, const TrainingJob& job, std::int64_t epochs,
                       const train::History& history, double seconds) {
  const train::CompileOptions compiled = job.learner.compile_options();
  std::vector<std::string> losses;
  for (const train::Loss& loss : compiled.loss) losses.push_back(loss.name);
  return {
      .title = command.model.url.empty() ? "Training on " + command.data.csv
                                         : "Training of " + without_secrets(command.model.url),
      .facts = {{"Data", without_secrets(job.data.description)},
                {"Loss", join(losses)},
                {"Optimizer",
                 fmt::format("{}, learning rate {}", compiled.optimizer.to_json().get_string("class_name", ""),
                             compiled.optimizer.learning_rate())},
                {"Epochs", fmt::format("{} of {}{}, in batches of {}, seed {}", history.epochs.size(), epochs,
                                       history.interrupted ? " (interrupted)" : "", command.batch_size, command.seed)},
                {command.resume ? "Time since resuming" : "Time",
                 fmt::format("{:.1f} s on {}, threads: {}, processes: {}", seconds, backend(), thread_count(),
                             distributed::size())}},
      .history = history,
      .encoding = job.data.encoding,
      .model_summary = job.learner.summary()};
}

void check_arguments(const TrainCommand& command, const TrainingFiles& files) {
  if (command.data.x.empty() && command.data.csv.empty() && command.data.images.empty()) {
    fail_usage("the data is missing: give --x and --y, --csv and --label, or --images");
  }
  if (command.model.url.empty() && command.data.csv.empty())
    fail_usage("MODEL is missing: weft makes one only for --csv");
  if (command.model.url.empty() && !command.model.weights.empty()) fail_usage("--weights needs a MODEL");
  if (command.model.url.empty() && command.init_lora) fail_usage("--init-lora needs a MODEL");
  if (command.new_head && (command.resume || !command.checkpoint.empty() || command.checkpoint_every > 0)) {
    fail_usage("a new head is trained without checkpoints");
  }
  if (is_keras_file(command.save) && !io::local_path(command.save)) fail_usage("--save: a Keras file needs a path");
  if (files.checkpoint.empty() && (command.resume || command.checkpoint_every > 0)) {
    fail_usage("checkpoints need a folder: give --checkpoint DIR, or a folder for --save");
  }
}

void print_encoding(TextTable rows) {
  constexpr std::size_t kMostRows = 40;
  if (rows.size() > kMostRows) {
    // The columns that are left out come last in the table, and the user most needs to see those.
    const std::string more = fmt::format("{} more columns, which the report lists", rows.size() - kMostRows);
    rows.erase(rows.begin() + kMostRows / 2, rows.end() - kMostRows / 2);
    rows.insert(rows.begin() + kMostRows / 2, {"...", more});
  }
  print_table(rows, "ll");
}

void print_assumptions(const TrainCommand& command, const TrainingJob& job, const train::FitOptions& options) {
  const TrainingData& data = job.data;
  if (!job.note.empty()) print_line("{}", job.note);
  if (!data.names.features.empty()) print_line("Columns: {}", brief_list(data.names.features));
  print_encoding(data.encoding);
  if (!data.names.classes.empty()) {
    print_line("Classes: {}", brief_list(data.names.classes));
  } else if (command.model.url.empty()) {
    print_line("Predicting the numbers in {}", brief_list(data.names.labels));
  }
  if (!options.class_weight.empty()) {
    print_line("Class weights: {}", class_weights_text(options.class_weight[0], data.names.classes));
  }
  if (data.names.pictures) {
    print_line("Pixels: times {}, plus {}", data.names.pictures->scale, data.names.pictures->offset.value_or(0));
  }
  if (command.save.empty()) print_line("The trained model will not be kept: --save DIR keeps it");
}

/// Fails before training if the result could not be saved as a Keras file.
void require_keras_form(const TrainCommand& command, const TrainingJob& job, const Model* loaded) {
  const auto* given = dynamic_cast<const LayersModel*>(loaded);
  if (command.new_head || given == nullptr || given->as_layer() != job.learner.as_layer()) {
    fail_usage(
        "--save {}: weft has added layers or made the model, so Keras has no model for these weights. Give a folder",
        command.save);
  }
  encode_keras_file(job.learner, command.save);
}

void train_model(const TrainCommand& command, const std::shared_ptr<Model>& loaded, const TrainingFiles& files) {
  const TrainingJob job = make_job(command, loaded);
  if (is_keras_file(command.save)) require_keras_form(command, job, loaded.get());
  const TrainingData& examples = job.data;
  const train::FitOptions options = fit_options(command, job, files);
  if (distributed::rank() == 0) {
    files.prepare(command, examples.names.classes);
    if (!command.quiet) print_assumptions(command, job, options);
  }

  platform::on_first_interrupt([] { stop_requested = true; });  // Training ends after the current batch.
  const Stopwatch stopwatch;
  const train::History history = examples.batches ? job.learner.fit_dataset(*examples.batches, options)
                                                  : job.learner.fit(examples.x, examples.y, options);
  if (distributed::rank() != 0) return;

  Report report = training_report(command, job, options.epochs, history, stopwatch.ms() / 1000);
  if (!history.interrupted) report.confusion = final_confusion(job, command.batch_size);
  if (report.confusion) {
    report.facts.emplace_back("Validation accuracy", fmt::format("{:.4f} on {}", report.confusion->accuracy(),
                                                                 counted(report.confusion->count(), "example")));
    if (!command.quiet) print_line("Validation accuracy: {}", report.facts.back().second);
  }
  if (!files.report.empty()) io::write_bytes(files.report, report.html());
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
  if (!command.save.empty()) job.save(command.save);
  files.write_labels(examples.names.classes);
  files.mark_finished();
  if (!command.quiet && !command.save.empty()) print_line("Saved the model to {}", without_secrets(command.save));
  if (!command.quiet && !files.report.empty()) print_line("The report is {}", files.report);
}

}  // namespace

void TrainCommand::operator()() const {
  check_arguments(*this, TrainingFiles(*this));
  distributed::barrier();  // A launcher that weft cannot work with is refused before anything is read or written.
  set_seed(seed);
  const std::shared_ptr<Model> loaded = model.url.empty() ? nullptr : open_model_to_train(model);
  // Of a model without layers, nothing but a new head can be trained.
  TrainCommand command = *this;
  command.new_head = new_head || (!data.images.empty() && dynamic_cast<const LayersModel*>(loaded.get()) == nullptr);
  const TrainingFiles files(command);
  check_arguments(command, files);
  if (command.new_head) refuse_to_replace({model.url, model.weights}, save, "--save");
  train_model(command, loaded, files);
}

}  // namespace weft::cli
