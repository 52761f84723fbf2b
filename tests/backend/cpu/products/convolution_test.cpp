#include <gtest/gtest.h>

#include <limits>

#include "backend/cpu/products/graph_check.h"
#include "backend/cpu/products/product_kernels.h"

namespace weft::test {
namespace {

constexpr Window kPadOne{.pad = {1, 1, 0}};
constexpr Window kHalving{.stride = {2, 2, 1}, .pad = {1, 1, 0}};
/// Winograd's transforms amplify rounding errors about twentyfold.
constexpr double kWinogradTolerance = 2e-5;

std::vector<ConvCase> plain_convolutions() {
  return {
      {"pointwise", {2, 5, 7, 13}, {1, 1, 13, 19}, "gemm"},
      {"pointwise with a stride", {1, 7, 9, 5}, {1, 1, 5, 9}, "direct", {.stride = {2, 2, 1}}},
      {"a stem", {1, 37, 41, 3}, {3, 3, 3, 24}, "direct", kHalving},
      {"a tall stem in several tasks", {1, 150, 90, 3}, {3, 3, 3, 5}, "direct", kPadOne},
      {"no padding", {3, 8, 9, 5}, {3, 2, 5, 33}, "direct"},
      {"padding only at the far side", {1, 8, 8, 4}, {3, 3, 4, 8}, "direct", {.stride = {2, 2, 1}}, {4, 4}},
      {"padding wider than the filter", {1, 3, 3, 2}, {2, 2, 2, 9}, "direct", {.pad = {3, 4, 0}}},
      {"a filter as large as the input", {2, 3, 3, 7}, {3, 3, 7, 70}, "direct", {.stride = {3, 3, 1}}},
      {"dilation", {2, 11, 12, 6}, {3, 3, 6, 10}, "direct", {.dilation = {2, 3, 1}, .pad = {2, 3, 0}}},
      {"a stride past the filter", {1, 13, 14, 3}, {2, 2, 3, 7}, "direct", {.stride = {3, 4, 1}}},
      {"groups", {2, 7, 6, 12}, {3, 3, 4, 27}, "direct", kPadOne},
      {"groups with a stride", {1, 9, 8, 6}, {3, 3, 3, 10}, "direct", kHalving},
      {"one output channel", {1, 9, 13, 33}, {3, 3, 33, 1}, "narrow direct", kPadOne},
      {"three output channels", {1, 9, 11, 45}, {3, 3, 45, 3}, "direct", kPadOne},
      {"a long filter on a signal",
       {1, 1, 2000, 1},
       {1, 255, 1, 1},
       "narrow direct",
       {.stride = {1, 2, 1}, .pad = {0, 127, 0}}},
      {"three axes", {2, 5, 6, 7, 3}, {3, 2, 3, 3, 11}, "direct", {.stride = {2, 1, 2}, .pad = {1, 0, 1}}},
      {"three axes, dilated", {1, 6, 5, 7, 4}, {2, 3, 3, 4, 9}, "direct", {.dilation = {2, 1, 2}, .pad = {1, 1, 2}}},
      {"depthwise 3x3", {2, 9, 27, 19}, {3, 3, 1, 19}, "depthwise", kPadOne},
      {"depthwise 3x3 with a stride", {1, 10, 53, 24}, {3, 3, 1, 24}, "depthwise", kHalving},
      {"depthwise 5x5", {1, 7, 29, 9}, {5, 5, 1, 9}, "depthwise", {.pad = {2, 2, 0}}},
      {"depthwise 5x5 with a stride",
       {1, 9, 60, 17},
       {5, 5, 1, 17},
       "depthwise",
       {.stride = {2, 2, 1}, .pad = {1, 1, 0}},
       {5, 30}},
      {"depthwise, small and deep", {1, 7, 6, 421}, {3, 3, 1, 421}, "depthwise", kPadOne},
      {"depthwise on one pixel", {1, 1, 1, 40}, {3, 3, 1, 40}, "depthwise", kPadOne},
      {"depthwise, dilated", {1, 9, 21, 10}, {3, 4, 1, 10}, "depthwise", {.dilation = {2, 2, 1}, .pad = {2, 3, 0}}},
      {"depthwise with a multiplier", {2, 6, 11, 5}, {3, 3, 1, 15}, "depthwise", kPadOne},
      {"depthwise on three axes",
       {1, 4, 5, 9, 6},
       {3, 3, 3, 1, 6},
       "depthwise",
       {.stride = {2, 1, 1}, .pad = {1, 1, 1}}},
  };
}

std::vector<ConvCase> winograd_convolutions() {
  return {
      {"3x3", {1, 23, 29, 17}, {3, 3, 17, 27}, "winograd", kPadOne},
      {"3x3 on a batch, unpadded", {7, 10, 10, 24}, {3, 3, 24, 32}, "winograd"},
      {"5x5", {1, 15, 19, 16}, {5, 5, 16, 16}, "winograd", {.pad = {2, 2, 0}}},
      {"1x7", {1, 9, 17, 40}, {1, 7, 40, 48}, "winograd", {.pad = {0, 3, 0}}},
      {"7x1", {1, 17, 9, 43}, {7, 1, 43, 45}, "winograd", {.pad = {3, 0, 0}}},
      {"a long filter in segments", {1, 12, 61, 8}, {3, 21, 8, 8}, "winograd", {.pad = {1, 10, 0}}},
      {"a tall filter in segments", {1, 70, 6, 16}, {19, 1, 16, 16}, "winograd", {.pad = {9, 0, 0}}},
      {"a stride across", {1, 16, 40, 16}, {5, 5, 16, 32}, "winograd", {.stride = {1, 3, 1}, .pad = {2, 1, 0}}},
      {"a stride down", {2, 21, 12, 16}, {3, 7, 16, 32}, "winograd", {.stride = {2, 1, 1}, .pad = {1, 3, 0}}},
  };
}

void check_forward(const ConvCase& row, double tolerance) {
  SCOPED_TRACE(row.name);
  GraphCheck check;
  const ValueId x = check.values(row.input, false);
  const auto with_filter = [&](bool constant) {
    return check.add(Prim::Conv, row.output_shape(), row.attrs(), {x, check.values(row.filter, constant)});
  };
  check.expect_reference({with_filter(true), with_filter(false)}, row.algorithm, tolerance);
}

void check_gradients(const ConvCase& row, const std::string& algorithm, double tolerance) {
  SCOPED_TRACE(row.name);
  GraphCheck check;
  const ValueId dy = check.values(row.output_shape(), false);
  const bool constant = row.input.back() % 2 == 0;
  const ValueId dx = check.add(Prim::ConvGradInput, row.input, row.attrs(), {dy, check.values(row.filter, constant)});
  const ValueId dw = check.add(Prim::ConvGradFilter, row.filter, row.attrs(), {check.values(row.input, false), dy});
  check.expect_reference(
      {check.binary(BinaryOp::Add, dx, check.values({row.input.back()}, true)), check.unary({UnaryOp::Neg}, dw)},
      algorithm, tolerance);
}

TEST(CpuConvolution, Forward) {
  for (const ConvCase& row : plain_convolutions()) check_forward(row, 2e-6);
  check_forward({"no input channels", {1, 4, 4, 0}, {3, 3, 0, 5}, "zeros"}, 0);
}

TEST(CpuConvolution, Gradients) {
  for (const ConvCase& row : plain_convolutions()) check_gradients(row, "", 4e-6);
  check_gradients({"a large filter in slices", {1, 5, 5, 130}, {3, 3, 130, 120}, "", {.stride = {2, 2, 1}}},
                  "scattered", 4e-6);
  check_gradients({"a wide pointwise filter", {1, 5, 5, 130}, {1, 1, 130, 70}}, "gemm", 4e-6);
  check_gradients({"wide rows", {1, 4, 230, 1}, {2, 2, 1, 16}, "", {.stride = {3, 2, 1}}}, "scattered", 4e-6);
}

TEST(CpuConvolution, TransposedInSubpixelForm) {
  const ConvCase layers[] = {
      {"blocks that do not overlap", {2, 10, 14, 1}, {2, 2, 1, 16}, "sub-pixel gemm", {.stride = {2, 2, 1}}},
      {"4x4", {2, 10, 18, 9}, {4, 4, 9, 17}, "sub-pixel direct", kHalving},
      {"taps that the stride does not divide",
       {1, 11, 13, 3},
       {3, 5, 3, 7},
       "sub-pixel direct",
       {.stride = {2, 3, 1}, .pad = {1, 4, 0}}},
      {"pixels that no tap reaches", {1, 9, 11, 5}, {2, 3, 5, 4}, "sub-pixel direct", {.stride = {2, 3, 1}}},
      {"6x6", {1, 40, 40, 8}, {6, 6, 8, 24}, "sub-pixel winograd", {.stride = {2, 2, 1}, .pad = {2, 2, 0}}},
  };
  for (const ConvCase& row : layers) check_gradients(row, row.algorithm, kWinogradTolerance);
}

TEST(CpuConvolution, Bf16RoundsTheOperandsWhereTheProcessorHasIt) {
  const ConvCase layers[] = {
      {"pointwise", {1, 7, 9, 67}, {1, 1, 67, 83}},
      {"3x3 with a stride", {2, 9, 11, 33}, {3, 3, 33, 40}, "", kHalving},
  };
  for (const ConvCase& row : layers) {
    SCOPED_TRACE(row.name);
    GraphCheck check;
    const ValueId sums = check.conv(check.values(row.input, false), row.filter, row.window);
    check.expect_reference({check.unary({UnaryOp::Clamp, -1, 20}, sums)}, "");

    EXPECT_EQ(check.algorithms({.precision = Precision::Bf16}).find("bf16") != std::string::npos,
              cpu::has_bf16_products());
    check.expect_bf16_reference(cpu::has_bf16_products());
  }
}

TEST(CpuConvolution, WinogradForward) {
  for (const ConvCase& row : winograd_convolutions()) check_forward(row, kWinogradTolerance);
}

TEST(CpuConvolution, LargeWinogradFiltersStayPlainTaps) {
  const ConvCase layers[] = {
      {"3x3", {1, 23, 22, 107}, {3, 3, 107, 101}, "", kPadOne},
      {"1x7 in several pieces", {1, 9, 17, 371}, {1, 7, 371, 83}, "", {.pad = {0, 3, 0}}},
      {"5x1 with a stride across", {2, 18, 9, 171}, {5, 1, 171, 167}, "", {.stride = {1, 2, 1}, .pad = {2, 0, 0}}},
  };
  for (const ConvCase& row : layers) {
    SCOPED_TRACE(row.name);
    GraphCheck check;
    const ValueId sums = check.conv(check.values(row.input, false), row.filter, row.window);
    const ValueId biased = check.binary(BinaryOp::Add, sums, check.values({row.filter.back()}, true));
    check.expect_reference({check.unary({UnaryOp::Swish}, biased)}, "on plain taps", kWinogradTolerance);
    EXPECT_PRED_FORMAT2(testing::IsNotSubstring, "taps", check.algorithms({.disabled_rules = {"winograd_taps"}}));
  }
}

TEST(CpuConvolution, WinogradGradients) {
  check_gradients({"3x3", {9, 13, 11, 17}, {3, 3, 17, 35}, "", kPadOne}, "mirrored winograd", kWinogradTolerance);
  check_gradients({"1x7", {4, 9, 17, 32}, {1, 7, 32, 32}, "", {.pad = {0, 3, 0}}}, "mirrored winograd",
                  kWinogradTolerance);
}

TEST(CpuConvolution, WinogradCanBeSwitchedOff) {
  GraphCheck check;
  check.expect_reference({check.conv(check.values({1, 24, 24, 16}, false), {3, 3, 16, 16}, kPadOne)}, "winograd",
                         kWinogradTolerance);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "direct", check.algorithms({.disabled_rules = {"winograd"}}));
}

TEST(CpuConvolution, Epilogues) {
  const ConvCase layers[] = {
      {"pointwise", {1, 5, 7, 6}, {1, 1, 6, 21}, "gemm"},
      {"pointwise on whole vectors", {1, 5, 7, 64}, {1, 1, 64, 80}, "gemm"},
      {"narrow", {1, 5, 7, 40}, {3, 3, 40, 1}, "narrow", kPadOne},
      {"depthwise", {1, 5, 19, 11}, {3, 3, 1, 11}, "depthwise", kPadOne},
      {"winograd", {1, 11, 12, 24}, {3, 3, 24, 27}, "winograd", kPadOne},
  };
  for (const ConvCase& row : layers) {
    SCOPED_TRACE(row.name);
    GraphCheck check;
    const ValueId x = check.values(row.input, false);
    const ValueId skip = check.values(row.output_shape(), false);
    const auto channels = [&] { return check.values({row.filter.back()}, true); };
    const auto biased = [&] { return check.binary(BinaryOp::Add, check.conv(x, row.filter, row.window), channels()); };
    const UnaryAttrs relu{UnaryOp::Clamp, 0, std::numeric_limits<float>::infinity()};
    const auto scaled_hard_swish = [&](float factor) {
      return check.binary(BinaryOp::Mul, check.unary({UnaryOp::HardSwish}, biased()), check.scalar(factor));
    };
    const ValueId gated = biased();
    check.expect_reference(
        {check.unary(relu, check.binary(BinaryOp::Add, skip, biased())),
         check.binary(BinaryOp::Add, check.unary({UnaryOp::Clamp, -1, 20}, biased()), skip),
         check.binary(BinaryOp::Prelu, biased(), channels()),
         check.binary(BinaryOp::Add, check.unary({UnaryOp::LeakyRelu, 0.2F}, biased()), channels()),
         check.unary({UnaryOp::HardSwish}, biased()), scaled_hard_swish(0.75F), scaled_hard_swish(-2),
         check.binary(BinaryOp::Mul, check.unary({UnaryOp::Swish}, biased()), skip),
         check.binary(BinaryOp::Sub, check.unary(relu, gated), gated)},
        row.algorithm, kWinogradTolerance);
  }
}

TEST(CpuConvolution, BranchesOfAConcatenation) {
  GraphCheck check;
  const ValueId x = check.conv(check.values({1, 12, 12, 5}, false), {1, 1, 5, 17});
  const ValueId joined = check.add(Prim::Concat, {1, 12, 12, 72}, AxisAttrs{3},
                                   {x, check.conv(x, {3, 3, 17, 32}, kPadOne), check.conv(x, {3, 3, 1, 17}, kPadOne),
                                    check.conv(x, {3, 3, 17, 1}, kPadOne), check.conv(x, {1, 1, 17, 5})});
  check.expect_reference({check.unary({UnaryOp::Neg}, joined)}, "winograd", kWinogradTolerance);
}

TEST(CpuConvolution, SeparableChains) {
  const ConvCase middles[] = {
      {"3x3", {1, 37, 29, 3}, {3, 3, 1, 67}, "", kPadOne},
      {"3x3 with a stride, on a batch", {2, 33, 21, 3}, {3, 3, 1, 48}, "", kHalving},
      {"5x5 on narrow rows", {1, 90, 7, 2}, {5, 5, 1, 56}, "", {.pad = {2, 2, 0}}},
      {"dilated", {1, 50, 20, 2}, {3, 3, 1, 40}, "", {.dilation = {2, 2, 1}, .pad = {2, 2, 0}}},
      {"a stride past the filter", {1, 50, 20, 2}, {2, 2, 1, 40}, "", {.stride = {3, 3, 1}}},
  };
  for (const ConvCase& row : middles) {
    SCOPED_TRACE(row.name);
    GraphCheck check;
    const std::int64_t wide = row.filter.back();
    const auto activated = [&](ValueId x, UnaryOp op) {
      return check.unary({op, -1, 2}, check.binary(BinaryOp::Add, x, check.values({wide}, true)));
    };
    const auto filtered = [&](UnaryOp op) {
      const ValueId expanded = check.conv(check.values(row.input, false), {1, 1, row.input.back(), wide});
      return activated(check.conv(activated(expanded, op), row.filter, row.window), op);
    };
    const ValueId projected = check.conv(filtered(UnaryOp::Clamp), {1, 1, wide, 9});
    const ValueId with_skip = check.binary(BinaryOp::Add, projected, check.values(check.shape(projected), false));
    check.expect_reference({with_skip, filtered(UnaryOp::Swish)}, "separable chain", 4e-6);
    EXPECT_PRED_FORMAT2(testing::IsNotSubstring, "depthwise", check.algorithms({}));
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "depthwise", check.algorithms({.disabled_rules = {"separable_chain"}}));
  }
}

TEST(CpuConvolution, AValueWithASecondReaderEndsAChain) {
  GraphCheck check;
  const ValueId filtered = check.conv(check.values({1, 9, 9, 8}, false), {3, 3, 1, 8}, kPadOne);
  check.expect_reference({check.conv(filtered, {1, 1, 8, 8}), filtered}, "depthwise");
}

}  // namespace
}  // namespace weft::test
