#include "layers/training/fit.h"

#include <algorithm>

#include "core/check.h"
#include "data/shuffling.h"
#include "distributed/job.h"
#include "engine/random_scope.h"
#include "layers/training/checkpoint.h"
#include "layers/training/figure_accumulator.h"

namespace weft::training {
namespace {

constexpr Check kFitCheck{"fit"};

void require_positive(const char* name, std::optional<std::int64_t> count) {
  kFitCheck(!count || *count > 0, "{} must be positive, got {}", name, count.value_or(0));
}

class FitRun final : public train::Run {
 public:
  FitRun(const LayersModel& model, const Trainer& trainer, const FitData& data, const train::FitOptions& options)
      : model_(model), trainer_(trainer), data_(data), options_(options), accumulator_(trainer.objective) {}

  train::History run() {
    prepare();
    notify(&train::Callback::on_train_begin);
    while (progress_.epoch < options_.epochs && may_go_on()) {
      notify(&train::Callback::on_epoch_begin);
      train_epoch();
      if (progress_.history.interrupted) break;
      end_epoch();
    }
    if (options_.epochs > 0 && !progress_.history.interrupted) trainer_.assign_averages();
    notify(&train::Callback::on_train_end);
    // Rank 0 may still be writing a checkpoint that the others will go on to read.
    if (data_.shared) distributed::require_agreement("the end of fit");
    return std::move(progress_.history);
  }

  std::int64_t epoch() const override { return epoch_has_ended_ ? progress_.epoch - 1 : progress_.epoch; }
  std::int64_t epochs() const override { return options_.epochs; }
  std::int64_t batch() const override { return epoch_has_ended_ ? *last_epoch_batches_ : progress_.batch; }
  std::optional<std::int64_t> batches() const override {
    if (options_.batches_per_epoch) return options_.batches_per_epoch;
    return data_.training.batches ? data_.training.batches : last_epoch_batches_;
  }
  train::Logs logs() const override { return epoch_has_ended_ ? progress_.history.logs.back() : accumulator_.logs(); }
  const train::History& history() const override { return progress_.history; }
  const train::Optimizer& optimizer() const override { return trainer_.optimizer; }
  std::vector<Variable> weights() const override { return model_.weights(); }
  bool is_leader() const override { return !data_.shared || distributed::rank() == 0; }
  Tensors& kept(const std::string& key) override { return progress_.kept[key]; }
  void stop() override { stopped_ = true; }

  void save_checkpoint(const std::string& folder) const override {
    if (!is_leader()) return;
    Progress now = progress_;
    now.totals = accumulator_.totals();
    write_checkpoint(model_, trainer_, std::move(now), folder);
  }

 private:
  enum Halt : std::uint8_t { kNone, kInterrupt, kStop };

  void prepare() {
    progress_ = {.epoch = options_.initial_epoch,
                 .pass = options_.initial_epoch,
                 .seed = data::seed_or_draw(options_.seed),
                 .data = data_.training.description};
    if (data_.shared) {
      distributed::require_agreement("fit", progress_.data);
      progress_.seed = std::stoull(distributed::broadcast_bytes(std::to_string(progress_.seed)));
    }
    // The weights must exist before they are restored or shown to callbacks, and only a batch tells their shapes.
    open_pass();
    ahead_ = reader_();
    kFitCheck(ahead_.has_value(), "the dataset is empty");
    trainer_.model.build(trainer_.inputs_of(ahead_->tensors));
    if (!options_.resume.empty()) {
      resume();
    } else if (data_.shared) {
      copy_first_rank(trainer_);
    }
  }

  void resume() {
    const Tensors figures = trainer_.test(std::move(*std::exchange(ahead_, {})));
    progress_ = restore_checkpoint(trainer_, options_.resume, data_.shared);
    const bool within_pass = progress_.position > 0;
    Check{options_.resume}(!within_pass || progress_.data == data_.training.description,
                           "its run stopped part of the way through {}, and cannot go on with {}", progress_.data,
                           data_.training.description);
    progress_.data = data_.training.description;
    // If the metrics have changed, the epoch's figures start afresh.
    FigureTotals totals = std::exchange(progress_.totals, {});
    const auto fits = [](const std::vector<double>& sums, const Tensor& figure) {
      return std::ssize(sums) == figure.size() || (figure.rank() == 0 && sums.size() == 2);
    };
    if (std::equal(totals.sums.begin(), totals.sums.end(), figures.begin(), figures.end(), fits)) {
      accumulator_ = FigureAccumulator(trainer_.objective, std::move(totals));
    }
    reader_ = nullptr;
  }

  void notify(train::Callback::Hook train::Callback::*hook) {
    for (const train::Callback& callback : options_.callbacks) {
      if (callback.*hook) (callback.*hook)(*this);
    }
  }

