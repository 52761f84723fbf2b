#include "data/csv_tokenizer.h"

#include <algorithm>
#include <new>
#include <utility>

namespace weft::data {

CsvTokenizer::CsvTokenizer(char delimiter, std::vector<std::string>* cells) : cells_(cells) {
  csv_init(&parser_, 0);
  csv_set_delim(&parser_, delimiter);
}

bool CsvTokenizer::add_line(std::string_view line) {
  // Strict mode stops at each stray quote. Lenient mode would keep the quote of `"Big" Joe` open into later rows.
  for (std::size_t used = 0; (used = parse(line, CSV_STRICT)) < line.size();) {
    if (parser_.quoted == 0) {
      used += parse(line.substr(used, 1), 0);
    } else {
      // What follows the closing quote is read as an unquoted cell, which one filler character begins, and joined to
      // this one.
      csv_fini(&parser_, on_cell, nullptr, this);
      parse(csv_get_delim(&parser_) == '_' ? "-" : "_", 0);
      continues_cell_ = true;
      used = line.substr(0, used).find_last_not_of(" \t") + 1;
    }
    line.remove_prefix(used);
  }
  record_ended_ = false;
  parse("\n", CSV_REPALL_NL);
  return record_ended_;
}

std::size_t CsvTokenizer::parse(std::string_view text, unsigned char options) {
  constexpr std::size_t kLeastGrowth = 128;
  csv_set_opts(&parser_, options);
  // libcsv grows its buffer by a fixed step, which would take quadratic time for a long cell.
  csv_set_blk_size(&parser_, std::max({kLeastGrowth, csv_get_buffer_size(&parser_), text.size() / 4}));
  const std::size_t used = csv_parse(&parser_, text.data(), text.size(), on_cell, on_record, this);
  if (failure_) std::rethrow_exception(failure_);
  if (used < text.size() && csv_error(&parser_) != CSV_EPARSE) throw std::bad_alloc();
  return used;
}

void CsvTokenizer::on_cell(void* text, std::size_t size, void* context) {
  auto& self = *static_cast<CsvTokenizer*>(context);
  const bool continues = std::exchange(self.continues_cell_, false);
  if (self.cells_ == nullptr || self.failure_) return;
  try {
    const std::string_view cell(static_cast<const char*>(text), size);
    if (continues) {
      self.cells_->back() += cell.substr(1);
    } else {
      self.cells_->emplace_back(cell);
    }
  } catch (...) {
    self.failure_ = std::current_exception();
  }
}

void CsvTokenizer::on_record(int /*terminator*/, void* context) {
  static_cast<CsvTokenizer*>(context)->record_ended_ = true;
}

}  // namespace weft::data
