#include "cli/table/encoding.h"
#include "data/class_names.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace weft::cli {
namespace {

using ColumnTest = bool (*)(const Column&);

bool is_any_column(const Column&) { return true; }
bool is_short(const Column& column) { return !column.is_text() || column.kind == ColumnKind::Categories; }
bool has_numbers(const Column& column) { return !column.is_text() && column.kind != ColumnKind::Empty; }
bool is_feature(const Column& column) {
  return column.kind == ColumnKind::Numbers || column.kind == ColumnKind::Categories;
}
bool is_numeric_feature(const Column& column) { return column.kind == ColumnKind::Numbers; }
bool is_informative(const Column& column) { return is_feature(column) && !column.is_constant(); }

EncodedInput part_of(const EncodedInput& whole, ColumnTest keeps, bool one_hot) {
  EncodedInput part{whole.input, {}, one_hot};
  std::copy_if(whole.columns.begin(), whole.columns.end(), std::back_inserter(part.columns), keeps);
  return part;
}

ColumnNames names_of(const EncodedInput& encoded) {
  ColumnNames names;
  for (const Column& column : encoded.columns) names.push_back(column.name);
  return names;
}

/// For an input that takes any number of values.
EncodedInput best_part(const EncodedInput& whole, const std::string& file) {
  for (const ColumnTest keeps : {is_informative, has_numbers}) {
    EncodedInput part = part_of(whole, keeps, true);
    if (!part.columns.empty()) return part;
  }
  fail_data("{}: no column holds numbers or categories, of {}. --categorical COLUMN takes one as categories", file,
            brief_list(names_of(whole)));
}

EncodedInput fitting_part(const EncodedInput& whole, bool takes_all, const std::string& file) {
  const std::int64_t width = sample_width(whole.input);
  if (width < 0) return takes_all ? whole : best_part(whole, file);
  constexpr std::pair<ColumnTest, bool> kChoices[] = {{has_numbers, false}, {is_short, false},
                                                      {is_feature, true},   {is_feature, false},
                                                      {is_short, true},     {is_numeric_feature, false}};
  for (const auto& [keeps, one_hot] : kChoices) {
    EncodedInput part = part_of(whole, takes_all ? is_any_column : keeps, one_hot);
    if (part.width() == width) return part;
  }
  const EncodedInput numeric = part_of(whole, has_numbers, false);
  const EncodedInput all = part_of(whole, takes_all ? is_any_column : is_feature, true);
  const ColumnNames text = names_of(part_of(
      all, [](const Column& column) { return column.is_text(); }, true));
  fail_data(
      "{} has {} columns of numbers ({}){}, but input '{}' takes {}. Choose among them with --ignore or --feature",
      file, numeric.columns.size(), brief_list(names_of(numeric)),
      text.empty() ? ""
                   : fmt::format(" and {} of categories ({}), which give {} values, or {} if they are one-hot",
                                 text.size(), brief_list(text), all.columns.size(), all.width()),
      whole.input.name, type_text(whole.input));
}

std::string first_categories(const Column& column) {
  constexpr std::size_t kRoom = 40;
  std::string text = fmt::format("{:.40}", column.categories[0]);
  for (std::size_t i = 1; i < column.categories.size(); ++i) {
    if (text.size() + column.categories[i].size() > kRoom) return text + ", ...";
    text += ", " + column.categories[i];
  }
  return text;
}

std::string reason_to_leave_out(const Column& column) {
  if (column.kind == ColumnKind::Identifier) return "it numbers the rows";
  if (column.kind == ColumnKind::Empty) return "it is empty";
  if (column.kind == ColumnKind::FreeText) return "most cells differ, as in names or free text";
  if (column.kind == ColumnKind::Dates) return "it holds dates";
  if (column.kind == ColumnKind::Amounts) return "its numbers have a unit";
  return column.is_constant() ? "it has only one value" : "the model has no room for it";
}

}  // namespace

