#include "cli/table/summary.h"
#include "core/utf8.h"
#include "data/class_names.h"
#include "data/text.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>
#include <unordered_set>

namespace weft::cli {
namespace {

constexpr std::size_t kMostCategories = 1000;
/// These bound the memory for a column: how many different cells are counted, and how many numbers are compared.
constexpr std::size_t kMostWords = 10'000;
constexpr std::size_t kMostCodes = 32;
constexpr std::size_t kMostCompared = 1000;
/// With fewer rows, distinct whole numbers are no evidence of a row ID.
constexpr std::int64_t kFewestForIdentifier = 10;

/// Three groups of digits with one sign between them, such as 2007-11-09 and 9.11.07. A time may follow.
bool is_date(const std::string& cell) {
  const auto after_digits = [&](std::size_t start) { return cell.find_first_not_of("0123456789", start); };
  const std::size_t first = after_digits(0);
  if (first == 0 || first > 4 || std::string_view("-/.").find(cell[first]) == std::string_view::npos) return false;
  const std::size_t second = after_digits(first + 1);
  return second > first + 1 && second <= first + 3 && cell[second] == cell[first] && second + 1 < cell.size() &&
         after_digits(second + 1) != second + 1;
}

/// Counts "Male" and "male" as the more frequent of the two. Short codes such as "Aa" and "aa" may really differ.
std::vector<std::pair<std::string, std::int64_t>> merged_spellings(const std::map<std::string, std::int64_t>& counts) {
  constexpr std::size_t kLongestCode = 3;
  std::map<std::string, std::pair<std::string, std::int64_t>> by_key;
  for (const auto& [name, count] : counts) {
    const std::string folded = data::folded_name(name);
    const bool is_word = folded.size() > kLongestCode || folded == "yes" || folded == "no";
    auto& [usual, total] = by_key[is_word ? folded : name];
    if (total == 0 || count > counts.at(usual)) usual = name;
    total += count;
  }
  std::vector<std::pair<std::string, std::int64_t>> merged;
  for (auto& [key, category] : by_key) merged.push_back(std::move(category));
  return merged;
}

class ColumnTally {
 public:
  ColumnTally(const data::CsvFile& file, const std::string& name, bool categorical)
      : file_(file), column_(file.column(name)), categorical_(categorical) {}

  void add(const data::CsvRecord& row) {
    const std::string& cell = row.cells[column_];
    const std::optional<double> number = categorical_ ? std::nullopt : file_.find_number(row, column_);
    if (number) {
      add_number(*number);
    } else if (data::is_missing(cell)) {
      ++missing_;
      return;
    } else {
      ++(data::is_missing_number(cell) ? dashes_ : words_);
    }
    const bool has_room = counts_.size() < (number && words_ == 0 ? kMostCodes : kMostWords);
    if (!has_room && words_ == 0) return;
    const std::string name = number ? cell : with_composed_accents(cell);
    if (!has_room && !counts_.contains(name)) return;
    ++counts_[name];
    ++counted_;
  }

  /// `rows` is the number in the whole file.
  Column result(std::int64_t rows) const {
    Column column{.name = file_.columns()[column_], .kind = kind(rows), .missing = missing_};
    if (column.kind == ColumnKind::Numbers || column.kind == ColumnKind::Identifier ||
        column.kind == ColumnKind::Empty) {
      column.missing += dashes_;
      column.moments = numbers_;
      return column;
    }
    std::vector<std::pair<std::string, std::int64_t>> kept = merged_spellings(counts_);
    column.other_spellings = std::ssize(counts_) - std::ssize(kept);
    std::stable_sort(kept.begin(), kept.end(), [](const auto& a, const auto& b) { return a.second > b.second; });
    kept.resize(std::min(kept.size(), kMostCategories));
    std::sort(kept.begin(), kept.end());
    for (auto& [name, count] : kept) {
      column.moments.add(static_cast<double>(column.categories.size()), count);
      column.categories.push_back(std::move(name));
    }
    return column;
  }

