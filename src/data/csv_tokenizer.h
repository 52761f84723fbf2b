#pragma once

#include <csv.h>

#include <exception>
#include <string>
#include <string_view>
#include <vector>

namespace weft::data {

/// Splits text into cells through libcsv. A quote that neither opens nor closes a cell is text, as in Python.
class CsvTokenizer {
 public:
  /// With no place for the cells, it only finds where records end.
  explicit CsvTokenizer(char delimiter, std::vector<std::string>* cells = nullptr);
  CsvTokenizer(const CsvTokenizer&) = delete;
  CsvTokenizer& operator=(const CsvTokenizer&) = delete;
  ~CsvTokenizer() { csv_free(&parser_); }

  /// Takes text and a line break after it. False if that break is inside a quoted cell.
  bool add_line(std::string_view line);

 private:
  std::size_t parse(std::string_view text, unsigned char options);
  static void on_cell(void* text, std::size_t size, void* context);
  static void on_record(int terminator, void* context);

  csv_parser parser_;
  std::vector<std::string>* cells_;
  bool continues_cell_ = false;
  bool record_ended_ = false;
  /// The callbacks run inside C code, so they keep an exception for later.
  std::exception_ptr failure_;
};

}  // namespace weft::data
