// How columns become numbers that a model can learn from: the choice, and the layers that carry it out.
#pragma once

#include "cli/console.h"
#include "cli/table/summary.h"
#include "weft/layers/model.h"

namespace weft::cli {

struct EncodedInput {
  TensorInfo input;
  std::vector<Column> columns;
  /// Categories get a value each, after all the numbers. Otherwise a column of them gives the position of its cell.
  bool one_hot = true;

  std::int64_t width() const;
};

struct Encoding {
  std::vector<EncodedInput> inputs;
  std::vector<Column> left_out;
  bool scales = false;
  /// Adds a value for each column of numbers with gaps, which is 1 in those.
  bool marks_missing = false;
  /// Gives the values in the order of the columns' names, so that the order in the file makes no difference.
  bool sorts_columns = false;
  /// Stands in for a missing number, which is otherwise its column's mean.
  std::optional<float> missing_value;

  /// Chooses among the `columns` of `binding` those that fill each input. With `takes_all`, none is left out.
  static Encoding fitted_to(const ColumnBinding& binding, std::vector<Column> columns, bool takes_all,
                            const std::string& file);
  /// Whether the cells cannot go to the model as they are.
  bool is_needed() const;
  /// A row for each column that is changed or left out.
  TextTable description() const;
  /// Names what is likely to be a mistake in the file.
  void warn_of_likely_mistakes(const std::string& file) const;
};

/// The layers of an encoding, with an output for each of its inputs.
struct Encoder {
  LayersModel model;
  /// For the inputs of `model`.
  ColumnBinding binding;
  /// Only those parts that are about the features.
  DataSchema names;
};

/// No layer gets one of the names that are `taken`.
Encoder make_encoder(const Encoding& encoding, const std::vector<std::string>& taken);

}  // namespace weft::cli
