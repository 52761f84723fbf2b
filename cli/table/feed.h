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

/// The cells of a column that the model has to do without.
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
  /// Whether the model would make up all of this row.
  bool lacks_all(const data::CsvRecord& row) const;
  /// A tensor for each input, from the cells of so many rows.
  Tensors inputs(std::span<const double> numbers, std::span<const std::string> texts, std::int64_t rows) const;
  /// Missing values are news only in a file that the model did not learn from.
  void warn_of(const std::vector<Gaps>& gaps, bool of_missing) const;

 private:
  struct Field {
    std::size_t column;
    DType dtype;
    /// Empty for text that goes to the model as it is.
    std::unordered_set<std::string> categories = {};
    /// By their folded names. One that two categories share leads to an empty name.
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