std::int64_t EncodedInput::width() const {
  std::int64_t values = 0;
  for (const Column& column : columns) values += one_hot && column.is_text() ? std::ssize(column.categories) : 1;
  return values;
}

Encoding Encoding::fitted_to(const ColumnBinding& binding, std::vector<Column> columns, bool takes_all,
                             const std::string& file) {
  Encoding encoding;
  auto next = std::make_move_iterator(columns.begin());
  for (const auto& [input, names] : binding) {
    EncodedInput whole{input, {next, next + std::ssize(names)}};
    next += std::ssize(names);
    if (!is_floating(input.dtype)) {
      encoding.inputs.push_back(std::move(whole));
      continue;
    }
    // If an input is bound to a single column, keep that column whatever it holds.
    const EncodedInput& part =
        encoding.inputs.emplace_back(fitting_part(whole, takes_all || (binding.size() > 1 && names.size() == 1), file));
    auto kept = part.columns.begin();
    for (Column& column : whole.columns) {
      if (kept != part.columns.end() && kept->name == column.name) {
        ++kept;
      } else {
        encoding.left_out.push_back(std::move(column));
      }
    }
  }
  // Amounts such as "12 kg" that had to be kept are read as numbers, so that the bad cell is reported.
  for (EncodedInput& encoded : encoding.inputs) {
    for (Column& column : encoded.columns) {
      if (column.kind == ColumnKind::Amounts) column.categories.clear();
    }
  }
  return encoding;
}

bool Encoding::is_needed() const {
  const auto needs_work = [&](const Column& column) {
    return scales || column.is_text() || (column.missing > 0 && !missing_value);
  };
  return std::any_of(inputs.begin(), inputs.end(), [&](const EncodedInput& encoded) {
    return is_floating(encoded.input.dtype) && std::any_of(encoded.columns.begin(), encoded.columns.end(), needs_work);
  });
}

TextTable Encoding::description() const {
  TextTable rows;
  for (const auto& [input, columns, one_hot] : inputs) {
    if (!is_floating(input.dtype) || !is_needed()) continue;
    for (const Column& column : columns) {
      std::string text = "numbers";
      if (column.is_text()) {
        text = fmt::format("{} categories, {}: {}", column.categories.size(), one_hot ? "one-hot" : "numbered",
                           first_categories(column));
      } else if (scales) {
        text += fmt::format(", scaled from mean {:.4g} and deviation {:.4g}", column.moments.mean,
                            std::sqrt(column.moments.variance()));
      }
      if (column.other_spellings > 0)
        text += fmt::format("; {} merged", counted(column.other_spellings, "other spelling"));
      if (column.missing > 0) text += fmt::format("; {} missing", with_commas(column.missing));
      if (column.missing > 0 && !column.is_text()) {
        text += fmt::format(", filled with {:.4g}", missing_value ? *missing_value : column.moments.mean);
      }
      rows.push_back({column.name, std::move(text)});
    }
  }
  for (const Column& column : left_out) rows.push_back({column.name, "left out: " + reason_to_leave_out(column)});
  return rows;
}

void Encoding::warn_of_likely_mistakes(const std::string& file) const {
  for (const Column& column : left_out) {
    if (column.kind != ColumnKind::Amounts) continue;
    warn(fmt::format("{}: column '{}' is left out, since its numbers have a unit or a sign, as in '{:.60}'", file,
                     column.name, column.categories[0]));
  }
  for (const EncodedInput& encoded : inputs) {
    if (!is_floating(encoded.input.dtype)) continue;
    for (const Column& column : encoded.columns) {
      std::map<std::string, std::string> spellings;
      for (const std::string& category : column.categories) {
        const auto [first, is_new] = spellings.emplace(data::folded_name(category), category);
        if (is_new) continue;
        warn(fmt::format("{}: column '{}' has both '{:.60}' and '{:.60}', which count as different categories", file,
                         column.name, first->second, category));
        break;
      }
    }
  }
}

}  // namespace weft::cli
