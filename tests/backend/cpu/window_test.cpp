#include "backend/cpu/primitives.h"

namespace weft::test::raw {
namespace {

/// Checks an op with a residual and a value for each channel fused after it.
void check_with_epilogue(const Operation& op, Tensors inputs) {
  SCOPED_TRACE(name_of(op) + " -> " + to_string(op.shape()));
  const std::size_t operands = inputs.size();
  inputs.insert(inputs.end(), {sample(op.shape(), DType::Float32, 5), sample({op.shape().back()})});
  check(
      [&](Inputs in) {
        const Tensor result = record(op, std::span(in).first(operands));
        return Tensors{zip(BinaryOp::Prelu, zip(BinaryOp::Add, result, in[operands]), in[operands + 1])};
      },
      inputs);
}

TEST(CpuWindow, PoolAndItsGradient) {
  struct Row {
    Shape x, y;
    Window window;
  };
  const Row rows[] = {
      {{3, 16, 18, 3}, {3, 8, 9, 3}, {.size = {2, 2, 1}, .stride = {2, 2, 1}}},
      {{2, 11, 9, 19}, {2, 5, 4, 19}, {.size = {2, 2, 1}, .stride = {2, 2, 1}}},
      {{2, 7, 8, 8}, {2, 4, 3, 8}, {.size = {2, 3, 1}, .stride = {2, 3, 1}, .pad = {1, 0, 0}}},
      {{2, 9, 11, 75}, {2, 9, 11, 75}, {.size = {3, 3, 1}, .pad = {1, 1, 0}}},
      {{1, 12, 13, 9}, {1, 6, 5, 9}, {.size = {3, 2, 1}, .stride = {2, 3, 1}, .dilation = {2, 3, 1}, .pad = {2, 1, 0}}},
      {{2, 5, 4, 17}, {2, 1, 1, 17}, {.size = {5, 4, 1}}},
      {{1, 3, 3, 2}, {1, 6, 8, 2}, {.size = {2, 2, 1}, .pad = {2, 3, 0}}},
      {{2, 5, 6, 7, 5}, {2, 3, 3, 7, 5}, {.size = {2, 3, 3}, .stride = {2, 2, 1}, .pad = {0, 1, 1}}},
  };
  for (const Row& row : rows) {
    const Tensor x = convert(sample(row.x, DType::Int32), DType::Float32);  // Full of ties.
    check({Prim::Pool, {row.y, DType::Int32}, PoolAttrs{PoolOp::ArgMax, row.window}}, {x});
    for (const PoolOp op : {PoolOp::Max, PoolOp::Average}) {
      check_with_epilogue({Prim::Pool, {row.y}, PoolAttrs{op, row.window}}, {x});
      check_with_epilogue({Prim::PoolGrad, {row.x}, PoolAttrs{op, row.window}}, {sample(row.y), x});
    }
  }
}

TEST(CpuWindow, ResizeAndItsGradient) {
  const Shape rows[][2] = {
      {{2, 7, 9, 19}, {2, 14, 18, 19}}, {{1, 31, 29, 3}, {1, 9, 41, 3}}, {{3, 1, 5, 1}, {3, 4, 1, 1}}};
  for (const auto& [x, y] : rows) {
    for (const ResizeMode mode : {ResizeMode::Nearest, ResizeMode::Bilinear}) {
      for (int variant = 0; variant < 3; ++variant) {
        const ResizeAttrs attrs{mode, variant == 1, variant == 2};
        check_with_epilogue({Prim::Resize, {y}, attrs}, {sample(x)});
        check({Prim::ResizeGrad, {x}, attrs}, {sample(y)});
      }
    }
  }
}

}  // namespace
}  // namespace weft::test::raw
