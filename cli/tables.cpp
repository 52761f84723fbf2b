#include "cli/tables.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "cli/console.h"
#include "weft/ops/math.h"
#include "weft/ops/shape.h"

namespace weft::cli {
namespace {

using Columns = std::vector<std::string>;

/// Columns match in any letter case, and without spaces at their ends.
std::string column_key(std::string name) {
  for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  name.erase(name.find_last_not_of(' ') + 1);
  return name.erase(0, name.find_first_not_of(' '));
}

Columns without_columns(Columns columns, const Columns& unwanted) {
  std::set<std::string> keys;
  for (const std::string& name : unwanted) keys.insert(column_key(name));
  std::erase_if(columns, [&](const std::string& name) { return keys.contains(column_key(name)); });
  return columns;
}

/// How many values a sample has, or -1 for any number.
std::int64_t sample_width(const TensorInfo& input) {
  if (!input.shape || input.shape->empty() || input.shape->drop_first(1).contains(-1)) return -1;
  return input.shape->drop_first(1).elements();
}

Columns unnamed_features(const std::string& file, const data::CsvOptions& options, const Columns& ignored,
                         const TensorInfo& input, const Columns& known) {
  const Columns all = without_columns(data::csv_columns(file, options), {""});
  for (const Columns& named : {options.labels, ignored}) {
    const Columns absent = without_columns(named, all);
    if (!absent.empty()) fail_data("{}: there is no column '{}'. The columns are {}", file, absent[0], brief_list(all));
  }
  Columns columns = without_columns(without_columns(all, options.labels), ignored);
  if (columns.empty()) fail_data("{}: no column is left for the input, of {}", file, brief_list(all));

  const Columns missing = without_columns(known, columns);
  if (!known.empty() && missing.empty()) return known;
  // Where this file has no header, or that which the model learnt from had none, the order is all there is to go by.
  const bool were_named = std::any_of(known.begin(), known.end(), [](const std::string& name) {
    return name.find_first_not_of("0123456789") != std::string::npos;
  });
  if (options.has_header && (were_named || missing.size() < known.size())) {
    fail_data("{} lacks columns that the model learnt from: {}. It has {}; --feature names others to use", file,
              brief_list(missing), brief_list(columns));
  }

  const std::int64_t width = sample_width(input);
  if (width < 0 || std::ssize(columns) == width) return columns;
  Columns numeric = without_columns(columns, data::csv_text_columns(file, options));
  if (std::ssize(numeric) == width) return numeric;
  fail_data("{} has {} columns of numbers ({}), but input '{}' takes {}{}", file, numeric.size(), brief_list(numeric),
            input.name, type_text(input),
            std::ssize(numeric) > width ? ". Choose among them with --ignore or --feature" : "");
}

}  // namespace

bool is_table_file(std::string_view file) {
  std::string name = column_key(std::string(file));
  if (name.ends_with(".gz")) name.resize(name.size() - 3);
  return name.ends_with(".csv") || name.ends_with(".tsv");
}

data::CsvOptions table_options(const std::string& file, const TableOptions& flags, const Columns& labels,
                               const TensorInfo& input, const Columns& known) {
  data::CsvOptions options{.labels = labels,
                           .features = flags.features,
                           .has_header = !flags.no_header,
                           .delimiter = flags.delimiter == "tab" ? '\t' : flags.delimiter.c_str()[0],
                           .decimal_mark = flags.decimal_mark.c_str()[0],
                           .missing_value = flags.missing_value};
  if (options.features.empty()) options.features = unnamed_features(file, options, flags.ignored, input, known);
  return options;
}

Tensor table_input(const std::string& file, const TableOptions& flags, const TensorInfo& input, const Columns& known) {
  std::vector<float> values;
  std::int64_t rows = 0;
  naming_table_flags([&] {
    for (const data::Example& row : data::csv(file, table_options(file, flags, {}, input, known))) {
      const std::span<const float> cells = row[0].data();
      values.insert(values.end(), cells.begin(), cells.end());
      ++rows;
    }
  });
  return shape_features(reshape(tensor(values), {rows, -1}), input, file);
}

Tensor shape_features(const Tensor& x, const TensorInfo& input, const std::string& source) {
  if (sample_width(input) < 0) return cast(x, input.dtype);
  if (x.shape().drop_first(1).elements() != sample_width(input)) {
    fail_data("{}: an example has the features {}, but input '{}' takes {}", source, to_string(x.shape().drop_first(1)),
              input.name, type_text(input));
  }
  return cast(reshape(x, input.shape->with(0, x.dim(0))), input.dtype);
}

void naming_table_flags(const std::function<void()>& read) {
  constexpr std::pair<std::string_view, std::string_view> kEndings[] = {
      {"set missing_value", "give --missing-value"},
      {"with decimal_mark", "with --decimal-mark"},
      {"turn has_header off", "give --no-header"},
      {"Spell both alike, or list the classes", "Spell both alike"},
  };
  try {
    read();
  } catch (const Error& error) {
    const std::string_view message = error.what();
    for (const auto& [field, flag] : kEndings) {
      if (message.ends_with(field)) fail_data("{}{}", message.substr(0, message.size() - field.size()), flag);
    }
    throw;
  }
}

}  // namespace weft::cli
