// From the rows of a CSV file to the tensors of a model's inputs. `train`, `evaluate` and `run` all go through this.
#pragma once

#include <span>
#include <unordered_map>
#include <unordered_set>

#include "cli/table/columns.h"

namespace weft::cli {

/// The cells of one or more rows.
struct Cells {
  std::vector<double> numbers;
  std::vector<std::string> texts;
};

/// Counts the cells of a column that are missing, or whose category the model does not know.
struct Gaps {
  std::int64_t missing = 0;
  /// Categories that training did not see, and the first of them.
  std::int64_t unseen = 0;
  std::int64_t first_line = 0;
  std::string first_unseen;
};

class TableFeed {
 public:
  /// `known` says what the model makes of the columns of `binding`.
  TableFeed(data::CsvFile file, ColumnBinding binding, const DataSchema& known);

  /// Adds a row to `cells`, and counts in `gaps`, which is for `warn_of`.
  void read(const data::CsvRecord& row, Cells& cells, std::vector<Gaps>* gaps = nullptr) const;
  /// Whether every feature of this row is missing, and would be filled in.
  bool lacks_all(const data::CsvRecord& row) const;
  /// A tensor for each input, from the cells of so many rows.
  Tensors inputs(std::span<const double> numbers, std::span<const std::string> texts, std::int64_t rows) const;
  /// Warns of unseen categories, and with `of_missing` also of missing values, which the training file need not repeat.
  void warn_of(const std::vector<Gaps>& gaps, bool of_missing) const;

 private:
  struct Field {
    std::size_t column;
    DType dtype;
    /// Empty for text that goes to the model as it is.
    std::unordered_set<std::string> categories = {};
    /// The categories by their `folded_name`. The value is empty if two categories have the same one.
    std::unordered_map<std::string, std::string> spellings = {};

    /// The category that a cell spells, or else the cell.
    std::string text_of(const std::string& cell) const;
  };

  double number_in(const data::CsvRecord& row, const Field& field) const;

  data::CsvFile file_;
  ColumnBinding binding_;
  std::vector<Field> fields_;
  bool fills_missing_;
};

/// Warns if the last row of a file, of which only the first cell is needed, is a spreadsheet's total.
void warn_of_total(const data::CsvFile& file, const data::CsvRecord& last_row);

struct TableInputs {
  /// All rows, as one batch for each input.
  Tensors tensors;
  ColumnNames columns;
};

TableInputs table_inputs(const std::string& file, const TableFlags& flags, const std::vector<TensorInfo>& inputs,
                         const DataSchema& known);

}  // namespace weft::cli