 private:
  void add_number(double value) {
    numbers_.add(value);
    low_ = std::min(low_, value);
    high_ = std::max(high_, value);
    whole_ = whole_ && value == std::floor(value);
    if (unique_ && compared_.size() < kMostCompared) unique_ = whole_ && compared_.insert(value).second;
  }

  bool is_identifier(std::int64_t rows) const {
    if (!whole_ || !unique_ || missing_ > 0 || numbers_.count < kFewestForIdentifier) return false;
    // Row numbers need not be consecutive here, since the held-out rows are not among them.
    return names_identifier(file_.columns()[column_]) || (low_ >= 0 && high_ <= static_cast<double>(rows));
  }

  ColumnKind kind(std::int64_t rows) const {
    const std::int64_t distinct = std::ssize(counts_);
    if (distinct == 0) return ColumnKind::Empty;
    if (categorical_) return ColumnKind::Categories;
    if (words_ == 0 && numbers_.count > 0) return is_identifier(rows) ? ColumnKind::Identifier : ColumnKind::Numbers;
    std::vector<std::string> cells;
    std::int64_t distinct_words = 0;
    for (const auto& [cell, count] : counts_) {
      cells.push_back(cell);
      distinct_words += cell.find_first_not_of("0123456789+-.,") != std::string::npos || cell.ends_with('+');
    }
    if (numbers_.count >= words_ && numbers_.count > 0) {
      // Steps such as "0", "1" and "2+" are categories, and tickets such as "A/5 21171" are codes. Any other word among
      // numbers is a mistake, which reading the numbers will report.
      const bool are_steps = whole_ && counts_.size() < kMostCodes && 2 * distinct <= counted_ &&
                             words_ > distinct_words && 50 * words_ >= counted_;
      const bool are_codes = whole_ && distinct_words > 3 && 10 * words_ >= counted_;
      if (!are_steps && !are_codes) return ColumnKind::Numbers;
    }
    if (2 * std::count_if(cells.begin(), cells.end(), is_date) > distinct) return ColumnKind::Dates;
    if (distinct > 10 && data::are_amounts(cells)) return ColumnKind::Amounts;
    const bool mostly_differ =
        distinct > 10 ? 2 * distinct > counted_ : distinct > 2 && distinct == counted_ && missing_ == 0;
    return mostly_differ || counts_.size() == kMostWords ? ColumnKind::FreeText : ColumnKind::Categories;
  }

  const data::CsvFile& file_;
  std::size_t column_;
  bool categorical_;

  std::int64_t missing_ = 0;
  /// Cells such as "-" and "none", which are missing among numbers, and a category among words.
  std::int64_t dashes_ = 0;
  std::int64_t words_ = 0;
  std::map<std::string, std::int64_t> counts_;
  std::int64_t counted_ = 0;

  RunningMoments numbers_;
  double low_ = INFINITY;
  double high_ = -INFINITY;
  bool whole_ = true;
  bool unique_ = true;
  std::unordered_set<double> compared_;
};

}  // namespace

void RunningMoments::add(double value, std::int64_t times) {
  count += times;
  const double step = (value - mean) * static_cast<double>(times);
  mean += step / static_cast<double>(count);
  squared_deviations += step * (value - mean);
}

std::vector<Column> summarize_columns(const data::CsvFile& file, const ColumnNames& categorical,
                                      const std::function<bool(std::int64_t)>& counts) {
  std::vector<ColumnTally> tallies;
  for (const std::string& name : file.options().features)
    tallies.emplace_back(file, name, has_column(categorical, name));
  std::int64_t rows = 0;
  file.for_each_row([&](const data::CsvRecord& row) {
    if (!counts(rows++)) return;
    for (ColumnTally& tally : tallies) tally.add(row);
  });
  std::vector<Column> columns;
  for (const ColumnTally& tally : tallies) columns.push_back(tally.result(rows));
  return columns;
}

}  // namespace weft::cli
