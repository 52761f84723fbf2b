#include "core/check.h"
#include "core/tensor_type.h"
#include "support/harness.h"

namespace weft {

TEST(Ints, GrowsPastItsInlineRoomAndShrinksAgain) {
  Ints values = Ints::sequence(9);
  values.insert(2, 50);
  values.erase(0);
  EXPECT_EQ(to_string(values), "[1,50,2,3,4,5,6,7,8]");
  while (!values.empty()) values.erase(0);
  values.push_back(4);
  EXPECT_EQ(values, Ints{4});
}

TEST(Shape, RefusesSizesThatOverflowOrPassTheLimit) {
  EXPECT_TRUE(test::throws([] { Shape{1LL << 40, 1LL << 40}.elements(); }, "too large"));
  EXPECT_TRUE(test::throws([] { Shape{2, -3}.elements(); }, "[2,-3] has a negative size"));
  EXPECT_TRUE(test::throws([] { TensorType{{1 << 20, 1 << 20}}.bytes(); }, "the limit tensor_bytes"));
  EXPECT_TRUE(test::throws([] { Shape{2, 3}.dim(-3); }, "[2,3] has no axis -3"));
  EXPECT_TRUE(test::throws([] { Shape{2, 3}.drop_last(3); }, "[2,3] has no axes from 0 up to -1"));
}

TEST(Shape, BoundsTheOtherSizesOfAnEmptyTensor) {
  EXPECT_TRUE(test::throws([] { Shape{0, 1LL << 40, 1LL << 40}.elements(); }, "too large"));
  EXPECT_TRUE(test::throws([] { TensorType{{1LL << 40, 0}}.bytes(); }, "the limit tensor_bytes"));
  EXPECT_EQ((TensorType{{1 << 20, 0}}.bytes()), 0);
}

TEST(Check, BroadcastsAndResolvesShapes) {
  const Check check{"op"};
  EXPECT_EQ(check.broadcast({4, 1, 0}, {3, 1}), (Shape{4, 3, 0}));
  EXPECT_TRUE(test::throws([&] { check.broadcast({2, 3}, {4}); }, "op: shapes [2,3] and [4] do not broadcast"));
  EXPECT_EQ(check.resolve({2, -1}, 6), (Shape{2, 3}));
  EXPECT_TRUE(test::throws([&] { check.resolve({4, -1}, 6); }, "6 values do not fit shape [4,-1]"));
  EXPECT_TRUE(test::throws([&] { check.resolve({-1, -1}, 6); }, "one size of -1"));
}

TEST(Tensor, HoldsEachElementType) {
  EXPECT_EQ(tensor<float>({1, 2, 3, 4}, {-1, 2}).shape(), (Shape{2, 2}));
  EXPECT_EQ(tensor(std::vector<bool>{true, false}).to_vector<bool>(), (std::vector<bool>{true, false}));
  EXPECT_EQ(tensor<std::string>({"a", "bc"}).data<std::string>()[1], "bc");
  EXPECT_EQ(tensor({std::complex<float>(1, 2)}).item<std::complex<float>>().imag(), 2);
  EXPECT_EQ(Tensor(7).item<std::int32_t>(), 7);
  EXPECT_EQ(Tensor(0.5).item(), 0.5F);
}

TEST(Tensor, NamesEachMisuse) {
  EXPECT_TRUE(test::throws([] { Tensor().shape(); }, "undefined"));
  EXPECT_TRUE(test::throws([] { Tensor(1).data<float>(); }, "int32[], not float32"));
  EXPECT_TRUE(test::throws([] { tensor<float>({1, 2}).item(); }, "its shape is [2]"));
  EXPECT_TRUE(test::throws([] { Tensor(1LL << 40).item<std::int32_t>(); }, "int64"));
}

}  // namespace weft
