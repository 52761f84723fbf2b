// Which columns of a CSV file go to which input of a model.
#pragma once

#include <functional>

#include "cli/model/data_schema.h"
#include "cli/options.h"
#include "weft/data_files.h"
#include "weft/model.h"

namespace weft::cli {

using ColumnNames = std::vector<std::string>;

struct InputColumns {
  TensorInfo input;
  ColumnNames columns;
};
using ColumnBinding = std::vector<InputColumns>;

bool is_table_file(std::string_view file);
/// Columns match in any letter case, and without spaces at their ends.
std::string column_key(std::string_view name);
bool has_column(const ColumnNames& columns, const std::string& name);
/// A name for the input that takes a column. TF.js allows few special characters in a layer's name.
std::string input_name_for(std::string column);
/// Such as "Id", "user_id" and "PassengerId", but not "paid".
bool names_identifier(const std::string& name);
/// How many values a sample has, or -1 for any number.
std::int64_t sample_width(const TensorInfo& input);

/// Gives each input the columns that the model was trained on, or else the column of its own name. One input may take
/// all that remain, and `fit_widths` checks their number. `--feature` limits the columns to choose from.
ColumnBinding bind_columns(const std::string& file, const TableFlags& flags, const ColumnNames& labels,
                           const std::vector<TensorInfo>& inputs, const DataSchema& known);
/// Gives each input as many columns as it takes, by leaving out those of text, or those of numbers for strings.
ColumnBinding fit_widths(ColumnBinding binding, const std::string& file, const TableFlags& flags,
                         const ColumnNames& labels);
/// Those of all inputs, in their order.
ColumnNames columns_of(const ColumnBinding& binding);

data::CsvFile open_table(const std::string& file, const TableFlags& flags, const ColumnNames& labels,
                         const ColumnBinding& binding);

/// Runs `read`. If that throws a `CsvError`, the advice names the command's flag instead of a field of `CsvOptions`.
void with_flag_advice(const std::function<void()>& read);

}  // namespace weft::cli
