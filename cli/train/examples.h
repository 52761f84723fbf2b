// Examples from a table or a folder of pictures, before they are batched.
#pragma once

#include <map>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/model/data_schema.h"
#include "weft/data.h"

namespace weft::cli {

struct Examples {
  /// The last tensor of each is its label.
  data::Dataset training;
  std::optional<data::Dataset> validation;
  DataSchema names;
  /// Takes a batch to the model's inputs.
  std::function<Tensors(const data::Example&)> inputs;
  std::string source;
  /// How many training examples each class has, if the labels may be classes.
  std::map<std::int32_t, std::int64_t> class_counts = {};
  /// What became of the columns.
  TextTable encoding = {};
};

struct Sampling {
  /// The part that is held out.
  double split = 0;
  /// Whether the user asked for the split. If not, data that is too small to split is all used for training.
  bool must_split = false;
  /// With none, the examples keep the order of the files.
  std::optional<std::uint64_t> shuffle_seed = {};
  /// Chooses the pictures that are held out.
  std::uint64_t split_seed = 0;
  /// For scoring: a class that the model does not know is an error.
  bool only_known_classes = false;
};

std::int64_t held_out_count(std::int64_t count, double fraction);
/// Throws if there are no examples, or if a split that was asked for leaves a part without any.
void require_both_parts(std::int64_t count, std::int64_t held, const Sampling& sampling, const std::string& source);

/// For a model that takes the table as it is.
Examples table_examples(const Model& model, const DataSources& from, const Sampling& sampling, const DataSchema& known);
/// Puts the preprocessing layers that the table needs before `model`, or makes a model if there is none, and compiles
/// it.
Examples fit_to_table(std::optional<LayersModel>& model, const TrainCommand& command, const Sampling& sampling);

Examples picture_examples(const Model& model, const DataSources& from, const Sampling& sampling,
                          const DataSchema& known);

}  // namespace weft::cli