  /// A signal reaches the ranks at different times, so they agree on whether to stop before each batch.
  bool may_go_on() {
    const bool interrupted = options_.interrupt != nullptr && options_.interrupt->load();
    std::int32_t halt = stopped_ ? kStop : interrupted ? kInterrupt : kNone;
    if (data_.shared) halt = distributed::largest_of_all("the start of a batch", halt);
    stopped_ = halt == kStop;
    progress_.history.interrupted = halt == kInterrupt;
    return halt == kNone;
  }

  void open_pass() { reader_ = data_.training.open(progress_.seed, progress_.pass, progress_.position); }

  void end_pass() {
    ++progress_.pass;
    progress_.position = 0;
    reader_ = nullptr;
  }

  /// Nothing at the end of the epoch.
  std::optional<Batch> next_batch() {
    if (options_.batches_per_epoch && progress_.batch >= *options_.batches_per_epoch) return std::nullopt;
    if (ahead_) return std::exchange(ahead_, {});
    while (true) {
      if (!reader_) open_pass();
      if (std::optional<Batch> batch = reader_()) return batch;
      kFitCheck(progress_.position > 0, "the dataset has no batches in pass {}", progress_.pass + 1);
      if (!options_.batches_per_epoch) return std::nullopt;
      end_pass();
    }
  }

  void train_epoch() {
    while (std::optional<Batch> batch = next_batch()) {
      if (!may_go_on()) return;
      notify(&train::Callback::on_batch_begin);
      take_step(std::move(*batch));
      notify(&train::Callback::on_batch_end);
    }
  }

  void take_step(Batch batch) {
    // Each rank has a stream of its own, so that dropout does not repeat from one part of a batch to the next.
    RandomState stream{progress_.seed + (data_.shared ? distributed::rank() : 0), progress_.keys_drawn};
    const RandomScope scope(stream);
    const std::int64_t samples = batch.samples;
    accumulator_.add(trainer_.train(std::move(batch)), samples);
    progress_.keys_drawn = stream.counter;
    ++progress_.batch;
    ++progress_.position;
  }

  void end_epoch() {
    train::Logs figures = accumulator_.logs();
    if (data_.validation) {
      for (const auto& [name, value] :
           run_evaluation(trainer_, *data_.validation, options_.validation_batches, progress_.seed)) {
        figures.emplace_back("val_" + name, value);
      }
    }
    progress_.history.epochs.push_back(progress_.epoch++);
    progress_.history.logs.push_back(std::move(figures));
    last_epoch_batches_ = std::exchange(progress_.batch, 0);
    accumulator_ = FigureAccumulator(trainer_.objective);
    if (!options_.batches_per_epoch) end_pass();
    epoch_has_ended_ = true;
    notify(&train::Callback::on_epoch_end);
    epoch_has_ended_ = false;
  }

  const LayersModel& model_;
  const Trainer& trainer_;
  const FitData& data_;
  const train::FitOptions& options_;
  Progress progress_;
  FigureAccumulator accumulator_;
  BatchReader reader_;
  std::optional<Batch> ahead_;
  std::optional<std::int64_t> last_epoch_batches_;
  /// True during `on_epoch_end`. `progress_` is then at the next epoch already, as a checkpoint needs it.
  bool epoch_has_ended_ = false;
  bool stopped_ = false;
};

}  // namespace

train::History run_fit(const LayersModel& model, const Trainer& trainer, const FitData& data,
                       const train::FitOptions& options) {
  kFitCheck(trainer.optimizer.defined(), "the model was compiled without an optimizer");
  kFitCheck(options.epochs >= 0 && options.initial_epoch >= 0,
            "epochs and initial_epoch must not be negative, got {} and {}", options.epochs, options.initial_epoch);
  require_positive("batches_per_epoch", options.batches_per_epoch);
  require_positive("validation_batches", options.validation_batches);
  kFitCheck(options.batches_per_epoch || data.training.batches != data::Dataset::kEndless,
            "the dataset has no end, so set batches_per_epoch");
  kFitCheck(options.validation_batches || !data.validation || data.validation->batches != data::Dataset::kEndless,
            "the validation data has no end, so set validation_batches");
  return FitRun(model, trainer, data, options).run();
}

train::Logs run_evaluation(const Trainer& trainer, const BatchSource& source, std::optional<std::int64_t> most_batches,
                           std::uint64_t seed) {
  const Check check{"evaluate"};
  check(most_batches || source.batches != data::Dataset::kEndless, "the dataset has no end, so limit its batches");
  FigureAccumulator accumulator(trainer.objective);
  const BatchReader reader = source.open(seed, 0, 0);
  for (std::int64_t done = 0; !most_batches || done < *most_batches; ++done) {
    std::optional<Batch> batch = reader();
    if (!batch) break;
    const std::int64_t samples = batch->samples;
    accumulator.add(trainer.test(std::move(*batch)), samples);
  }
  check(accumulator.totals().samples > 0, "there are no batches");
  return accumulator.logs();
}

}  // namespace weft::training
