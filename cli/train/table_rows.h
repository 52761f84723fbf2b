// The rows of a table that train a model, and those that test it.
#pragma once

#include "cli/table/labels.h"
#include "cli/table/summary.h"
#include "cli/train/examples.h"

namespace weft::cli {

class TableRows {
 public:
  /// Reads the labels. With `by_class`, each class has its share of the rows that are held out.
  TableRows(const data::CsvFile& file, const DataSources& from, const Sampling& sampling, const LabelRule& rule,
            bool by_class);

  const std::vector<std::string>& classes() const { return labels_.classes(); }
  /// For each column of labels, over the training rows.
  const std::vector<RunningMoments>& label_moments() const { return label_moments_; }
  bool is_for_training(std::int64_t row) const { return (*roles_)[row] == kTraining; }

  /// Also finds a bad cell before any time is spent on training. `names` says what the model makes of the columns.
  Examples examples(const ColumnBinding& binding, DataSchema names) const;

 private:
  enum Role : std::uint8_t { kTraining, kHeldOut, kUnlabelled };
  using Roles = std::shared_ptr<const std::vector<Role>>;

  static Roles labelled_rows(const data::CsvFile& file, const Labels& labels);
  static data::Dataset rows_with(const data::Dataset& all, const Roles& roles, Role role);

  const DataSources& from_;
  Sampling sampling_;
  Labels labels_;
  Roles roles_;
  std::map<std::int32_t, std::int64_t> class_counts_;
  std::vector<RunningMoments> label_moments_;
};

/// What a model's loss and output say of its labels.
LabelRule label_rule(const Model& model, const DataSchema& known, const Sampling& sampling);

}  // namespace weft::cli
