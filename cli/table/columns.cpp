#include "cli/table/columns.h"

#include <algorithm>
#include <map>
#include <set>

#include "cli/console.h"
#include "core/text.h"
#include "data/csv_error.h"

namespace weft::cli {
namespace {

ColumnNames without_columns(ColumnNames columns, const ColumnNames& unwanted) {
  std::set<std::string> keys;
  for (const std::string& name : unwanted) keys.insert(column_key(name));
  std::erase_if(columns, [&](const std::string& name) { return keys.contains(column_key(name)); });
  return columns;
}

data::CsvOptions csv_options(const TableFlags& flags, const ColumnNames& labels) {
  return {.labels = labels,
          .features = flags.features,
          .has_header = !flags.no_header,
          .delimiter = flags.delimiter == "tab" ? '\t' : flags.delimiter.c_str()[0],
          .decimal_mark = flags.decimal_mark.c_str()[0],
          .missing_value = flags.missing_value};
}

ColumnNames offered_columns(const std::string& file, const TableFlags& flags, const ColumnNames& labels) {
  const ColumnNames all = without_columns(data::csv_columns(file, csv_options(flags, labels)), {""});
  for (const ColumnNames& named : {labels, flags.ignored, flags.categorical}) {
    const ColumnNames absent = without_columns(named, all);
    if (!absent.empty()) fail_data("{}: there is no column '{}'. The columns are {}", file, absent[0], brief_list(all));
  }
  for (const std::string& label : labels) {
    if (has_column(flags.features, label)) fail_usage("column '{}' cannot be both a label and a feature", label);
  }
  if (!flags.features.empty()) return flags.features;
  ColumnNames columns = without_columns(without_columns(all, labels), flags.ignored);
  if (columns.empty()) fail_data("{}: no column is left for the input, of {}", file, brief_list(all));
  return columns;
}

/// The columns that the model was trained on, found by name. If this file or the training file had no header, they go
/// by position.
ColumnNames learnt_among(const ColumnNames& columns, const ColumnNames& known, const std::string& file,
                         const TableFlags& flags) {
  const ColumnNames missing = without_columns(known, columns);
  if (missing.empty()) return known;
  const bool were_named = std::any_of(known.begin(), known.end(), [](const std::string& name) {
    return name.find_first_not_of("0123456789") != std::string::npos;
  });
  if (!flags.no_header && (were_named || missing.size() < known.size())) {
    fail_data("{} lacks columns that the model learnt from: {}. It has {}; --feature names others to use", file,
              brief_list(missing), brief_list(columns));
  }
  return columns;
}

ColumnBinding split_as_learnt(const ColumnNames& columns, const std::vector<TensorInfo>& inputs,
                              const DataSchema& known, const std::string& file) {
  if (columns.size() != known.features.size()) {
    fail_data("{} gives {} columns ({}), but the model learnt from {} ({}). Choose with --ignore or --feature", file,
              columns.size(), brief_list(columns), known.features.size(), brief_list(known.features));
  }
  ColumnBinding binding;
  auto next = columns.begin();
  for (const auto& [name, count] : known.inputs) {
    binding.push_back({inputs.at(binding.size()), {next, next + count}});
    next += count;
  }
  return binding;
}

bool takes_one_column(const TensorInfo& input) {
  return sample_width(input) == 1 || (sample_width(input) < 0 && input.dtype == DType::String);
}

}  // namespace

bool is_table_file(std::string_view file) {
  std::string name = column_key(std::string(file));
  if (name.ends_with(".gz")) name.resize(name.size() - 3);
  return name.ends_with(".csv") || name.ends_with(".tsv");
}

std::string column_key(std::string_view name) { return lower_case(trim(name)); }

bool has_column(const ColumnNames& columns, const std::string& name) {
  return without_columns({name}, columns).empty();
}

std::string input_name_for(std::string column) {
  const auto is_sign = [](unsigned char c) { return c >= 0x80 || std::isalnum(c) == 0; };
  std::replace_if(column.begin(), column.end(), is_sign, '_');
  column.erase(std::unique(column.begin(), column.end(), [](char a, char b) { return a == '_' && b == '_'; }),
               column.end());
  column.erase(column.find_last_not_of('_') + 1);
  return column.erase(0, column.find_first_not_of('_'));
}

bool names_identifier(const std::string& name) {
  const std::string key = column_key(input_name_for(name));
  return key == "id" || key == "index" || key == "unnamed_0" || key == "rowid" || key == "rownames" || key == "no" ||
         key.ends_with("_id") || key.starts_with("id_") || name.ends_with("Id") || name.ends_with("ID");
}

std::int64_t sample_width(const TensorInfo& input) {
  if (!input.shape || input.shape->empty() || input.shape->drop_first(1).contains(-1)) return -1;
  return input.shape->drop_first(1).elements();
}

ColumnBinding bind_columns(const std::string& file, const TableFlags& flags, const ColumnNames& labels,
                           const std::vector<TensorInfo>& inputs, const DataSchema& known) {
  ColumnNames columns = offered_columns(file, flags, labels);
  if (flags.features.empty() && !known.features.empty()) columns = learnt_among(columns, known.features, file, flags);
  if (!known.inputs.empty()) return split_as_learnt(columns, inputs, known, file);
  if (inputs.size() == 1 && !(flags.features.empty() && known.features.empty())) return {{inputs[0], columns}};

  std::map<std::string, std::string> by_name;
  for (const std::string& column : columns) by_name.emplace(column_key(column), column);
  for (const std::string& column : columns) by_name.emplace(column_key(input_name_for(column)), column);
  ColumnBinding binding;
  std::vector<std::size_t> unnamed;
  for (const TensorInfo& input : inputs) {
    const auto found = by_name.find(column_key(input.name));
    const bool is_named = found != by_name.end() && takes_one_column(input);
    if (!is_named) unnamed.push_back(binding.size());
    binding.push_back({input, is_named ? ColumnNames{found->second} : ColumnNames()});
  }
  const ColumnNames rest = without_columns(columns, columns_of(binding));
  const bool goes_by_order = (flags.no_header || !flags.features.empty()) && rest.size() == unnamed.size();
  if (unnamed.size() == 1 && !rest.empty() &&
      (inputs.size() == 1 || goes_by_order || !takes_one_column(inputs[unnamed[0]]))) {
    binding[unnamed[0]].columns = rest;
  } else if (goes_by_order) {
    for (std::size_t i = 0; i < rest.size(); ++i) binding[unnamed[i]].columns = {rest[i]};
  } else if (!unnamed.empty()) {
    ColumnNames names;
    for (const std::size_t i : unnamed) names.push_back(inputs[i].name);
    fail_data("{} has no column for these inputs: {}. It has {}; --feature names a column for each input, in order",
              file, brief_list(names), brief_list(columns));
  }
  return binding;
}

ColumnBinding fit_widths(ColumnBinding binding, const std::string& file, const TableFlags& flags,
                         const ColumnNames& labels) {
  for (auto& [input, columns] : binding) {
    const std::int64_t width = takes_one_column(input) ? 1 : sample_width(input);
    if (width < 0 || std::ssize(columns) == width) continue;
    const bool takes_text = input.dtype == DType::String;
    if (flags.features.empty()) {
      const ColumnNames numeric = without_columns(columns, data::csv_text_columns(file, csv_options(flags, labels)));
      columns = takes_text ? without_columns(columns, numeric) : numeric;
    }
    if (std::ssize(columns) == width) continue;
    fail_data("{} has {} columns of {} ({}), but input '{}' takes {}{}", file, columns.size(),
              takes_text ? "text" : "numbers", brief_list(columns), input.name, type_text(input),
              std::ssize(columns) > width ? ". Choose among them with --ignore or --feature" : "");
  }
  return binding;
}

ColumnNames columns_of(const ColumnBinding& binding) {
  ColumnNames all;
  for (const InputColumns& bound : binding) all.insert(all.end(), bound.columns.begin(), bound.columns.end());
  return all;
}

data::CsvFile open_table(const std::string& file, const TableFlags& flags, const ColumnNames& labels,
                         const ColumnBinding& binding) {
  data::CsvOptions options = csv_options(flags, labels);
  options.features = columns_of(binding);
  return data::CsvFile(file, std::move(options));
}

void with_flag_advice(const std::function<void()>& read) {
  using Cause = data::CsvError::Cause;
  try {
    read();
  } catch (const data::CsvError& error) {
    switch (error.cause()) {
      case Cause::NoHeader:
        fail_data("{}. For a file without a header, give --no-header", error.problem());
      case Cause::AmbiguousDecimalMark:
        fail_data("{}. Say which with --decimal-mark", error.problem());
      case Cause::MissingValue:
        fail_data("{}. Fill it in, or give --missing-value", error.problem());
      case Cause::SimilarClasses:
        fail_data("{}. Spell both alike", error.problem());
      case Cause::NotANumber:
        throw;  // Only some callers have flags that help.
    }
  }
}

}  // namespace weft::cli
