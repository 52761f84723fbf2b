#include <gtest/gtest.h>

#include <random>

#include "backend/cpu/products/graph_check.h"

namespace weft::test {
namespace {

/// Any window, with padding that may differ at the two ends, on an image that it fits.
ConvCase random_convolution(std::mt19937& random) {
  const auto pick = [&](int low, int high) { return low + static_cast<int>(random() % (high - low + 1)); };
  const bool depthwise = pick(0, 3) == 0;
  const int groups = depthwise ? pick(2, 40) : pick(0, 5) == 0 ? 2 : 1;
  const int inputs = depthwise ? 1 : pick(1, 26);
  const int outputs = groups * (depthwise ? 1 + pick(0, 3) / 3 : pick(1, 36));
  ConvCase row{.input = {pick(1, 2), 0, 0, groups * inputs}, .filter = {0, 0, inputs, outputs}};
  for (int axis = 0; axis < 2; ++axis) {
    row.filter[axis] = pick(1, 5);
    row.window.stride[axis] = pick(0, 1) == 0 ? 1 : pick(1, 3);
    row.window.dilation[axis] = 1 + pick(0, 7) / 7;
    const int span = static_cast<int>(row.filter[axis] - 1) * row.window.dilation[axis] + 1;
    row.window.pad[axis] = pick(0, span - 1);
    const int padding = row.window.pad[axis] + pick(0, span - 1);
    row.input[axis + 1] = std::max(pick(1, 18), span - padding);
    row.output.push_back((row.input[axis + 1] + padding - span) / row.window.stride[axis] + 1);
  }
  return row;
}

TEST(CpuConvolution, RandomShapesAndTheirGradients) {
  constexpr int kCases = 200;
  for (int seed = 0; seed < kCases; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    std::mt19937 random(seed);
    const ConvCase row = random_convolution(random);
    GraphCheck check;
    const ValueId x = check.values(row.input, false);
    const ValueId filter = check.values(row.filter, seed % 2 == 0);
    const ValueId dy = check.values(row.output_shape(), false);
    const ValueId y = check.add(Prim::Conv, row.output_shape(), row.attrs(), {x, filter});
    check.expect_reference({check.conv(y, {1, 1, row.filter.back(), 1 + seed % 21}),
                            check.add(Prim::ConvGradInput, row.input, row.attrs(), {dy, filter}),
                            check.add(Prim::ConvGradFilter, row.filter, row.attrs(), {x, dy})},
                           "", 2e-5);
  }
}

}  // namespace
}  // namespace weft::test
