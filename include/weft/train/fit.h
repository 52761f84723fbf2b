// What `LayersModel::compile`, `fit` and `evaluate` take and give.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/data.h"
#include "weft/train/objectives.h"
#include "weft/train/optimizer.h"

namespace weft::train {

/// A tensor for each input or output of a model. A single tensor converts to a list of one.
struct TensorList : Tensors {
  using Tensors::Tensors;
  TensorList(Tensors tensors) : Tensors(std::move(tensors)) {}
  TensorList(const Tensor& tensor) : Tensors{tensor} {}
};

struct CompileOptions {
  Optimizer optimizer = {};
  /// One for all outputs, or one for each.
  std::vector<Loss> loss = {};
  /// Reported for every output.
  std::vector<Metric> metrics = {};
  /// Empty, or one for each output.
  std::vector<float> loss_weights = {};
  /// Empty, or further metrics for each output.
  std::vector<std::vector<Metric>> output_metrics = {};
  /// Leaves masked time steps out of losses and metrics. A model from Keras always does, and TF.js counts them.
  bool skip_masked_steps = false;
};

/// Losses and metrics by name: "loss", each output's loss if there are several, the metrics, and then the same with
/// "val_".
struct Logs : std::vector<std::pair<std::string, double>> {
  std::optional<double> find(std::string_view name) const;
  /// Throws if there is no value of this name.
  double operator[](std::string_view name) const;
};

struct History {
  /// The number of each finished epoch, from 0, and its losses and metrics.
  std::vector<std::int64_t> epochs;
  std::vector<Logs> logs;
  /// `FitOptions::interrupt` ended the run before its last epoch.
  bool interrupted = false;

  /// One loss or metric, for each epoch.
  std::vector<double> operator[](std::string_view name) const;
};

/// A `fit` in progress, as its callbacks see it.
class Run {
 public:
  /// The current epoch, from 0, and the one before which the run ends.
  virtual std::int64_t epoch() const = 0;
  virtual std::int64_t epochs() const = 0;
  /// The batches done in this epoch, and how many it has, if that is known.
  virtual std::int64_t batch() const = 0;
  virtual std::optional<std::int64_t> batches() const = 0;
  /// The losses and metrics over this epoch so far. Asking for them waits for the steps that are under way.
  virtual Logs logs() const = 0;
  virtual const History& history() const = 0;
  virtual const Optimizer& optimizer() const = 0;
  virtual std::vector<Variable> weights() const = 0;
  /// False on all but one of the ranks that train together. Callbacks run on each, and only this one should write.
  virtual bool is_leader() const = 0;

  /// Tensors that a callback holds through the run, under a key of its own. Checkpoints save and restore them.
  virtual Tensors& kept(const std::string& key) = 0;
  /// Ends training after the current batch or epoch.
  virtual void stop() = 0;
  /// Saves the model with its optimizer, and all that `FitOptions::resume` needs to go on from this point.
  virtual void save_checkpoint(const std::string& folder) const = 0;

 protected:
  ~Run() = default;
};

struct Callback {
  using Hook = std::function<void(Run&)>;

  Hook on_train_begin = {};
  Hook on_epoch_begin = {};
  Hook on_batch_begin = {};
  Hook on_batch_end = {};
  Hook on_epoch_end = {};
  Hook on_train_end = {};
};

/// Which way a monitored metric improves. Auto is Max for accuracy and similar metrics, and Min for the rest.
enum class Better : std::uint8_t { Auto, Min, Max };

struct EarlyStoppingOptions {
  std::string monitor = "val_loss";
  double min_delta = 0;
  /// Epochs without improvement before training stops.
  std::int64_t patience = 0;
  Better mode = Better::Auto;
  /// The value to beat at the start.
  std::optional<double> baseline = {};
  bool restore_best_weights = false;
};

struct CheckpointOptions {
  std::string folder = {};
  /// Also saves after every so many batches. 0 saves at the ends of epochs, and when the run is interrupted.
  std::int64_t every_batches = 0;
  /// If set, saves only after epochs that improve this loss or metric, such as "val_loss".
  std::string best_of = {};
  Better mode = Better::Auto;
};

struct ProgressBarOptions {
  /// Redraws a bar in place, for a terminal. False writes only one line for each epoch.
  bool animate = true;
};

Callback early_stopping(const EarlyStoppingOptions& options = {});
Callback checkpoint(const CheckpointOptions& options);
/// Keeps a CSV file with a row for each epoch.
Callback csv_logger(const std::string& path);
/// Writes each epoch's losses and metrics under `folder/train` and `folder/val`.
Callback tensorboard(const std::string& folder);
/// Shows progress, the time left, the losses and the metrics. `out` must outlive the callback.
Callback progress_bar(std::ostream& out, const ProgressBarOptions& options = {});

struct FitOptions {
  /// The epoch before which training ends.
  std::int64_t epochs = 1;
  /// `batch_size`, `shuffle`, `validation_split` and `sample_weight` are for tensors, not datasets.
  std::int64_t batch_size = 32;
  bool shuffle = true;
  /// For the order of the samples, dropout and a dataset's unseeded random steps. Left out, it comes from the global
  /// random stream.
  std::optional<std::uint64_t> seed = {};
  /// The fraction of the samples, from the end, to hold out.
  double validation_split = 0;
  TensorList validation_x = {};
  TensorList validation_y = {};
  /// A dataset that is already batched.
  std::optional<data::Dataset> validation_data = {};
  /// A weight for each class of each output. A class that is left out has weight 1.
  std::vector<std::map<std::int32_t, float>> class_weight = {};
  /// A weight for each sample, or each time step, of each output.
  TensorList sample_weight = {};
  /// If set, an epoch is this many batches, and the next one reads on from there.
  std::optional<std::int64_t> batches_per_epoch = {};
  std::optional<std::int64_t> validation_batches = {};
  std::int64_t initial_epoch = 0;
  std::vector<Callback> callbacks = {};
  /// A checkpoint to go on from. With the same data and options, the weights end as those of an unbroken run.
  std::string resume = {};
  /// Once this is true, training ends after the current batch. A signal handler may set it.
  const std::atomic<bool>* interrupt = nullptr;
  /// Under mpirun, the ranks share each batch and train one model. False lets each train a model of its own.
  bool data_parallel = true;
};

struct EvaluationOptions {
  /// `batch_size` and `sample_weight` are for tensors, not datasets.
  std::int64_t batch_size = 32;
  TensorList sample_weight = {};
  /// If set, no more batches than this are read.
  std::optional<std::int64_t> batches = {};
  /// Under mpirun, the ranks share each batch, so all of them must call. False lets one rank evaluate alone.
  bool data_parallel = true;
};

}  // namespace weft::train
