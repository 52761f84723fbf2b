#include "cli/table/labels.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "cli/console.h"
#include "core/utf8.h"
#include "data/text.h"

namespace weft::cli {
namespace {

/// One spelling for "1", "1.0" and "+1".
std::string number_name(double value) { return fmt::format("{}", value + 0.0); }

bool names_number(const std::string& name) { return name.find_first_not_of("-0123456789") == std::string::npos; }

}  // namespace

Labels::Labels(data::CsvFile file, const LabelRule& rule, const ColumnNames& categorical) : file_(std::move(file)) {
  locate_columns();
  if (columns_.size() != 1) return;
  classes_ = file_.classes();
  if (classes_.empty() && has_column(categorical, file_.options().labels[0])) {
    std::set<std::string> names;
    file_.for_each_row([&](const data::CsvRecord& row) {
      if (!data::is_missing(row.cells[columns_[0]])) names.insert(with_composed_accents(row.cells[columns_[0]]));
    });
    classes_.assign(names.begin(), names.end());
  }
  are_words_ = !classes_.empty();
  const std::set<std::string> known(rule.known.begin(), rule.known.end());
  const auto is_known = [&](const std::string& name) { return known.contains(name); };
  const bool keeps_known = are_words_ ? rule.only_known || std::all_of(classes_.begin(), classes_.end(), is_known)
                                      : std::any_of(known.begin(), known.end(), names_number);
  if (keeps_known && !known.empty()) {
    classes_ = rule.known;
  } else if (!are_words_) {
    classes_ = numbers_as_classes(rule);
    class_count_ = rule.class_count.value_or(0);
  }
  positions_ = data::ClassNumbers(classes_);
}

Labels Labels::for_file(data::CsvFile file) const {
  Labels other = *this;
  other.file_ = std::move(file);
  other.locate_columns();
  return other;
}

void Labels::locate_columns() {
  columns_.clear();
  for (const std::string& name : file_.options().labels) columns_.push_back(file_.column(name));
}

std::vector<std::string> Labels::numbers_as_classes(const LabelRule& rule) const {
  const std::size_t most = rule.class_count ? *rule.class_count : rule.most_classes;
  if (most == 0) return {};
  std::set<double> found;
  std::size_t rows = 0;
  file_.for_each_row([&](const data::CsvRecord& row) {
    if (are_missing(row)) return;
    ++rows;
    if (found.size() <= most) found.insert(file_.number(row, columns_[0]));
  });
  const auto is_whole = [](double value) { return value == std::floor(value); };
  if (found.empty() || found.size() > most || !std::all_of(found.begin(), found.end(), is_whole)) return {};
  // A model's own class numbers need no names, but 1 to 3 for three outputs do.
  const bool are_positions = *found.begin() >= 0 && *found.rbegin() < static_cast<double>(most);
  if (rule.class_count ? are_positions || found.size() < most : found.size() > 2 && 2 * found.size() > rows) return {};
  std::vector<std::string> names;
  for (const double value : found) names.push_back(number_name(value));
  return names;
}

bool Labels::are_missing(const data::CsvRecord& row) const {
  return std::any_of(columns_.begin(), columns_.end(), [&](std::size_t column) {
    const std::string& cell = row.cells[column];
    return (are_words_ ? data::is_missing(cell) : data::is_missing_number(cell)) && !positions_.find(cell);
  });
}

float Labels::class_of(const data::CsvRecord& row) const {
  std::optional<std::size_t> found = positions_.find(row.cells[columns_[0]]);
  if (!found && !are_words_) found = positions_.find(number_name(file_.number(row, columns_[0])));
  if (!found) file_.refuse(row, columns_[0], "is none of the classes " + brief_list(classes_));
  return static_cast<float>(*found);
}

std::vector<float> Labels::values(const data::CsvRecord& row) const {
  if (!classes_.empty()) return {class_of(row)};
  std::vector<float> values;
  for (const std::size_t column : columns_) values.push_back(static_cast<float>(file_.number(row, column)));
  // Between two classes, a label may be a probability.
  const bool fits = values[0] >= 0 && values[0] <= static_cast<float>(class_count_ - 1) &&
                    (class_count_ == 2 || values[0] == std::floor(values[0]));
  if (class_count_ > 0 && !fits) {
    file_.refuse(row, columns_[0], fmt::format("is none of the model's classes, which are 0 to {}", class_count_ - 1));
  }
  return values;
}

}  // namespace weft::cli
