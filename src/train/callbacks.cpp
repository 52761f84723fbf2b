// The callbacks judge by the run's history and not by state of their own, so they carry on after a resume.
#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <memory>

#include "core/check.h"
#include "data/text.h"
#include "io/atomic_file.h"
#include "train/names.h"
#include "weft/io.h"
#include "weft/summary_writer.h"
#include "weft/train/fit.h"

namespace weft::train {
namespace {

bool higher_is_better(Better mode, std::string_view figure) {
  if (mode != Better::Auto) return mode == Better::Max;
  const std::string key = lookup_key(figure);
  constexpr std::string_view kScores[] = {"acc", "auc", "precision", "recall", "r2score", "similarity"};
  return !key.ends_with("loss") && std::any_of(std::begin(kScores), std::end(kScores), [&](std::string_view word) {
    return key.find(word) != std::string::npos;
  });
}

/// 0 if the last epoch was the best so far.
std::int64_t epochs_since_best(const History& history, const EarlyStoppingOptions& options) {
  const double sign = higher_is_better(options.mode, options.monitor) ? -1 : 1;
  double best = options.baseline ? sign * *options.baseline : std::numeric_limits<double>::infinity();
  std::int64_t since = 0;
  for (const double value : history[options.monitor]) {
    const bool improved = sign * value < best - std::abs(options.min_delta);
    if (improved) best = sign * value;
    since = improved ? 0 : since + 1;
  }
  return since;
}

}  // namespace

Callback early_stopping(const EarlyStoppingOptions& options) {
  const std::string key = "best_weights_by_" + options.monitor;
  const auto judge = [options, key](Run& run) {
    const std::int64_t since = epochs_since_best(run.history(), options);
    if (since > 0 && since >= options.patience) run.stop();
    if (since > 0 || !options.restore_best_weights) return;
    const std::vector<Variable> weights = run.weights();
    run.kept(key).assign(weights.begin(), weights.end());
  };
  return {
      // A checkpoint may have been saved after an epoch, but before this callback had its turn.
      .on_train_begin =
          [judge](Run& run) {
            if (!run.history().epochs.empty() && run.batch() == 0) judge(run);
          },
      .on_epoch_end = judge,
      .on_train_end =
          [key](Run& run) {
            const std::vector<Variable> weights = run.weights();
            const Tensors& best = run.kept(key);
            // After an interrupt, a checkpoint must hold the weights to go on from.
            if (run.history().interrupted || best.size() != weights.size()) return;
            for (std::size_t i = 0; i < best.size(); ++i) weights[i].assign(best[i]);
          },
  };
}

Callback checkpoint(const CheckpointOptions& options) {
  Check{"checkpoint"}(!options.folder.empty(), "it needs a folder");
  if (!options.best_of.empty()) {
    return {.on_epoch_end = [options](Run& run) {
      if (epochs_since_best(run.history(), {.monitor = options.best_of, .mode = options.mode}) > 0) return;
      run.save_checkpoint(options.folder);
    }};
  }
  return {
      .on_batch_end =
          [options](Run& run) {
            if (options.every_batches > 0 && run.batch() % options.every_batches == 0) {
              run.save_checkpoint(options.folder);
            }
          },
      .on_epoch_end = [options](Run& run) { run.save_checkpoint(options.folder); },
      .on_train_end =
          [options](Run& run) {
            if (run.history().interrupted) run.save_checkpoint(options.folder);
          },
  };
}

Callback csv_logger(const std::string& path) {
  return {.on_epoch_end = [path](Run& run) {
    if (!run.is_leader()) return;
    const History& history = run.history();
    const Logs& columns = history.logs.back();
    std::string text = "epoch";
    for (const auto& [name, value] : columns) text += "," + data::csv_cell(name);
    for (std::size_t i = 0; i < history.epochs.size(); ++i) {
      text += fmt::format("\n{}", history.epochs[i]);
      for (const auto& column : columns) {
        const std::optional<double> value = history.logs[i].find(column.first);
        text += value ? fmt::format(",{:.7g}", *value) : ",";
      }
    }
    io::write_bytes(path, text + "\n");
  }};
}

Callback tensorboard(const std::string& folder) {
  const auto writers = std::make_shared<std::map<std::string, io::SummaryWriter>>();
  return {.on_epoch_end = [folder, writers](Run& run) {
    if (!run.is_leader()) return;
    for (const auto& [name, value] : run.history().logs.back()) {
      const bool validation = name.starts_with("val_");
      const std::string subfolder = folder + (validation ? "/val" : "/train");
      const io::SummaryWriter& writer = writers->try_emplace(subfolder, subfolder).first->second;
      writer.scalar("epoch_" + name.substr(validation ? 4 : 0), static_cast<float>(value), run.epoch() + 1);
    }
    for (const auto& [subfolder, writer] : *writers) writer.flush();
  }};
}

}  // namespace weft::train
