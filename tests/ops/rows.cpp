#include "ops/rows.h"

namespace weft::test {
namespace {

Tensors with_complex_parts(const Tensors& results) {
  Tensors plain;
  for (const Tensor& x : results) {
    plain.push_back(x.dtype() == DType::Complex64 ? real(x) : x);
    if (x.dtype() == DType::Complex64) plain.push_back(imag(x));
  }
  return plain;
}

}  // namespace

Tensors OpExpression::operator()(Inputs inputs) const {
  Tensors padded = inputs;
  padded.resize(3);
  return with_complex_parts(call(padded[0], padded[1], padded[2]));
}

void expect_rows(std::initializer_list<Row> rows) {
  for (const Row& row : rows) {
    SCOPED_TRACE(row.op.text + (" of " + row.inputs));
    const Tensors inputs = literals(row.inputs);
    if (row.expected.starts_with('!')) {
      EXPECT_TRUE(throws([&] { row.op(inputs); }, row.expected.substr(1)));
      continue;
    }
    EXPECT_TRUE(are(row.op(inputs), row.expected));
    expect_matches_reference(row.op, inputs);
  }
}

Tensors parts(const sparse::SparseTensor& x) {
  return {x.indices, x.values, tensor(std::vector<std::int32_t>(x.dense_shape.begin(), x.dense_shape.end()))};
}

Tensors parts(const sparse::FilledRows& x) { return {x.indices, x.values, x.empty_row_indicator, x.reverse_index_map}; }

Tensors parts(const ragged::RaggedTensor& x) {
  Tensors all = x.nested_splits;
  all.push_back(x.values);
  return all;
}

}  // namespace weft::test
