#include <algorithm>
#include <memory>
#include <span>

#include "core/check.h"
#include "core/text.h"
#include "data/class_names.h"
#include "data/csv_error.h"
#include "data/csv_records.h"
#include "data/stream.h"
#include "data/text.h"

namespace weft::data {
namespace {

std::string quoted_list(const std::vector<std::string>& names) {
  constexpr std::size_t kMostShown = 30;
  const std::string list = join_each(std::span(names).first(std::min(names.size(), kMostShown)),
                                     [](const std::string& name) { return "'" + name + "'"; });
  return names.size() > kMostShown ? list + ", ..." : list;
}

bool is_numeric(const std::string& cell) { return parse_number(cell, '.') || parse_number(cell, ','); }

std::optional<double> parse_truth(const std::string& cell) {
  const std::string word = lower_case(cell);
  if (word != "true" && word != "false") return std::nullopt;
  return word == "true" ? 1 : 0;
}

}  // namespace

/// The columns of a file that the options choose, and how their cells become numbers.
class CsvFile::Table {
 public:
  Table(std::string path, CsvOptions options)
      : path_(std::move(path)),
        options_(std::move(options)),
        layout_(find_layout(path_, options_)),
        index_(layout_.columns) {
    for (const std::string& name : options_.labels) labels_.push_back(column(name));
    for (const std::string& name : options_.features) features_.push_back(column(name));
    const std::unordered_set<std::size_t> is_label(labels_.begin(), labels_.end());
    for (std::size_t i = 0; i < columns().size() && options_.features.empty(); ++i) {
      if (!columns()[i].empty() && !is_label.contains(i)) features_.push_back(i);
    }
    check()(options_.classes.empty() || labels_.size() == 1, "classes need one label column, got {}", labels_.size());
    class_numbers_ = ClassNumbers(options_.classes);
    decimal_mark_ = options_.decimal_mark != 0 ? options_.decimal_mark : find_decimal_mark();
  }

  const std::vector<std::string>& columns() const { return layout_.columns; }

  /// Starts a pass over the rows of data.
  std::function<std::optional<CsvText>()> rows() const {
    return [this, records = std::make_shared<CsvRecords>(path_, layout_.delimiter)] {
      std::optional<CsvText> record = records->next();
      while (record && record->line <= layout_.header_line) record = records->next();
      return record;
    };
  }

  /// With one cell for each column.
  CsvRecord split(const CsvText& row) const {
    CsvRecord record = row.split(layout_.delimiter);
    check()(record.cells.size() >= columns().size() && record.extent() <= columns().size(),
            "line {}, which begins '{:.40}', has {} cells, but the table has {} columns", record.line, record.cells[0],
            record.cells.size(), columns().size());
    record.cells.resize(columns().size());
    return record;
  }

  Example example(const CsvRecord& row) const {
    Example example{numbers(row, features_)};
    if (!options_.classes.empty()) {
      const std::optional<std::size_t> found = class_numbers_.find(row.cells[labels_[0]]);
      if (!found) refuse(row, labels_[0], "is none of " + quoted_list(options_.classes));
      example.push_back(tensor({static_cast<float>(*found)}));
    } else if (!labels_.empty()) {
      example.push_back(numbers(row, labels_));
    }
    return example;
  }

  std::vector<std::string> classes(bool skips_missing) const {
    check()(labels_.size() == 1, "classes need one label column, got {}", labels_.size());
    std::vector<std::string> first_cells;
    for (const CsvRecord& row : layout_.sample)
      first_cells.push_back(labels_[0] < row.cells.size() ? row.cells[labels_[0]] : "");
    if (skips_missing) std::erase_if(first_cells, is_missing);
    // A stray word among numbers is a mistake, as are units. Reading the numbers will report both.
    const std::int64_t numeric = std::count_if(first_cells.begin(), first_cells.end(), is_numeric);
    if (2 * numeric >= std::ssize(first_cells) || are_amounts(first_cells)) return {};
    ClassNames names;
    const auto next_row = rows();
    while (const std::optional<CsvText> text = next_row()) {
      const CsvRecord row = split(*text);
      const std::string& name = row.cells[labels_[0]];
      if (skips_missing && is_missing(name)) continue;
      if (name.empty()) refuse(row, labels_[0], "is empty");
      if (const std::string* known = names.add(name)) {
        const std::string problem =
            fmt::format("is nearly the class '{}', but for letter case, width or a full stop", *known);
        throw CsvError(CsvError::Cause::SimilarClasses, path_, about_cell(row, labels_[0], problem),
                       "Spell both alike, or list the classes");
      }
    }
    return names.sorted();
  }

