#include "data/csv_records.h"

#include <algorithm>
#include <map>

#include "core/check.h"
#include "core/text.h"
#include "data/csv_error.h"
#include "data/text.h"
#include "weft/limits.h"

namespace weft::data {
namespace {

constexpr std::size_t kSampledRecords = 200;

/// The start of a file, as one delimiter splits it.
struct CsvSample {
  char delimiter;
  std::vector<CsvRecord> records;
  /// The most common number of cells, and how many records have it.
  std::size_t width = 0;
  std::size_t votes = 0;
};

CsvSample sample_with(const std::string& path, char delimiter) {
  CsvSample sample{delimiter};
  CsvRecords records(path, delimiter);
  std::map<std::size_t, std::size_t> votes;
  while (sample.records.size() < kSampledRecords) {
    const std::optional<CsvText> record = records.next();
    if (!record) break;
    sample.records.push_back(record->split(delimiter));
    ++votes[sample.records.back().cells.size()];
  }
  for (const auto& [width, count] : votes) {
    if (count < sample.votes) continue;
    sample.width = width;
    sample.votes = count;
  }
  return sample;
}

/// The delimiter that splits the most records alike. Commas come last, since they also occur in numbers and text.
CsvSample best_sample(const std::string& path) {
  std::optional<CsvSample> best;
  for (const char delimiter : {'\t', ';', '|', ','}) {
    try {
      CsvSample sample = sample_with(path, delimiter);
      if (sample.width > 1 && (!best || sample.votes > best->votes)) best = std::move(sample);
    } catch (const Error&) {
      continue;  // Quotes may pair up only under the right delimiter. If none fits, the call below throws this again.
    }
  }
  return best ? std::move(*best) : sample_with(path, ',');
}

/// The header is the first record that has the names asked for, and a name over each column that holds values. That
/// passes over titles and notes above the table. The first column may lack a name, as a data frame's index does.
std::size_t find_header(const CsvSample& sample, const CsvOptions& options) {
  std::vector<bool> used(sample.width);
  for (const CsvRecord& record : sample.records) {
    if (record.cells.size() != sample.width) continue;
    for (std::size_t i = 1; i < sample.width; ++i) used[i] = used[i] || !record.cells[i].empty();
  }
  std::vector<std::string> wanted;
  if (options.column_names.empty()) {
    wanted = options.labels;
    wanted.insert(wanted.end(), options.features.begin(), options.features.end());
  }
  const auto merit = [&](const CsvRecord& record) {
    bool complete = true;
    for (std::size_t i = 0; i < used.size(); ++i) {
      if (used[i] && (i >= record.cells.size() || record.cells[i].empty())) complete = false;
    }
    const ColumnIndex index(record.cells);
    const bool named = std::all_of(wanted.begin(), wanted.end(),
                                   [&](const std::string& name) { return index.find(name).has_value(); });
    return 2 * named + complete;
  };
  constexpr int kFullMerit = 3;
  std::vector<int> merits;
  for (const CsvRecord& record : sample.records) {
    if (merits.emplace_back(merit(record)) == kFullMerit) break;
  }
  return std::max_element(merits.begin(), merits.end()) - merits.begin();
}

/// Whether a supposed header holds only numbers, other than the 0, 1, 2... that data frames write.
bool looks_like_data(const CsvRecord& header) {
  bool counts_up = true;
  for (std::size_t i = 0; i < header.extent(); ++i) {
    if (!parse_number(header.cells[i], '.') && !parse_number(header.cells[i], ',')) return false;
    counts_up = counts_up && header.cells[i] == std::to_string(i);
  }
  return !counts_up;
}

bool is_blank(const CsvText& record, char delimiter) {
  const auto is_content = [=](char c) { return c >= '0' && c <= 'z' && c != delimiter; };
  return std::none_of(record.text.begin(), record.text.end(), is_content) && record.split(delimiter).extent() == 0;
}

}  // namespace

std::size_t CsvRecord::extent() const {
  return cells.rend() -
         std::find_if(cells.rbegin(), cells.rend(), [](const std::string& cell) { return !cell.empty(); });
}

CsvRecord CsvText::split(char delimiter) const {
  CsvRecord record{line};
  CsvTokenizer(delimiter, &record.cells).add_line(text);
  for (std::string& cell : record.cells) {
    if (const std::string_view bare = trim(cell, kCellSpaces); bare.size() < cell.size()) cell = std::string(bare);
  }
  return record;
}

std::optional<CsvText> CsvRecords::next() {
  const Check check{lines_.path()};
  CsvText record;
  while (lines_.next(record.text)) {
    record.line = lines_.line_number();
    // Only a quote can carry a record past its line, so most rows are not tokenized until they are used.
    bool is_whole = record.text.find('"') == std::string::npos || tokenizer_.add_line(record.text);
    for (std::string more; !is_whole; is_whole = tokenizer_.add_line(more)) {
      check(lines_.next(more), "a quote that opens on line {} is never closed", record.line);
      record.text.append("\n").append(more);
      check(std::ssize(record.text) <= limits().file_bytes,
            "the quote that opens on line {} holds more than the limit file_bytes", record.line);
    }
    if (!is_blank(record, delimiter_)) return record;
  }
  return std::nullopt;
}

ColumnIndex::ColumnIndex(const std::vector<std::string>& columns) {
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (!exact_.emplace(columns[i], i).second) repeated_.insert(columns[i]);
    in_lower_case_.emplace(lower_case(columns[i]), i);
  }
}

std::optional<std::size_t> ColumnIndex::find(const std::string& name) const {
  if (const auto found = exact_.find(name); found != exact_.end()) return found->second;
  const auto found = in_lower_case_.find(lower_case(trim(name, kCellSpaces)));
  return found == in_lower_case_.end() ? std::nullopt : std::optional(found->second);
}

CsvLayout find_layout(const std::string& path, const CsvOptions& options) {
  const Check check{path};
  CsvSample sample = options.delimiter != 0 ? sample_with(path, options.delimiter) : best_sample(path);
  check(!sample.records.empty(), "the file is empty");
  CsvLayout layout{sample.delimiter};
  if (options.has_header) {
    const std::size_t position = find_header(sample, options);
    const CsvRecord& header = sample.records[position];
    if (looks_like_data(header) && options.column_names.empty()) {
      throw CsvError(CsvError::Cause::NoHeader, path,
                     fmt::format("line {} should name the columns, but holds numbers", header.line),
                     "For a file without a header, turn has_header off");
    }
    layout.columns = header.cells;
    layout.columns.resize(header.extent());
    layout.header_line = header.line;
    sample.records.erase(sample.records.begin(), sample.records.begin() + static_cast<std::ptrdiff_t>(position) + 1);
    check(!sample.records.empty(), "there are no rows below the header on line {}", layout.header_line);
  } else {
    std::size_t width = 0;
    for (const CsvRecord& record : sample.records) width = std::max(width, record.extent());
    for (std::size_t i = 0; i < width; ++i) layout.columns.push_back(std::to_string(i));
  }
  if (!options.column_names.empty()) {
    check(options.column_names.size() == layout.columns.size(), "it has {} columns, but column_names has {}",
          layout.columns.size(), options.column_names.size());
    layout.columns = options.column_names;
  }
  layout.sample = std::move(sample.records);
  return layout;
}

}  // namespace weft::data
