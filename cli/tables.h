// How the columns of a CSV file become a model's input.
#pragma once

#include <functional>

#include "cli/options.h"
#include "weft/data.h"
#include "weft/model.h"

namespace weft::cli {

bool is_table_file(std::string_view file);

/// How to read `file` for `input`. The features are those that the flags name, or else the `known` ones that the model
/// learnt from, or else the other columns than `labels`, without those of text if the model has no room for them.
data::CsvOptions table_options(const std::string& file, const TableOptions& flags,
                               const std::vector<std::string>& labels, const TensorInfo& input,
                               const std::vector<std::string>& known);

/// All rows, as one batch.
Tensor table_input(const std::string& file, const TableOptions& flags, const TensorInfo& input,
                   const std::vector<std::string>& known);

/// A row of values fills an input of any shape, such as 784 columns one of [28,28,1].
Tensor shape_features(const Tensor& x, const TensorInfo& input, const std::string& source);

/// Runs `read`. Where its error names a field of `CsvOptions`, this names the flag instead.
void naming_table_flags(const std::function<void()>& read);

}  // namespace weft::cli