 private:
  friend class CsvFile;

  Check check() const { return {path_}; }

  [[noreturn]] void refuse(const CsvRecord& row, std::size_t column, std::string_view problem) const {
    check().fail("{}", about_cell(row, column, problem));
  }

  std::string about_cell(const CsvRecord& row, std::size_t column, std::string_view problem) const {
    std::string cell;
    // A NUL would end the message.
    for (const char c : row.cells[column]) cell += c == '\0' ? "\\x00" : std::string(1, c);
    return fmt::format("line {}, column '{}': '{:.60}' {}", row.line, columns()[column], cell, problem);
  }

  std::size_t column(const std::string& name) const {
    const std::optional<std::size_t> position = index_.find(name);
    if (!position) check().fail("there is no column '{}'. The columns are {}", name, quoted_list(columns()));
    check()(!index_.is_repeated(columns()[*position]), "two columns are named '{}'", name);
    return *position;
  }

  /// Each of the first cells that parses with only one decimal mark votes for it. Gives 0 for a tie.
  char find_decimal_mark() const {
    std::vector<std::size_t> numeric = features_;
    numeric.insert(numeric.end(), labels_.begin(), labels_.end());
    std::int64_t for_point = 0;
    for (const CsvRecord& row : layout_.sample) {
      for (const std::size_t i : numeric) {
        if (i >= row.cells.size() || row.cells[i].find_first_of(".,") == std::string::npos) continue;
        for_point += parse_number(row.cells[i], '.').has_value() - parse_number(row.cells[i], ',').has_value();
      }
    }
    return for_point > 0 ? '.' : for_point < 0 ? ',' : '\0';
  }

  std::optional<double> number_with_either_mark(const CsvRecord& row, std::size_t column) const {
    const std::string& cell = row.cells[column];
    const std::optional<double> with_point = parse_number(cell, '.');
    // Semicolons are the sign of a spreadsheet that writes a decimal comma. Elsewhere a point is just a point.
    if (with_point && cell.find_first_of(layout_.delimiter == ';' ? ".," : ",") == std::string::npos) return with_point;
    const std::optional<double> with_comma = parse_number(cell, ',');
    if (with_point && with_comma) {
      throw CsvError(CsvError::Cause::AmbiguousDecimalMark, path_,
                     about_cell(row, column, fmt::format("could be {} or {}", *with_point, *with_comma)),
                     "Say which with decimal_mark");
    }
    return with_point ? with_point : with_comma;
  }

  std::optional<double> find_number(const CsvRecord& row, std::size_t column) const {
    const std::string& cell = row.cells[column];
    const std::optional<double> value =
        decimal_mark_ != 0 ? parse_number(cell, decimal_mark_) : number_with_either_mark(row, column);
    return value ? value : parse_truth(cell);
  }

  double number(const CsvRecord& row, std::size_t column) const {
    if (const std::optional<double> value = find_number(row, column)) return *value;
    if (!is_missing_number(row.cells[column])) {
      const bool could_go =
          options_.features.empty() && std::find(labels_.begin(), labels_.end(), column) == labels_.end();
      throw CsvError(CsvError::Cause::NotANumber, path_, about_cell(row, column, "is not a finite number"),
                     could_go ? "If this column is no input, name those that are in features" : "");
    }
    if (!options_.missing_value) {
      throw CsvError(CsvError::Cause::MissingValue, path_, about_cell(row, column, "is a missing value"),
                     "Fill it in, or set missing_value");
    }
    return *options_.missing_value;
  }

