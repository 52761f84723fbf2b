#include "cli/table/feed.h"

#include <algorithm>
#include <cmath>

#include "cli/console.h"
#include "core/utf8.h"
#include "data/class_names.h"
#include "data/text.h"
#include "weft/ops/math.h"

namespace weft::cli {
namespace {

/// `count` columns from `first` on, of a matrix with so many rows.
template <class To, class From>
Tensor column_range(std::span<const From> cells, std::int64_t rows, std::size_t first, std::size_t count,
                    const Shape& shape) {
  std::vector<To> values;
  values.reserve(rows * count);
  const std::size_t width = cells.size() / rows;
  for (std::size_t start = first; start < cells.size(); start += width) {
    for (const From& cell : cells.subspan(start, count)) values.push_back(static_cast<To>(cell));
  }
  return tensor(values, shape);
}

}  // namespace

TableFeed::TableFeed(data::CsvFile file, ColumnBinding binding, const DataSchema& known)
    : file_(std::move(file)), binding_(std::move(binding)), fills_missing_(known.fills_missing) {
  for (const auto& [input, columns] : binding_) {
    for (const std::string& name : columns) {
      Field field{file_.column(name), input.dtype};
      if (fields_.size() < known.categories.size()) {
        field.categories = {known.categories[fields_.size()].begin(), known.categories[fields_.size()].end()};
      }
      for (const std::string& category : field.categories) {
        const auto [entry, is_new] = field.spellings.emplace(data::folded_name(category), category);
        if (!is_new) entry->second.clear();
      }
      fields_.push_back(std::move(field));
    }
  }
}

std::string TableFeed::Field::text_of(const std::string& cell) const {
  if (categories.empty() || categories.contains(cell) || data::is_missing(cell)) return cell;
  std::string name = with_composed_accents(cell);
  const auto found = spellings.find(data::folded_name(name));
  return found == spellings.end() || found->second.empty() ? name : found->second;
}

double TableFeed::number_in(const data::CsvRecord& row, const Field& field) const {
  if (is_floating(field.dtype)) {
    if (const std::optional<double> value = file_.find_number(row, field.column)) return *value;
    const bool is_filled = fills_missing_ && !file_.options().missing_value;
    return is_filled && data::is_missing_number(row.cells[field.column]) ? NAN : file_.number(row, field.column);
  }
  const double value = file_.number(row, field.column);
  // A double holds no more than 53 bits exactly.
  const double limit = field.dtype == DType::Int64 || field.dtype == DType::UInt64 ? 0x1p53 : 0x1p31;
  if (value != std::floor(value) || value >= limit || value < -limit) {
    file_.refuse(row, field.column, fmt::format("does not fit the model's input of {}", to_string(field.dtype)));
  }
  return value;
}

void TableFeed::read(const data::CsvRecord& row, Cells& cells, std::vector<Gaps>* gaps) const {
  if (gaps != nullptr) gaps->resize(fields_.size());
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    const Field& field = fields_[i];
    const std::string& cell = row.cells[field.column];
    if (field.dtype != DType::String) {
      cells.numbers.push_back(number_in(row, field));
      if (gaps != nullptr && std::isnan(cells.numbers.back())) ++(*gaps)[i].missing;
      continue;
    }
    cells.texts.push_back(field.text_of(cell));
    if (gaps == nullptr || field.categories.empty() || field.categories.contains(cells.texts.back())) continue;
    Gaps& own = (*gaps)[i];
    if (data::is_missing(cell)) {
      ++own.missing;
    } else if (own.unseen++ == 0) {
      own.first_line = row.line;
      own.first_unseen = cell;
    }
  }
}

bool TableFeed::lacks_all(const data::CsvRecord& row) const {
  const auto is_missing = [&](const Field& field) { return data::is_missing_number(row.cells[field.column]); };
  return fills_missing_ && std::all_of(fields_.begin(), fields_.end(), is_missing);
}

Tensors TableFeed::inputs(std::span<const double> numbers, std::span<const std::string> texts,
                          std::int64_t rows) const {
  Tensors tensors;
  std::size_t next_number = 0, next_text = 0;
  for (const auto& [input, columns] : binding_) {
    const std::size_t count = columns.size();
    // A row fills an input of any shape, such as 784 columns one of [28,28,1].
    const Shape shape = sample_width(input) < 0 ? Shape{rows, std::ssize(columns)} : input.shape->with(0, rows);
    if (input.dtype == DType::String) {
      tensors.push_back(column_range<std::string>(texts, rows, next_text, count, shape));
    } else if (input.dtype == DType::Float32) {
      tensors.push_back(column_range<float>(numbers, rows, next_number, count, shape));
    } else {
      tensors.push_back(cast(column_range<double>(numbers, rows, next_number, count, shape), input.dtype));
    }
    (input.dtype == DType::String ? next_text : next_number) += count;
  }
  return tensors;
}

void TableFeed::warn_of(const std::vector<Gaps>& gaps, bool of_missing) const {
  std::vector<std::string> missing;
  for (std::size_t i = 0; i < gaps.size(); ++i) {
    const std::string& name = file_.columns()[fields_[i].column];
    if (gaps[i].missing > 0) missing.push_back(fmt::format("{} in '{}'", with_commas(gaps[i].missing), name));
    if (gaps[i].unseen == 0) continue;
    warn(
        fmt::format("{}: column '{}' has {} with a category that training did not see, first '{:.60}' on line {}. "
                    "Such a cell counts as missing",
                    file_.path(), name, counted(gaps[i].unseen, "row"), gaps[i].first_unseen, gaps[i].first_line));
  }
  if (!of_missing || missing.empty()) return;
  warn(fmt::format("{}: missing values are treated as in training: {}", file_.path(), brief_list(missing)));
}

void warn_of_total(const data::CsvFile& file, const data::CsvRecord& last_row) {
  const std::string word = data::folded_name(last_row.cells[0]);
  if (word != "total" && word != "totals" && word != "total:" && word != "sum" && word != "grand total") return;
  warn(fmt::format("{}: line {} starts with '{}', but counts as a sample", file.path(), last_row.line,
                   last_row.cells[0]));
}

TableInputs table_inputs(const std::string& file, const TableFlags& flags, const std::vector<TensorInfo>& inputs,
                         const DataSchema& known) {
  TableInputs result;
  with_flag_advice([&] {
    const DataSchema own = known.for_inputs(inputs);
    const ColumnBinding binding = fit_widths(bind_columns(file, flags, {}, inputs, own), file, flags, {});
    const data::CsvFile table = open_table(file, flags, {}, binding);
    const TableFeed feed(table, binding, own);
    Cells cells;
    std::vector<Gaps> gaps;
    std::int64_t rows = 0;
    data::CsvRecord last_row;
    std::vector<std::int64_t> empty_lines;
    table.for_each_row([&](const data::CsvRecord& row) {
      feed.read(row, cells, &gaps);
      if (feed.lacks_all(row)) empty_lines.push_back(row.line);
      ++rows;
      last_row = {row.line, {row.cells[0]}};
    });
    warn_of_total(table, last_row);
    if (!empty_lines.empty())
      warn(fmt::format("{}: all of the model's columns are missing in {}, first on line {}", file,
                       counted(std::ssize(empty_lines), "row"), empty_lines[0]));
    feed.warn_of(gaps, true);
    result = {feed.inputs(cells.numbers, cells.texts, rows), columns_of(binding)};
  });
  return result;
}

}  // namespace weft::cli
