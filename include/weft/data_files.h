// CSV files row by row, for programs that convert the cells themselves.
#pragma once

#include <memory>

#include "weft/data.h"

namespace weft::data {

struct CsvRecord {
  /// The line of the file on which the record starts, from 1.
  std::int64_t line = 0;
  /// Trimmed, and without their quotes.
  std::vector<std::string> cells;

  /// The number of cells up to the last one that is not empty.
  std::size_t extent() const;
};

/// A file that is read as `csv` reads it. Each row has a cell for each column, and errors name the line and column.
class CsvFile {
 public:
  class Table;

  explicit CsvFile(std::string path, CsvOptions options = {});

  const std::string& path() const;
  const CsvOptions& options() const;
  const std::vector<std::string>& columns() const;
  /// The position of the column with this name, in any letter case. Throws if there is none, or more than one.
  std::size_t column(const std::string& name) const;
  /// As `csv_classes`, but passes over the cells that are missing.
  std::vector<std::string> classes() const;

  void for_each_row(const std::function<void(const CsvRecord&)>& visit) const;
  /// An example for each row. `convert` is called only when a step needs the values.
  Dataset examples(std::function<Example(const CsvRecord&)> convert) const;

  /// Nothing if the cell is missing or is text. "true" and "false" are 1 and 0.
  std::optional<double> find_number(const CsvRecord& row, std::size_t column) const;
  /// As `find_number`, but a missing cell gives `CsvOptions::missing_value`. Throws for text, or if that is not set.
  double number(const CsvRecord& row, std::size_t column) const;
  /// Throws an error that names the cell, and ends with `problem`.
  [[noreturn]] void refuse(const CsvRecord& row, std::size_t column, std::string_view problem) const;

 private:
  std::shared_ptr<const Table> table_;
};

}  // namespace weft::data
