#include <cmath>

#include "cli/commands.h"
#include "cli/model/classes.h"
#include "cli/model/files.h"
#include "cli/progress.h"
#include "cli/train/confusion.h"
#include "cli/train/report.h"
#include "cli/train/setup.h"
#include "cli/train/training_data.h"
#include "core/secrets.h"
#include "io/atomic_file.h"
#include "weft/distributed.h"
#include "weft/ops/math.h"

namespace weft::cli {
namespace {

struct Evaluation {
  std::int64_t examples = 0;
  train::Logs figures;
  std::optional<ConfusionMatrix> confusion;
};

TrainingData data_to_score(const Model& model, const EvaluateCommand& command, const DataSchema& known,
                           std::int64_t batch_size) {
  DataSources from = command.data;
  if (!from.x.empty()) return tensor_data(model, from);
  require_one_output(model);
  const Sampling sampling{.only_known_classes = true};
  if (from.csv.empty()) return streamed_data(model, picture_examples(model, from, sampling, known), batch_size);
  if (from.labels.empty()) from.labels = known.labels;
  if (from.labels.empty()) fail_usage("--csv needs --label, since {} does not say what it predicts", command.model.url);
  return streamed_data(model, table_examples(model, from, sampling, known), batch_size);
}

/// The mean absolute and root mean squared errors, for a model that has no loss.
class ErrorSums {
 public:
  void add(const Tensor& targets, const Tensor& predictions) {
    if (targets.size() != predictions.size()) {
      fail_data("the model gives {} for the targets {}, which are neither its classes nor its values",
                type_text(predictions), type_text(targets));
    }
    const Tensor floats = cast(predictions, DType::Float32);
    for (std::int64_t i = 0; i < targets.size(); ++i, ++count_) {
      const double error = floats.data()[i] - targets.data()[i];
      absolute_ += std::abs(error);
      squared_ += error * error;
    }
  }
  train::Logs figures() const { return {{{"mae", absolute_ / count_}, {"rmse", std::sqrt(squared_ / count_)}}}; }

 private:
  double absolute_ = 0;
  double squared_ = 0;
  double count_ = 0;
};

Evaluation score_model(const Model& model, const data::Dataset& batches, const std::vector<std::string>& classes,
                       const EvaluateCommand& command) {
  Evaluation result{.confusion = ConfusionMatrix::of(model, classes)};
  const bool has_loss = !losses_of(model).empty();
  if (!has_loss && model.outputs().size() != 1) fail_usage("a model with several outputs needs a --loss");
  ErrorSums errors;
  const auto input_count = std::ssize(model.inputs());
  Progress progress("Scoring", batches.size().value_or(0), command.quiet);
  const auto observe = [&](const data::Example& batch) {
    result.examples += batch[0].dim(0);
    if (result.confusion || !has_loss) {
      const Tensor predictions = model.predict({batch.begin(), batch.begin() + input_count})[0];
      if (result.confusion && !result.confusion->add(batch.back(), predictions)) result.confusion.reset();
      // With no loss to go by, a later batch may show that the outputs are not class scores, so sum the errors too.
      const bool may_be_amounts = !result.confusion || batch.back().size() == predictions.size();
      if (!has_loss && may_be_amounts) errors.add(batch.back(), predictions);
    }
    progress.advance();
    return batch;
  };
  if (has_loss) {
    // One pass serves both, so that each picture is decoded once.
    result.figures =
        dynamic_cast<const LayersModel&>(model).evaluate_dataset(batches.map(observe), {.data_parallel = false});
  } else {
    for (const data::Example& batch : batches) observe(batch);
    if (!result.confusion) result.figures = errors.figures();
  }
  if (result.confusion && !result.figures.find("accuracy")) {
    result.figures.emplace_back("accuracy", result.confusion->accuracy());
  }
  return result;
}

Json evaluation_json(const Evaluation& result) {
  Json json = Json::object({{"examples", result.examples}});
  for (const auto& [name, value] : result.figures) json.set(name, value);
  if (result.confusion) json.set("classes", result.confusion->json());
  return json;
}

void print_confusion(const ConfusionMatrix& confusion) {
  constexpr std::size_t kMostClasses = 12;
  print_line("");
  print_table(confusion.by_class(), "lrrrr", "");
  print_line("");
  const TextTable matrix = confusion.matrix(kMostClasses);
  if (matrix.empty()) return print_table(confusion.mistakes(), "llr", "");
  print_table(matrix, "l" + std::string(matrix.size() - 1, 'r'), "");
}

}  // namespace

void EvaluateCommand::operator()() const {
  if (data.x.empty() && data.csv.empty() && data.images.empty()) {
    fail_usage("the data is missing: give --x and --y, --csv, or --images");
  }
  std::vector<std::string> files = {model.url, model.weights, labels, data.csv};
  for (const auto* more : {&data.x, &data.y}) files.insert(files.end(), more->begin(), more->end());
  refuse_to_replace(files, report, "--report");
  const std::shared_ptr<Model> loaded = load_for_scoring(model, objective);
  require_weights(*loaded, model);
  DataSchema known = DataSchema::of(*loaded);
  if (!labels.empty()) known.classes = read_labels(labels);
  const std::int64_t size = batch_size_for(*loaded, batch_size);
  const TrainingData scored = data_to_score(*loaded, *this, known, size);
  const Evaluation result =
      score_model(*loaded, scored.training_part(size), data.x.empty() ? scored.names.classes : known.classes, *this);
  if (distributed::rank() != 0) return;

  Report page{.title = "Evaluation of " + without_secrets(model.url),
              .facts = {{"Data", without_secrets(scored.description)}},
              .confusion = result.confusion};
  TextTable rows = {{"examples", with_commas(result.examples)}};
  for (const auto& [name, value] : result.figures) {
    rows.push_back({name, fmt::format("{:.4g}", value)});
    page.facts.emplace_back(name, rows.back()[1]);
  }
  if (!report.empty()) io::write_bytes(report, page.html());
  if (json) return print_line("{}", evaluation_json(result).dump());
  print_table(rows, "ll", "");
  if (result.confusion) print_confusion(*result.confusion);
}

}  // namespace weft::cli
