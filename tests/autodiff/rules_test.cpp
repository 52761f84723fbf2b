// Every primitive's rule against central differences, to the first and second order.
#include <limits>

#include "engine/record.h"
#include "ops/primitives.h"
#include "support/harness.h"
#include "weft/autodiff.h"
#include "weft/ops/creation.h"
#include "weft/ops/linalg.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/reduce.h"
#include "weft/ops/shape.h"

namespace weft {
namespace {

using test::Inputs;

void expect_two_orders(const TensorsFunction& function, const Tensors& inputs) {
  test::expect_gradients(function, inputs);
  // The weights are an input too, which brings in the rules of the gradient primitives for both operands.
  Tensors with_weights = inputs;
  with_weights.push_back(test::random_tensor(function(inputs).shape(), 5));
  const auto first_order = [&](Inputs in) {
    Tensors flat;
    for (const Tensor& gradient : grads(function)(Tensors(in.begin(), in.end() - 1), in.back())) {
      flat.push_back(flatten(gradient));
    }
    return concat(flat);
  };
  SCOPED_TRACE("second order");
  test::expect_gradients(first_order, with_weights, 2e-2);
}

void expect_rule(const std::string& name, const std::vector<Shape>& shapes, const TensorsFunction& function,
                 float low = -1, float high = 1) {
  SCOPED_TRACE(name);
  Tensors inputs;
  for (const Shape& shape : shapes) inputs.push_back(test::random_tensor(shape, 11 + inputs.size(), low, high));
  expect_two_orders(function, inputs);
}

void expect_primitive(const Operation& op, const std::vector<Shape>& shapes, float low = -1, float high = 1) {
  expect_rule(
      name_of(op), shapes, [&](Inputs in) { return record(op, in); }, low, high);
}

TEST(GradientRules, Unary) {
  using enum UnaryOp;
  const auto check = [](UnaryAttrs attrs, float low, float high) {
    expect_primitive({Prim::Unary, {{7}}, attrs}, {{7}}, low, high);
  };
  for (const UnaryOp op : {Abs,  Neg,  Sign, Square, Step, Ceil, Floor,   Round,    Exp,       Expm1, Sin,  Cos,
                           Atan, Sinh, Cosh, Tanh,   Erf,  Erfc, Sigmoid, Softplus, HardSwish, Swish, Gelu, Asinh}) {
    check({op}, -4, 4);
  }
  for (const UnaryOp op : {Reciprocal, Sqrt, Rsqrt, Log, Log1p, Acosh}) check({op}, 1.2f, 3);
  for (const UnaryOp op : {Tan, Asin, Acos, Atanh}) check({op}, -0.8f, 0.8f);
  const UnaryAttrs with_parameters[] = {
      {Clamp, 0, std::numeric_limits<float>::infinity()},
      {Clamp, 0, 6},
      {Clamp, -2, 3},
      {Elu, 1.7f, 1.05f},
      {Elu, -1, 1},
      {LeakyRelu, 0.2f},
      {LeakyRelu, -0.5f},
      {HardSigmoid, 0.2f, 0.4f},
  };
  for (const UnaryAttrs& attrs : with_parameters) check(attrs, -8, 8);
}

TEST(GradientRules, BinaryWithBroadcasting) {
  using enum BinaryOp;
  for (const BinaryOp op : {Add, Sub, Mul, Max, Min, SquaredDifference, Prelu}) {
    expect_primitive({Prim::Binary, {{2, 3}}, op}, {{2, 1}, {3}});
  }
  for (const BinaryOp op : {Div, FloorDiv, Mod, Pow, Atan2}) {
    expect_primitive({Prim::Binary, {{2, 3}}, op}, {{3}, {2, 1}}, 0.5f, 2);
  }
  expect_rule("Select", {{2, 1}, {3}}, [](Inputs in) { return where(in[0] > in[1], in[0], square(in[1])); });
}

TEST(GradientRules, Movement) {
  expect_primitive({Prim::Reshape, {{3, 2}}}, {{6}});
  expect_primitive({Prim::Transpose, {{3, 2, 2}}, TransposeAttrs{{1, 2, 0}}}, {{2, 3, 2}});
  expect_primitive({Prim::Broadcast, {{2, 3, 2}}}, {{3, 1}});
  expect_primitive({Prim::Slice, {{2, 2}}, SliceAttrs{{1, 3}, {1, -2}}}, {{3, 4}});
  expect_primitive({Prim::Slice, {{2, 3}}, SliceAttrs{{0, 2}, {1, -1}}}, {{2, 3}});
  expect_primitive({Prim::Pad, {{3, 5}}, PadAttrs{{1, 1}, {1, 2}}}, {{2, 2}, {}});
  expect_primitive({Prim::Concat, {{2, 4}}, AxisAttrs{1}}, {{2, 1}, {2, 0}, {2, 3}});
}

TEST(GradientRules, SlicesThatRepeatOverlapAndLeaveGaps) {
  expect_rule("slices", {{2, 9}}, [](Inputs in) {
    Tensors parts;
    for (const auto& [begin, size] : {std::pair{5, 2}, {1, 2}, {1, 2}, {2, 4}, {1, 1}, {6, 1}}) {
      parts.push_back(flatten(slice_axis(in[0], 1, begin, size)));
    }
    parts.push_back(flatten(slice_axis(in[0], 0, 1, 1)));
    return square(concat(parts));
  });
}

TEST(GradientRules, GatherAndScatter) {
  const Tensor indices = tensor({2, 0, 2, 1, 7, 1}, {2, 3});
  expect_rule("Gather", {{2, 1, 3, 2}}, [&](Inputs in) { return prim::gather(in[0], indices); });
  for (const ScatterOp op : {ScatterOp::Assign, ScatterOp::Add, ScatterOp::Mul, ScatterOp::Max, ScatterOp::Min}) {
    expect_rule(
        "Scatter " + std::to_string(static_cast<int>(op)), {{2, 1, 3, 2}, {2, 1, 3, 2}},
        [&](Inputs in) { return prim::scatter(op, in[0], indices, in[1]); }, 0.5f, 2);
  }
  test::expect_gradients(
      [](Inputs in) {
        return prim::scatter(ScatterOp::Mul, in[0], tensor({0, 0, 1, 1}, {1, 4}), in[1]);
      },
      {tensor({2.0f, 3.0f}, {1, 1, 2, 1}), tensor({0.0f, 5.0f, 0.0f, 0.0f}, {1, 1, 4, 1})});
}

TEST(GradientRules, Reductions) {
  for (const ReduceOp op : {ReduceOp::Sum, ReduceOp::Mean, ReduceOp::Prod, ReduceOp::Max, ReduceOp::Min}) {
    expect_primitive({Prim::Reduce, {{1, 3, 1}}, ReduceAttrs{op, {0, 2}}}, {{2, 3, 2}});
  }
  expect_primitive({Prim::Softmax, {{2, 3}}}, {{2, 3}});
  expect_primitive({Prim::LogSoftmax, {{2, 3}}}, {{2, 3}});
  expect_primitive({Prim::Normalize, {{2, 4}}, NormalizeAttrs{0.1f}}, {{2, 4}});
}

TEST(GradientRules, ScansAndProductsThroughZeros) {
  const Tensor x = tensor({1.5f, 0.0f, -2.0f, 0.5f, 1.25f, 0.7f, 0.0f, 0.0f, 1.1f, -0.6f}, {2, 5});
  for (const ReduceOp op : {ReduceOp::Sum, ReduceOp::Prod}) {
    for (const int flags : {0, 1, 2, 3}) {
      const Operation scan{Prim::Scan, {{2, 5}}, ScanAttrs{op, 1, (flags & 1) != 0, (flags & 2) != 0}};
      SCOPED_TRACE(name_of(scan) + std::to_string(flags));
      expect_two_orders([&](Inputs in) { return record(scan, in); }, {x});
    }
  }
  expect_two_orders([](Inputs in) { return prod(in[0], 1); }, {x});
  expect_rule("one entry", {{1, 2}}, [](Inputs in) { return cumprod(in[0], 0, {.exclusive = true}); });
}

TEST(GradientRules, MatMul) {
  const std::pair<Shape, Shape> batches[] = {{{}, {}}, {{2}, {1}}, {{1}, {2}}};
  for (const auto& [batch_a, batch_b] : batches) {
    for (const bool transpose_a : {false, true}) {
      for (const bool transpose_b : {false, true}) {
        const Shape result = batch_a.empty() ? Shape{2, 1} : Shape{2, 2, 1};
        expect_primitive({Prim::MatMul, {result}, MatMulAttrs{transpose_a, transpose_b}},
                         {batch_a.append(transpose_a ? Ints{3, 2} : Ints{2, 3}),
                          batch_b.append(transpose_b ? Ints{1, 3} : Ints{3, 1})});
      }
    }
  }
  expect_rule("a matrix shared by time steps", {{2, 3}, {3, 3}}, [](Inputs in) {
    Tensor state = in[0];
    for (int step = 0; step < 4; ++step) state = tanh(matmul(state, in[1], false, step == 2));
    return state;
  });
}

TEST(GradientRules, Windows) {
  const Window window{.size = {2, 2, 1}, .stride = {2, 1, 1}, .dilation = {1, 2, 1}, .pad = {1, 0, 0}};
  expect_primitive({Prim::Conv, {{1, 2, 2, 4}}, ConvAttrs{window, 2}}, {{1, 3, 4, 2}, {2, 2, 1, 4}});
  expect_primitive({Prim::Conv, {{1, 1, 2, 1, 2}}, ConvAttrs{{.size = {2, 1, 2}}}}, {{1, 2, 2, 2, 1}, {2, 1, 2, 1, 2}});
  for (const PoolOp op : {PoolOp::Max, PoolOp::Average}) {
    expect_primitive({Prim::Pool, {{2, 2, 2, 2}}, PoolAttrs{op, window}}, {{2, 3, 4, 2}});
  }
  for (const ResizeMode mode : {ResizeMode::Nearest, ResizeMode::Bilinear}) {
    expect_primitive({Prim::Resize, {{2, 3, 2, 1}}, ResizeAttrs{mode, false, true}}, {{2, 2, 3, 1}});
  }
}

TEST(GradientRules, ComplexNumbers) {
  for (const bool inverse : {false, true}) expect_primitive({Prim::Fft, {{2, 3, 2}}, FftAttrs{inverse}}, {{2, 3, 2}});
  expect_rule("movement", {{2, 2}, {2, 2}}, [](Inputs in) {
    const Tensor z = broadcast_to(transpose(complex(in[0], in[1])), {2, 2, 2});
    const Tensor picked = prim::gather(reshape(z, {1, 2, 2, 2}), tensor({1, 1, 0}, {1, 3}));
    const Tensor product = slice_axis(picked, 2, 0, 1) * slice_axis(picked, 2, 2, 1);
    return real(product) - imag(product);
  });
}

}  // namespace
}  // namespace weft
