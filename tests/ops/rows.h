// Tables of op calls, with the values that they must give.
#pragma once

#include <cmath>
#include <initializer_list>
#include <string>

#include "support/harness.h"
#include "support/literal.h"
#include "weft/ops.h"

namespace weft::test {

struct OpExpression {
  const char* text;
  Tensors (*call)(const Tensor& a, const Tensor& b, const Tensor& c);

  Tensors operator()(Inputs inputs) const;
};

/// One or more expressions of the inputs `a`, `b` and `c`.
#define OP(...)                                                                                      \
  (OpExpression{#__VA_ARGS__, []([[maybe_unused]] const Tensor& a, [[maybe_unused]] const Tensor& b, \
                                 [[maybe_unused]] const Tensor& c) { return Tensors{__VA_ARGS__}; }})

struct Row {
  /// Literals.
  std::string inputs;
  OpExpression op;
  /// Literals, with two for a complex result. After "!" comes part of an error message instead.
  std::string_view expected;
};

/// Also compares each back end with the reference, with rewrites on and off.
void expect_rows(std::initializer_list<Row> rows);

template <class Pair>
Tensors both(const Pair& pair) {
  const auto& [first, second] = pair;
  return {first, second};
}
Tensors parts(const sparse::SparseTensor& x);
Tensors parts(const sparse::FilledRows& x);
Tensors parts(const ragged::RaggedTensor& x);

}  // namespace weft::test
