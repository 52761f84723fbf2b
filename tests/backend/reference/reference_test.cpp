// The oracle itself is held to values that were worked out from the definitions.
#include <cmath>

#include "backend/reference/reference_backend.h"
#include "backend/reference/scalar.h"
#include "core/numbers.h"
#include "engine/record.h"
#include "support/harness.h"

namespace weft {
namespace {

Tensor computed(const Operation& op, const Tensors& inputs) {
  std::vector<ArrayView> views;
  for (const Tensor& input : inputs) views.push_back({buffer_of(input)->data(), &type_of(input)});
  const BufferPtr result = Buffer::allocate(op.type.bytes());
  reference::compute(op, views, result->data());
  return from_buffer(op.type, result);
}

double inner_product(const Tensor& a, const Tensor& b) {
  double total = 0;
  for (std::int64_t i = 0; i < a.size(); ++i) total += double{a.data()[i]} * b.data()[i];
  return total;
}

}  // namespace

TEST(Reference, IntegerArithmeticIsDefinedEverywhere) {
  constexpr std::int32_t kLowest = INT32_MIN;
  EXPECT_EQ(reference::binary(BinaryOp::FloorDiv, -7, 2), -4);
  EXPECT_EQ(reference::binary(BinaryOp::Mod, -7, 2), 1);
  EXPECT_EQ(reference::binary(BinaryOp::Div, -7, 2), -3);
  EXPECT_EQ(reference::binary(BinaryOp::Div, 7, 0), 0);
  EXPECT_EQ(reference::binary(BinaryOp::Div, kLowest, -1), kLowest);
  EXPECT_EQ(reference::binary(BinaryOp::Pow, 3, 4), 81);
  EXPECT_EQ(reference::binary(BinaryOp::ShiftLeft, 1, 40), kLowest);
  const double floats[] = {1e20, NAN};
  std::int32_t whole[2];
  cast_numbers(floats, DType::Float64, whole, DType::Int32, 2);
  EXPECT_EQ(whole[0], INT32_MAX);
  EXPECT_EQ(whole[1], 0);
}

TEST(Reference, WindowsSkipThePadding) {
  const Tensor x = tensor<float>({1, 2, 3, 4, 5, 6}, {1, 2, 3, 1});
  const Window window{.size = {2, 2, 1}, .stride = {1, 2, 1}, .pad = {0, 1, 0}};
  const Shape y{1, 1, 2, 1};
  const Tensor filter = tensor<float>({1, 10, 100, 1000}, {2, 2, 1, 1});
  EXPECT_TRUE(test::has_values(computed({Prim::Conv, {y}, ConvAttrs{window}}, {x, filter}), y, {4010, 6532}));
  EXPECT_TRUE(test::has_values(computed({Prim::Pool, {y}, PoolAttrs{PoolOp::Average, window}}, {x}), y, {2.5, 4}));
  EXPECT_TRUE(
      test::has_values(computed({Prim::Pool, {y, DType::Int32}, PoolAttrs{PoolOp::ArgMax, window}}, {x}), y, {3, 5}));
}

TEST(Reference, ConvolutionGradientsAreItsTransposes) {
  const ConvAttrs attrs{{.size = {3, 2, 1}, .stride = {2, 1, 1}, .dilation = {1, 2, 1}, .pad = {1, 1, 0}}, 2};
  const Tensor x = test::random_tensor({2, 5, 6, 4}, 1);
  const Tensor filter = test::random_tensor({3, 2, 2, 6}, 2);
  const Tensor dy = test::random_tensor({2, 3, 6, 6}, 3);
  const double expected = inner_product(dy, computed({Prim::Conv, type_of(dy), attrs}, {x, filter}));
  EXPECT_NEAR(inner_product(x, computed({Prim::ConvGradInput, type_of(x), attrs}, {dy, filter})), expected, 1e-4);
  EXPECT_NEAR(inner_product(filter, computed({Prim::ConvGradFilter, type_of(filter), attrs}, {x, dy})), expected, 1e-4);
}

TEST(Reference, ResizePlacesItsSamples) {
  const Tensor x = tensor<float>({0, 12}, {1, 1, 2, 1});
  const Shape y{1, 1, 4, 1};
  const auto resized = [&](ResizeAttrs attrs) { return computed({Prim::Resize, {y}, attrs}, {x}); };
  EXPECT_TRUE(test::has_values(resized({ResizeMode::Bilinear}), y, {0, 6, 12, 12}));
  EXPECT_TRUE(test::has_values(resized({ResizeMode::Bilinear, true}), y, {0, 4, 8, 12}));
  EXPECT_TRUE(test::has_values(resized({ResizeMode::Bilinear, false, true}), y, {0, 3, 9, 12}));
  EXPECT_TRUE(test::has_values(resized({ResizeMode::Nearest}), y, {0, 0, 12, 12}));
}

TEST(Reference, IndexingIgnoresWhatIsOutOfRange) {
  const Tensor x = tensor<float>({1, 2, 3}, {1, 1, 3, 1});
  const Tensor indices = tensor<std::int32_t>({2, 7, 2}, {1, 3});
  EXPECT_TRUE(test::has_values(computed({Prim::Gather, type_of(x)}, {x, indices}), x.shape(), {3, 0, 3}));
  EXPECT_TRUE(
      test::has_values(computed({Prim::Scatter, type_of(x), ScatterOp::Add}, {x, indices, x}), x.shape(), {1, 2, 7}));
}

TEST(Reference, FftOfAShiftedImpulseTurns) {
  const Tensor x = tensor<float>({0, 0, 1, 0, 0, 0, 0, 0}, {1, 4, 2});
  EXPECT_TRUE(
      test::has_values(computed({Prim::Fft, type_of(x), FftAttrs{}}, {x}), x.shape(), {1, 0, 0, -1, -1, 0, 0, 1}));
}

}  // namespace weft
