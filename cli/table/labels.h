// What the rows of a table are to predict.
#pragma once

#include "cli/table/columns.h"
#include "data/class_names.h"

namespace weft::cli {

/// What the model expects of one column of labels.
struct LabelRule {
  /// The names that it has learnt.
  std::vector<std::string> known;
  /// A file with other names is refused. Otherwise its own are taken.
  bool only_known = false;
  /// How many classes its loss takes, if it takes classes.
  std::optional<std::int64_t> class_count;
  /// There is no model yet, so up to this many different whole numbers are classes.
  std::size_t most_classes = 0;
};

class Labels {
 public:
  /// Reads the file to find the classes.
  Labels(data::CsvFile file, const LabelRule& rule, const ColumnNames& categorical);
  /// The same classes, for a second file.
  Labels for_file(data::CsvFile file) const;

  /// Empty if the labels are plain numbers.
  const std::vector<std::string>& classes() const { return classes_; }
  bool are_missing(const data::CsvRecord& row) const;
  /// One for each column. A class is its position.
  std::vector<float> values(const data::CsvRecord& row) const;

 private:
  void locate_columns();
  std::vector<std::string> numbers_as_classes(const LabelRule& rule) const;
  float class_of(const data::CsvRecord& row) const;

  data::CsvFile file_;
  std::vector<std::size_t> columns_;
  std::vector<std::string> classes_;
  data::ClassNumbers positions_;
  bool are_words_ = false;
  /// 0 if the labels need not be class numbers.
  std::int64_t class_count_ = 0;
};

}  // namespace weft::cli
