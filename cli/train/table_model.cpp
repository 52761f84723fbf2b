// A model that takes a table as it is: the user's with an encoding before it, or one made for the table.
#include <algorithm>
#include <cmath>

#include "cli/model/files.h"
#include "cli/table/encoding.h"
#include "cli/train/setup.h"
#include "cli/train/table_rows.h"
#include "data/csv_error.h"
#include "layers/format/files.h"
#include "weft/distributed.h"
#include "weft/layers/builtin.h"
#include "weft/transfer.h"

namespace weft::cli {
namespace {

/// The layers of `network_for`, which no column's input may be named as.
const std::vector<std::string> kOwnLayers = {"hidden_1",  "dropout_1",    "hidden_2",
                                             "dropout_2", "standardized", "prediction"};

LabelRule rule_without_model(const ObjectiveOptions& objective) {
  constexpr std::size_t kMostGuessed = 20;
  constexpr std::size_t kMostAskedFor = 10'000;
  if (objective.losses.empty()) return {.most_classes = kMostGuessed};
  return {.most_classes = takes_classes(parse_loss(objective.losses[0], objective)) ? kMostAskedFor : 0};
}

bool needs_score_for_each_class(const ObjectiveOptions& objective) {
  const std::string names = column_key(join(objective.metrics));
  return names.find("categorical") != std::string::npos ||
         (!objective.losses.empty() && !parse_loss(objective.losses[0], objective).name.starts_with("binary"));
}

LayersModel network_for(std::int64_t width, const TableRows& rows, const TrainCommand& command) {
  constexpr std::int64_t kUnits = 64;
  constexpr float kDropout = 0.2F;
  constexpr float kLearningRate = 0.002F;
  const std::int64_t classes = std::ssize(rows.classes());
  if (classes == 1) fail_data("{}: all rows have the label '{}'", command.data.csv, rows.classes()[0]);
  Sequential network({layers::input({.shape = {width}})}, "table_model");
  for (const int i : {1, 2}) {
    network.add(layers::dense({.units = kUnits, .activation = Activation::Relu, .name = fmt::format("hidden_{}", i)}));
    if (classes > 0) network.add(layers::dropout(kDropout, fmt::format("dropout_{}", i)));
  }
  // Two classes get a single sigmoid score, since precision, recall and AUC would average over both of two scores.
  const bool is_binary = classes == 2 && !needs_score_for_each_class(command.objective);
  if (classes > 0) {
    const Activation activation = command.objective.from_logits ? Activation::Linear
                                  : is_binary                   ? Activation::Sigmoid
                                                                : Activation::Softmax;
    network.add(layers::dense({.units = is_binary ? 1 : classes, .activation = activation, .name = "prediction"}));
  } else {
    // The network predicts standardized values, and the last layer restores the labels' mean and variance.
    Json means = Json::array(), variances = Json::array();
    for (const RunningMoments& label : rows.label_moments()) {
      means.push_back(label.mean);
      variances.push_back(label.variance() > 0 ? label.variance() : 1);
    }
    network.add(layers::dense({.units = std::ssize(rows.label_moments()), .name = "standardized"}));
    network.add(
        Layer("Normalization",
              Json::object({{"name", "prediction"}, {"mean", means}, {"variance", variances}, {"invert", true}})));
  }
  compile_with_flags(network,
                     {.optimizer = train::adam({.learning_rate = kLearningRate}),
                      .loss = {is_binary     ? "binary_crossentropy"
                               : classes > 0 ? "categorical_crossentropy"
                                             : "mean_squared_error"},
                      .metrics = {classes > 0 ? "accuracy" : "mae"}},
                     command.objective);
  return network;
}

bool has_layer_among(const LayersModel& model, std::initializer_list<std::string_view> classes) {
  const std::vector<OpCount> ops = model.overview().ops;
  return std::any_of(ops.begin(), ops.end(), [&](const OpCount& op) {
    return std::find(classes.begin(), classes.end(), op.name) != classes.end();
  });
}

/// Whether scaling each column would do harm: the model has layers that expect the file's own values, or takes a
/// picture or a sequence.
bool expects_raw_values(const LayersModel& model) {
  const std::vector<TensorInfo> inputs = model.inputs();
  return std::any_of(inputs.begin(), inputs.end(),
                     [](const TensorInfo& x) { return x.shape && x.shape->rank() > 2; }) ||
         has_layer_among(model, {"CategoryEncoding", "Discretization", "Embedding", "FeatureSpace", "HashedCrossing",
                                 "Hashing", "IntegerLookup", "Masking", "Normalization", "Rescaling"});
}

void hint_at_scaling(const Encoding& encoding) {
  constexpr double kFar = 20;
  std::vector<std::string> far;
  for (const EncodedInput& encoded : encoding.inputs) {
    for (const Column& column : encoded.columns) {
      const double size = std::hypot(column.moments.mean, std::sqrt(column.moments.variance()));
      if (!is_floating(encoded.input.dtype) || column.is_text() || size == 0 || (size < kFar && size > 0.1 / kFar))
        continue;
      far.push_back(fmt::format("{} (about {:.4g})", column.name, size));
    }
  }
  if (far.empty()) return;
  warn(
      fmt::format("these columns are far from unit size: {}. Unless the model's weights were learnt from such "
                  "values, add --normalize",
                  brief_list(far)));
}

/// Inputs of integers and strings take their cells as they are.
ColumnBinding with_plain_inputs_fitted(ColumnBinding binding, const DataSources& from) {
  for (InputColumns& bound : binding) {
    if (!is_floating(bound.input.dtype)) bound = fit_widths({bound}, from.csv, from.table, from.labels)[0];
  }
  return binding;
}

ColumnBinding binding_of(const Encoding& encoding) {
  ColumnBinding binding;
  for (const EncodedInput& encoded : encoding.inputs) {
    binding.push_back({encoded.input});
    for (const Column& column : encoded.columns) binding.back().columns.push_back(column.name);
  }
  return binding;
}

Examples encode_table(std::optional<LayersModel>& model, const TrainCommand& command, const Sampling& sampling) {
  const DataSources& from = command.data;
  const std::vector<TensorInfo> inputs = model ? model->inputs() : std::vector<TensorInfo>{{.name = "features"}};
  const DataSchema known = model ? DataSchema::of(*model).for_inputs(inputs) : DataSchema();
  const ColumnBinding offered =
      with_plain_inputs_fitted(bind_columns(from.csv, from.table, from.labels, inputs, known), from);
  const data::CsvFile file = open_table(from.csv, from.table, from.labels, offered);
  const TableRows rows(file, from, sampling,
                       model ? label_rule(*model, known, sampling) : rule_without_model(command.objective), !model);

  const auto is_for_training = [&](std::int64_t row) { return rows.is_for_training(row); };
  const bool takes_all = !from.table.features.empty() || columns_of(offered) == known.features;
  Encoding encoding = Encoding::fitted_to(offered, summarize_columns(file, from.table.categorical, is_for_training),
                                          takes_all, from.csv);
  encoding.scales =
      command.normalize.value_or(!model || (loaded_without_weights(*model) && !expects_raw_values(*model)));
  encoding.marks_missing = !model && !from.table.missing_value;
  encoding.sorts_columns = !model;
  encoding.missing_value = from.table.missing_value;
  if (distributed::rank() == 0) {
    encoding.warn_of_likely_mistakes(from.csv);
    if (!encoding.scales && !command.normalize && !expects_raw_values(*model)) hint_at_scaling(encoding);
  }
  if (model && !encoding.is_needed()) {
    Examples examples = rows.examples(binding_of(encoding), known);
    examples.encoding = encoding.description();
    return examples;
  }

  std::vector<std::string> taken = model ? std::vector<std::string>() : kOwnLayers;
  for (const Layer& layer : model ? model->layers() : std::vector<Layer>()) {
    if (layer.class_name() != "InputLayer") taken.push_back(layer.name());
  }
  Encoder encoder = make_encoder(encoding, taken);
  encoder.names.splits_by_class = !model;
  const LayersModel network = model ? *model : network_for(encoder.model.outputs()[0].shape->back(), rows, command);
  model = chain(encoder.model, network);
  model->set_user_defined_metadata(network.user_defined_metadata());
  model->compile(network.compile_options());
  Examples examples = rows.examples(encoder.binding, encoder.names);
  examples.encoding = encoding.description();
  return examples;
}

}  // namespace

Examples fit_to_table(std::optional<LayersModel>& model, const TrainCommand& command, const Sampling& sampling) {
  if (const DataSchema known = model ? DataSchema::of(*model) : DataSchema(); known.fills_missing) {
    if (command.normalize.value_or(known.is_scaled) != known.is_scaled) {
      fail_usage("{} has learnt from columns that were {}scaled, and keeps to that", command.model.url,
                 known.is_scaled ? "" : "not ");
    }
    return table_examples(*model, command.data, sampling, known);
  }
  std::optional<Examples> examples;
  try {
    with_flag_advice([&] { examples = encode_table(model, command, sampling); });
  } catch (const data::CsvError& error) {
    if (error.cause() != data::CsvError::Cause::NotANumber) throw;
    fail_data("{}. Correct the cell, or name its column with --categorical or --ignore", error.problem());
  }
  return *examples;
}

}  // namespace weft::cli
