#include <algorithm>
#include <cmath>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/model/classes.h"
#include "cli/model/data_schema.h"
#include "cli/model/files.h"
#include "cli/model/pictures.h"
#include "cli/run/folder.h"
#include "cli/run/inputs.h"
#include "cli/train/setup.h"
#include "weft/engine.h"
#include "weft/image_io.h"
#include "weft/ops/math.h"

namespace weft::cli {
namespace {

std::string statistics_text(const Tensor& tensor) {
  if (tensor.size() < 2 || tensor.dtype() == DType::String || tensor.dtype() == DType::Complex64) return "";
  const Tensor floats = cast(tensor, DType::Float32);
  float low = INFINITY;
  float high = -INFINITY;
  double sum = 0;
  for (const float value : floats.data()) {
    low = std::fmin(low, value);
    high = std::fmax(high, value);
    sum += value;
  }
  return fmt::format("  min {:.6g}  max {:.6g}  mean {:.6g}", low, high, sum / static_cast<double>(tensor.size()));
}

void save_outputs(const Tensors& outputs, const std::string& folder, const std::vector<std::string>& inputs) {
  std::vector<std::string> files;
  for (const Tensor& output : outputs) {
    files.push_back(fmt::format("{}/{}.{}", folder, files.size(), output.dtype() == DType::String ? "json" : "npy"));
    refuse_to_replace(inputs, files.back(), "--out-dir");
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) io::save_tensor(outputs[i], files[i]);
}

Tensor first_picture(const std::vector<std::string>& names, const Tensors& outputs, const std::vector<float>& range) {
  for (const Tensor& output : outputs) {
    if (const std::optional<Tensor> picture = output_picture(output, range)) return *picture;
  }
  fail_data("no output has the shape of a picture: {}", outputs_text(names, outputs));
}

PredictionColumns prediction_columns(const Model& model, const RunCommand& command, std::vector<std::string> classes) {
  PredictionColumns columns{.output_names = output_names(model, command.call), .are_logits = gives_logits(model)};
  if (command.call.outputs.empty() && columns.output_names.size() == 1) {
    const DataSchema known = DataSchema::of(model);
    if (classes.empty()) classes = known.classes;
    columns.value_names = known.labels;
  }
  columns.top = command.top > 0 || classes.empty() ? command.top : 1;
  columns.classes = std::move(classes);
  return columns;
}

SampleNames sample_names(const Model& model, const CallArguments& call, const TableUse& table, const Tensor& output) {
  if (!table.file.empty()) return row_names(table.file, call.table, table.columns, DataSchema::of(model).labels);
  SampleNames samples{"sample"};
  for (std::int64_t i = 0; i < (output.rank() > 0 ? output.dim(0) : 1); ++i) samples.names.push_back(std::to_string(i));
  return samples;
}

}  // namespace

void RunCommand::operator()() const {
  constexpr int kDefaultTop = 5;
  if (!image_range.empty() && (image_range.size() != 2 || image_range[0] == image_range[1])) {
    fail_usage("--image-range takes two different numbers, as LOW,HIGH");
  }
  std::vector<std::string> classes = labels.empty() ? std::vector<std::string>() : read_labels(labels);
  std::vector<std::string> files = input_files(call);
  files.insert(files.end(), {model.url, model.weights, labels});
  refuse_to_replace(files, image, "--image");
  refuse_to_replace(files, predictions, "--predictions");
  const auto loaded = open_model(model);
  require_weights(*loaded, model);
  if (runs_on_folder(call)) return run_on_folder(*loaded, *this, prediction_columns(*loaded, *this, classes));
  TableUse table;
  const Tensors outputs = loaded->execute(read_inputs(*loaded, call, &table), call.outputs);
  require_weights(*loaded, model);
  evaluate(outputs);
  const std::vector<std::string> names = output_names(*loaded, call);

  if (labels.empty() && call.outputs.empty() && (top > 0 || out_dir.empty())) {
    std::vector<std::string> learnt = DataSchema::of(*loaded).classes;
    if (outputs.size() == 1 && holds_scores(outputs[0], learnt)) classes = std::move(learnt);
  }
  const bool lists_classes = top > 0 || !classes.empty();
  const auto is_listed = [&](const Tensor& output) { return lists_classes && holds_scores(output, classes); };
  require_scores(outputs, names, classes, labels, top);
  if (!image.empty()) io::save_image(first_picture(names, outputs, image_range), image);
  if (show) draw_in_terminal(first_picture(names, outputs, image_range));
  if (!out_dir.empty()) save_outputs(outputs, out_dir, files);
  if (!predictions.empty()) {
    const PredictionColumns columns = prediction_columns(*loaded, *this, classes);
    const SampleNames samples = sample_names(*loaded, call, table, outputs.at(0));
    return write_predictions(columns.header(samples.heading, outputs) + columns.rows(samples.names, outputs),
                             predictions);
  }

  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (is_listed(outputs[i])) {
      print_line("{}: {}", names[i], type_text(outputs[i]));
      print_top_classes(outputs[i], top > 0 ? top : kDefaultTop, classes);
    } else if (out_dir.empty()) {
      print_line("{}: {}{}", names[i], type_text(outputs[i]), statistics_text(outputs[i]));
      if (image.empty() && !show && !lists_classes) print_line("{}", to_string(outputs[i]));
    }
  }
}

}  // namespace weft::cli
