// What the columns of a table hold.
#pragma once

#include "cli/table/columns.h"

namespace weft::cli {

/// A model can learn from the first two.
enum class ColumnKind : std::uint8_t { Numbers, Categories, Identifier, Empty, FreeText, Dates, Amounts };

/// Means and variances that stay exact for large values that lie close together.
struct RunningMoments {
  std::int64_t count = 0;
  double mean = 0;
  double squared_deviations = 0;

  void add(double value, std::int64_t times = 1);
  double variance() const { return count > 0 ? squared_deviations / static_cast<double>(count) : 0; }
};

struct Column {
  std::string name;
  ColumnKind kind = ColumnKind::Numbers;
  std::int64_t missing = 0;
  /// Of the numbers, or of the positions of the categories.
  RunningMoments moments;
  /// Sorted. Of very many, the most frequent.
  std::vector<std::string> categories;
  /// How many more there would be if letter case counted.
  std::int64_t other_spellings = 0;

  bool is_text() const { return !categories.empty(); }
  bool is_constant() const { return moments.variance() == 0 && missing == 0; }
};

/// Summarizes each feature of `file` over the rows for whose position `counts` is true. The columns in `categorical`
/// are categories, whatever they hold.
std::vector<Column> summarize_columns(const data::CsvFile& file, const ColumnNames& categorical,
                                      const std::function<bool(std::int64_t)>& counts);

}  // namespace weft::cli
