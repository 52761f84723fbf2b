#include "cli/run/predictions.h"

#include <algorithm>
#include <numeric>

#include "cli/console.h"
#include "cli/model/classes.h"
#include "cli/table/columns.h"
#include "data/text.h"
#include "weft/ops/math.h"

namespace weft::cli {
namespace {

/// A number such as "-1" is no formula, and should stay a number.
std::string name_cell(const std::string& text) {
  return text.find_first_not_of("-.0123456789") == std::string::npos && parse_float(text) ? text : data::csv_cell(text);
}

std::int64_t listed_classes(const PredictionColumns& columns, const Tensor& output) {
  const bool is_listed = columns.top > 0 && output.rank() > 1 && output.size() == output.dim(0) * output.dim(-1) &&
                         holds_scores(output, columns.classes);
  return is_listed ? std::min(columns.top, std::max<std::int64_t>(output.dim(-1), 2)) : 0;
}

std::string class_cells(const PredictionColumns& columns, std::span<const float> row, std::int64_t count) {
  std::vector<float> scores(row.begin(), row.end());
  if (scores.size() == 1) scores.insert(scores.begin(), columns.are_logits ? -row[0] : 1 - row[0]);
  std::string text;
  std::vector<bool> is_listed(scores.size());
  for (std::int64_t place = 0; place < count; ++place) {
    std::size_t best = std::find(is_listed.begin(), is_listed.end(), false) - is_listed.begin();
    for (std::size_t i = best; i < scores.size(); ++i) best = !is_listed[i] && scores[i] > scores[best] ? i : best;
    is_listed[best] = true;
    text += fmt::format(",{},{}", columns.classes.empty() ? std::to_string(best) : name_cell(columns.classes[best]),
                        scores[best]);
  }
  return text;
}

/// Appends to each of `lines` its share of the values.
template <class T>
void append_values(const Tensor& values, std::vector<std::string>& lines) {
  const std::size_t width = values.size() / lines.size();
  const std::span<const T> all = values.data<T>();
  for (std::size_t i = 0; i < all.size(); ++i) {
    if constexpr (std::same_as<T, std::string>) {
      lines[i / width] += "," + data::csv_cell(all[i]);
    } else {
      lines[i / width] += fmt::format(",{}", all[i]);
    }
  }
}

}  // namespace

SampleNames row_names(const std::string& file, const TableFlags& flags, const std::vector<std::string>& features,
                      const std::vector<std::string>& labels) {
  const data::CsvFile table = open_table(file, flags, {}, {{{}, features}});
  const ColumnNames& columns = table.columns();
  const auto is_spare = [&](const std::string& name) {
    return !has_column(features, name) && !has_column(labels, name);
  };
  const auto is_key = [&](const std::string& name) { return names_identifier(name) && is_spare(name); };
  auto key = std::find_if(columns.begin(), columns.end(), is_key);
  if (key == columns.end() && is_spare(columns[0])) key = columns.begin();
  SampleNames samples{key != columns.end() ? *key : "row"};
  table.for_each_row([&](const data::CsvRecord& row) {
    samples.names.push_back(key != columns.end() ? row.cells[key - columns.begin()]
                                                 : std::to_string(samples.names.size() + 1));
  });
  return samples;
}

std::string PredictionColumns::header(const std::string& heading, const Tensors& outputs) const {
  std::string line = data::csv_cell(heading);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const std::string prefix = outputs.size() > 1 ? output_names[i] + "_" : "";
    const std::int64_t listed = listed_classes(*this, outputs[i]);
    for (std::int64_t place = 1; place <= listed; ++place) {
      const std::string suffix = place > 1 ? fmt::format("_{}", place) : "";
      for (const char* word : {"class", "score"})
        line += "," + data::csv_cell(fmt::format("{}{}{}", prefix, word, suffix));
    }
    const std::int64_t width = listed > 0 || outputs[i].rank() == 0 ? 0 : outputs[i].shape().drop_first(1).elements();
    for (std::int64_t k = 0; k < width; ++k) {
      const std::string own = width > 1 ? fmt::format("{}_{}", output_names[i], k) : output_names[i];
      line += "," + data::csv_cell(width == std::ssize(value_names) ? value_names[k] : own);
    }
  }
  return line + "\n";
}

std::string PredictionColumns::rows(const std::vector<std::string>& names, const Tensors& outputs) const {
  std::vector<std::string> lines;
  for (const std::string& name : names) lines.push_back(name_cell(name));
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Tensor& output = outputs[i];
    if (output.rank() == 0 || output.dim(0) != std::ssize(names) || output.dtype() == DType::Complex64) {
      fail_data("output '{}' is {}, which is no row of values for each of {}; choose others with --output",
                output_names[i], type_text(output), counted(std::ssize(names), "sample"));
    }
    if (const std::int64_t listed = listed_classes(*this, output); listed > 0) {
      const Tensor scores = cast(output, DType::Float32);
      const std::size_t width = scores.dim(-1);
      for (std::size_t row = 0; row < lines.size(); ++row) {
        lines[row] += class_cells(*this, scores.data().subspan(row * width, width), listed);
      }
    } else if (output.dtype() == DType::String) {
      append_values<std::string>(output, lines);
    } else if (output.dtype() == DType::Float64) {
      append_values<double>(output, lines);
    } else if (is_floating(output.dtype())) {
      append_values<float>(cast(output, DType::Float32), lines);
    } else {
      append_values<std::int64_t>(cast(output, DType::Int64), lines);
    }
  }
  return join(lines, "\n") + "\n";
}

}  // namespace weft::cli
