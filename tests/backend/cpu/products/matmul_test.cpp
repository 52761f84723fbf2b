#include <gtest/gtest.h>

#include <limits>

#include "backend/cpu/products/graph_check.h"

namespace weft::test {
namespace {

struct ProductCase {
  std::string name;
  std::int64_t rows, depth, columns;
  Shape left_batch = {};
  Shape right_batch = {};
  Shape batch = {};
};

ValueId add_product(GraphCheck& check, const ProductCase& row, MatMulAttrs attrs, bool constant,
                    DType dtype = DType::Float32) {
  const Ints left = attrs.transpose_a ? Ints{row.depth, row.rows} : Ints{row.rows, row.depth};
  const Ints right = attrs.transpose_b ? Ints{row.columns, row.depth} : Ints{row.depth, row.columns};
  return check.add(Prim::MatMul, row.batch.append({row.rows, row.columns}), attrs,
                   {check.values(row.left_batch.append(left), false, dtype),
                    check.values(row.right_batch.append(right), constant, dtype)});
}

constexpr MatMulAttrs kTranspositions[] = {{false, false}, {true, false}, {false, true}, {true, true}};

TEST(CpuMatMul, ShapesAndTranspositions) {
  const ProductCase cases[] = {
      {"one element", 1, 1, 1},
      {"tails on every axis", 7, 33, 17},
      {"one row", 1, 70, 333},
      {"two rows", 2, 19, 601},
      {"three rows, by whole panels", 3, 45, 256},
      {"one column", 37, 131, 1},
      {"three columns", 21, 150, 3},
      {"many panels", 50, 40, 171},
      {"several blocks of depth", 14, 801, 43},
      {"several blocks of rows", 700, 9, 24},
      {"rows that pay for packing at the start", 390, 5, 200},
      {"an empty inner axis", 3, 0, 5},
      {"a batch", 5, 9, 20, {3}, {3}, {3}},
      {"one right operand for a batch", 5, 9, 20, {2, 3}, {1, 1}, {2, 3}},
      {"batch axes broadcast both ways", 13, 40, 35, {4, 1}, {1, 5}, {4, 5}},
  };
  for (const ProductCase& row : cases) {
    SCOPED_TRACE(row.name);
    GraphCheck check;
    std::vector<ValueId> products;
    for (const MatMulAttrs attrs : kTranspositions) {
      for (const bool constant : {false, true}) products.push_back(add_product(check, row, attrs, constant));
    }
    check.expect_reference(products, row.depth > 0 ? "gemm" : "zeros");
  }
}

TEST(CpuMatMul, EveryTailOfRowsAndColumns) {
  GraphCheck check;
  std::vector<ValueId> products;
  for (int columns = 1; columns <= 97; ++columns) {
    for (const int depth : {3, 8, 11})
      products.push_back(add_product(check, {"", 1 + (columns + depth) % 19, depth, columns}, {}, columns % 2 == 0));
  }
  check.expect_reference(products, "gemm");
}

TEST(CpuMatMul, OperandsLargerThanTheCache) {
  GraphCheck check;
  const ValueId product = add_product(check, {"", 67, 1024, 24}, {}, true);
  const ValueId biased = check.binary(BinaryOp::Add, product, check.values({24}, true));
  check.expect_reference(
      {check.unary({UnaryOp::Clamp, 0, 6}, biased), add_product(check, {"", 49, 512, 260}, {}, false),
       add_product(check, {"", 50, 512, 272}, {}, true)},
      "gemm", 4e-6);
}

TEST(CpuMatMul, StepsOfARecurrenceShareTheirPacking) {
  for (const bool transposed : {false, true}) {
    GraphCheck check;
    const ValueId weights = check.values(transposed ? Shape{80, 37} : Shape{37, 80}, false);
    std::vector<ValueId> steps;
    for (const std::int64_t rows : {1, 7, 50}) {
      const MatMulAttrs attrs{.transpose_a = rows == 7, .transpose_b = transposed};
      steps.push_back(check.add(Prim::MatMul, {rows, 80}, attrs,
                                {check.values(attrs.transpose_a ? Shape{37, rows} : Shape{rows, 37}, false), weights}));
    }
    check.expect_reference(steps, transposed ? "[80,37] -> [37,80]" : "[37,80] -> [37,80]");
  }
}

TEST(CpuMatMul, IntegersWrapAround) {
  GraphCheck check;
  std::vector<ValueId> products;
  for (const MatMulAttrs attrs : kTranspositions) {
    products.push_back(add_product(check, {"", 5, 9, 7, {2, 1}, {1, 3}, {2, 3}}, attrs, false, DType::Int32));
  }
  check.expect_reference(products, "int32");
}

TEST(CpuMatMul, NanPassesThroughActivationsAndStaysInItsRow) {
  for (const std::int64_t columns : {1, 19}) {
    std::vector<float> left(12 * 67, 0.25F);
    left[2 * 67] = std::numeric_limits<float>::quiet_NaN();
    GraphCheck check;
    const ValueId a = check.fixed_input({12, 67}, left);
    std::vector<ValueId> outputs;
    for (const UnaryAttrs activation :
         {UnaryAttrs{UnaryOp::Clamp, 0, 6}, {UnaryOp::LeakyRelu, 0.1F}, {UnaryOp::HardSwish}}) {
      outputs.push_back(check.unary(
          activation, check.add(Prim::MatMul, {12, columns}, MatMulAttrs{}, {a, check.values({67, columns}, true)})));
    }
    check.expect_reference(outputs, columns == 1 ? "narrow gemm" : "gemm");
  }
}

}  // namespace
}  // namespace weft::test
