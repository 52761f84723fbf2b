#include "backend/cpu/primitives.h"

namespace weft::test::raw {
namespace {

constexpr DType kMovedTypes[] = {DType::Float32, DType::Bool, DType::Complex64};

TEST(CpuMovement, Transpose) {
  const std::pair<Shape, Ints> rows[] = {
      {{133, 151}, {1, 0}},
      {{2, 3, 41, 37}, {0, 2, 3, 1}},
      {{2, 21, 17, 5}, {0, 3, 1, 2}},
      {{9, 7, 19}, {1, 0, 2}},
      {{11, 13, 2, 2, 3}, {0, 2, 1, 3, 4}},
      {{5, 6, 7}, {2, 1, 0}},
      {{1, 9, 1}, {2, 1, 0}},
      {{2, 3, 2, 3, 2, 3, 2}, {6, 4, 2, 0, 1, 3, 5}},
  };
  for (const auto& [shape, permutation] : rows) {
    Shape result;
    for (const std::int64_t axis : permutation) result.push_back(shape[axis]);
    for (const DType dtype : kMovedTypes) {
      check({Prim::Transpose, {result, dtype}, TransposeAttrs{permutation}}, {sample(shape, dtype)});
    }
  }
}

TEST(CpuMovement, SliceAndPad) {
  struct Row {
    Shape whole, part;
    Ints begin, step;
  };
  const Row rows[] = {
      {{2, 60, 59, 3}, {2, 57, 55, 3}, {0, 1, 2, 0}, {1, 1, 1, 1}},
      {{31, 29}, {31, 24}, {0, 0}, {1, 1}},
      {{9, 11, 13}, {4, 11, 5}, {8, 10, 1}, {-2, -1, 2}},
      {{40, 5}, {40, 1}, {0, 3}, {1, 1}},
      {{9001}, {8000}, {17}, {1}},
  };
  for (const Row& row : rows) {
    for (const DType dtype : kMovedTypes) {
      check({Prim::Slice, {row.part, dtype}, SliceAttrs{row.begin, row.step}}, {sample(row.whole, dtype)});
      check({Prim::Pad, {row.whole, dtype}, PadAttrs{row.begin, row.step}},
            {sample(row.part, dtype), sample({}, dtype)});
    }
  }
  check({Prim::Pad, {{3, 4}}, PadAttrs{{1, 0}, {1, 1}}}, {sample({0, 4}), sample({})});
}

TEST(CpuMovement, Broadcast) {
  for (const Shape& shape : {Shape{}, Shape{19}, Shape{7, 1}, Shape{5, 1, 19}}) {
    for (const DType dtype : kMovedTypes) check({Prim::Broadcast, {{5, 7, 19}, dtype}}, {sample(shape, dtype)});
  }
}

TEST(CpuMovement, Concat) {
  const std::pair<std::vector<Shape>, int> rows[] = {
      {{{900, 1}, {900, 0}, {900, 19}, {900, 3}}, 1}, {{{5001}, {3}, {9000}}, 0},
      {std::vector<Shape>(2, {2903, 1}), 1},          {std::vector<Shape>(3, {2903, 1}), 1},
      {std::vector<Shape>(9, {7, 131, 1}), 2},        {{{3, 700, 7}, {3, 2, 7}}, 1}};
  for (const auto& row : rows) {
    for (const DType dtype : kMovedTypes) {
      Tensors parts;
      for (const Shape& shape : row.first) parts.push_back(sample(shape, dtype, static_cast<int>(parts.size())));
      check([&](Inputs in) { return Tensors{join(in, row.second)}; }, parts);
    }
  }
}

TEST(CpuMovement, GatherAndScatterWithRepeatedAndStrayIndices) {
  for (const Shape& table : {Shape{2, 3, 7, 1}, Shape{1, 1, 50, 65}, Shape{1, 2, 9, 3}, Shape{1, 1, 0, 2}}) {
    const Tensor indices = random_tensor({table[0], 301}, 2, -2, table[2] + 2, DType::Int32);
    const Shape rows = table.with(2, 301);
    for (const DType dtype : kMovedTypes) check({Prim::Gather, {rows, dtype}}, {sample(table, dtype), indices});
    if (table[2] == 0) continue;
    for (const DType dtype : {DType::Float32, DType::Int32, DType::Bool}) {
      for (int op = 0; op <= (dtype == DType::Bool ? 0 : static_cast<int>(ScatterOp::Min)); ++op) {
        check({Prim::Scatter, {table, dtype}, static_cast<ScatterOp>(op)},
              {sample(table, dtype), indices, sample(rows, dtype, 3)});
      }
    }
  }
}

TEST(CpuMovement, TopK) {
  for (const DType dtype : {DType::Float32, DType::Int32, DType::Bool}) {
    for (const int k : {1, 17, 501}) check({Prim::TopK, {{5, k}, DType::Int32}}, {sample({5, 501}, dtype)});
  }
  std::vector<float> mostly_equal(700, -1);
  mostly_equal[333] = kNan;
  mostly_equal[699] = 0;
  check({Prim::TopK, {{1, 3}, DType::Int32}}, {tensor(mostly_equal, {1, 700})});
  check({Prim::TopK, {{1, 7}, DType::Int32}},
        {tensor({-0.0f, kInfinity, kNan, 0.0f, -kInfinity, -kNan, -1.0f}, {1, 7})});
}

TEST(CpuMovement, SearchSorted) {
  const Tensor sorted = tensor({-5, -5, 0, 0, 0, 3, 1, 2, 3, 4, 5, 5}, {2, 6});
  const Tensor values = sample({2, 200}, DType::Int32);
  for (const SearchSide side : {SearchSide::Left, SearchSide::Right}) {
    for (const DType dtype : {DType::Int32, DType::Float32}) {
      check({Prim::SearchSorted, type_of(values), side}, {convert(sorted, dtype), convert(values, dtype)});
    }
  }
}

}  // namespace
}  // namespace weft::test::raw
