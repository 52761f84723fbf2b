// Graphs of one node, as rows of a table.
#pragma once

#include "graph_model/graph_text.h"

namespace weft::test {

struct OpRow {
  std::string op;
  std::string inputs;
  /// The outputs, or for `expect_op_errors` a part of the message.
  std::string_view expected;
  std::string attributes = {};
};

/// The first input is fed, and the others are weights.
void expect_op_rows(std::initializer_list<OpRow> rows, double tolerance = 1e-5);
/// Each must fail whether its inputs are fed or are weights.
void expect_op_errors(std::initializer_list<OpRow> rows);

}  // namespace weft::test
