// A model's outputs as a CSV file, with a row for each sample.
#pragma once

#include "cli/options.h"
#include "weft/model.h"

namespace weft::cli {

/// The first column, which says which sample a row is for.
struct SampleNames {
  std::string heading;
  std::vector<std::string> names;
};

/// Names the rows by a column that is no feature or label: one that is named like an ID, or else the first column. If
/// there is none, by their numbers.
SampleNames row_names(const std::string& file, const TableFlags& flags, const std::vector<std::string>& features,
                      const std::vector<std::string>& labels);

struct PredictionColumns {
  std::vector<std::string> output_names;
  std::vector<std::string> classes;
  /// Empty, or the columns that the one output has learnt to predict.
  std::vector<std::string> value_names;
  /// How many classes are listed for an output of scores. 0 lists all values.
  std::int64_t top = 0;
  /// Whether a single score for two classes is a logit, and not a probability.
  bool are_logits = false;

  std::string header(const std::string& heading, const Tensors& outputs) const;
  /// A line for each name. The first axis of each output must hold that many samples.
  std::string rows(const std::vector<std::string>& names, const Tensors& outputs) const;
};

}  // namespace weft::cli