  Tensor numbers(const CsvRecord& row, const std::vector<std::size_t>& chosen) const {
    std::vector<float> values;
    values.reserve(chosen.size());
    for (const std::size_t i : chosen) values.push_back(static_cast<float>(number(row, i)));
    return tensor(values);
  }

  const std::string path_;
  const CsvOptions options_;
  const CsvLayout layout_;
  const ColumnIndex index_;
  std::vector<std::size_t> features_;
  std::vector<std::size_t> labels_;
  ClassNumbers class_numbers_;
  char decimal_mark_ = 0;
};

namespace {

Dataset stream_table(std::shared_ptr<const CsvFile::Table> table, std::function<Example(const CsvRecord&)> convert) {
  const auto decode = std::make_shared<const std::function<Example(const CsvText&)>>(
      [table, convert = std::move(convert)](const CsvText& row) { return convert(table->split(row)); });
  return generator([table = std::move(table), decode]() -> Reader {
    return reader_of([decode, next_row = table->rows()](const Demand&) -> std::optional<PendingExample> {
      std::optional<CsvText> row = next_row();
      if (!row) return std::nullopt;
      return PendingExample{[decode, row = std::move(*row)] { return (*decode)(row); }};
    });
  });
}

}  // namespace

CsvFile::CsvFile(std::string path, CsvOptions options)
    : table_(std::make_shared<const Table>(std::move(path), std::move(options))) {}

const std::string& CsvFile::path() const { return table_->path_; }
const CsvOptions& CsvFile::options() const { return table_->options_; }
const std::vector<std::string>& CsvFile::columns() const { return table_->columns(); }
std::size_t CsvFile::column(const std::string& name) const { return table_->column(name); }
std::vector<std::string> CsvFile::classes() const { return table_->classes(true); }
double CsvFile::number(const CsvRecord& row, std::size_t column) const { return table_->number(row, column); }

std::optional<double> CsvFile::find_number(const CsvRecord& row, std::size_t column) const {
  return table_->find_number(row, column);
}

void CsvFile::refuse(const CsvRecord& row, std::size_t column, std::string_view problem) const {
  table_->refuse(row, column, problem);
}

void CsvFile::for_each_row(const std::function<void(const CsvRecord&)>& visit) const {
  const auto next_row = table_->rows();
  while (const std::optional<CsvText> text = next_row()) visit(table_->split(*text));
}

Dataset CsvFile::examples(std::function<Example(const CsvRecord&)> convert) const {
  return stream_table(table_, std::move(convert));
}

Dataset csv(const std::string& path, const CsvOptions& options) {
  const auto table = std::make_shared<const CsvFile::Table>(path, options);
  return stream_table(table, [table](const CsvRecord& row) { return table->example(row); });
}

Dataset csv_rows(const std::string& path, const CsvOptions& options) {
  return CsvFile(path, options).examples([](const CsvRecord& row) { return Example{tensor(row.cells)}; });
}

std::vector<std::string> csv_columns(const std::string& path, const CsvOptions& options) {
  return find_layout(path, options).columns;
}

std::vector<std::string> csv_text_columns(const std::string& path, const CsvOptions& options) {
  const CsvLayout layout = find_layout(path, options);
  std::vector<std::string> names;
  for (std::size_t i = 0; i < layout.columns.size(); ++i) {
    const auto has_number = [i](const CsvRecord& row) {
      return i < row.cells.size() && (is_numeric(row.cells[i]) || parse_truth(row.cells[i]));
    };
    if (std::none_of(layout.sample.begin(), layout.sample.end(), has_number)) names.push_back(layout.columns[i]);
  }
  return names;
}

std::vector<std::string> csv_classes(const std::string& path, const CsvOptions& options) {
  return CsvFile::Table(path, options).classes(false);
}

}  // namespace weft::data
