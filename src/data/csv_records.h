#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "data/csv_tokenizer.h"
#include "data/input_file.h"
#include "weft/data_files.h"

namespace weft::data {

/// A record that is not yet split into cells.
struct CsvText {
  std::int64_t line = 0;
  std::string text;

  CsvRecord split(char delimiter) const;
};

/// Finds the records of a file as RFC 4180 does, and passes over those with nothing in them.
class CsvRecords {
 public:
  CsvRecords(const std::string& path, char delimiter) : lines_(path), delimiter_(delimiter), tokenizer_(delimiter) {}

  std::optional<CsvText> next();

 private:
  LineReader lines_;
  const char delimiter_;
  CsvTokenizer tokenizer_;
};

/// Where the table is in a file, as its first records show.
struct CsvLayout {
  char delimiter = ',';
  /// A column that has no name in the header has an empty one here.
  std::vector<std::string> columns;
  /// The data comes after this line.
  std::int64_t header_line = 0;
  /// The first records of the data.
  std::vector<CsvRecord> sample;
};

CsvLayout find_layout(const std::string& path, const CsvOptions& options);

/// Finds columns by name, in constant time, since a table may have tens of thousands.
class ColumnIndex {
 public:
  explicit ColumnIndex(const std::vector<std::string>& columns);

  /// The first column of exactly this name, or else the first in another letter case.
  std::optional<std::size_t> find(const std::string& name) const;
  bool is_repeated(const std::string& name) const { return repeated_.contains(name); }

 private:
  std::unordered_map<std::string, std::size_t> exact_;
  std::unordered_map<std::string, std::size_t> in_lower_case_;
  std::unordered_set<std::string> repeated_;
};

}  // namespace weft::data
