#include <algorithm>
#include <atomic>

#include "support/harness.h"
#include "weft/data.h"
#include "weft/ops/creation.h"
#include "weft/ops/math.h"

namespace weft::data {
namespace {

using test::has_values;
using test::throws;
using Numbers = std::vector<std::int32_t>;

Dataset count_to(int end) { return slices({range(0, end, 1, DType::Int32)}); }

Numbers numbers_in(const Dataset& dataset) {
  Numbers numbers;
  for (const Example& example : dataset) {
    for (const Tensor& x : example) {
      for (const std::int32_t value : x.data<std::int32_t>()) numbers.push_back(value);
    }
  }
  return numbers;
}

TEST(Dataset, Steps) {
  struct Row {
    Dataset dataset;
    Numbers expected;
    std::optional<std::int64_t> size;
  };
  const Dataset five = count_to(5);
  const Dataset odd = five.filter([](const Example& e) { return e[0].item<std::int32_t>() % 2 == 1; });
  const Row rows[] = {
      {five.map([](const Example& e) { return Example{e[0] * 2}; }), {0, 2, 4, 6, 8}, 5},
      {odd, {1, 3}, {}},
      {five.select([](std::int64_t i) { return i != 2; }), {0, 1, 3, 4}, {}},
      {five.skip(1).take(2), {1, 2}, 2},
      {five.take(9).skip(7), {}, 0},
      {five.take(-1).skip(-1), {}, 0},
      {five.take(2).repeat(2), {0, 1, 0, 1}, 4},
      {five.take(2).repeat().skip(1).take(3), {1, 0, 1}, 3},
      {odd.skip(2).repeat().take(1), {}, 1},
      {five.take(1).concatenate(array({{7}, {8}})), {0, 7, 8}, 3},
      {zip({five, five.skip(3)}), {0, 3, 1, 4}, 2},
      {five.batch(2), {0, 1, 2, 3, 4}, 3},
      {five.batch(2, {.small_last_batch = false}), {0, 1, 2, 3}, 2},
      {five.prefetch(2), {0, 1, 2, 3, 4}, 5},
  };
  for (const Row& row : rows) {
    SCOPED_TRACE(&row - rows);
    EXPECT_EQ(numbers_in(row.dataset), row.expected);
    EXPECT_EQ(numbers_in(row.dataset), row.expected) << "second pass";
    EXPECT_EQ(row.dataset.size(), row.size);
  }
}

TEST(Dataset, UnpacksPairsInARangeFor) {
  int batches = 0;
  for (auto [x, y] : slices({tensor({1.0f, 2.0f, 3.0f, 4.0f}, {2, 2}), tensor<std::string>({"a", "b"})}).batch(2)) {
    EXPECT_TRUE(has_values(x, {2, 2}, {1, 2, 3, 4}));
    EXPECT_EQ(y.data<std::string>()[1], "b");
    ++batches;
  }
  EXPECT_EQ(batches, 1);
}

TEST(Dataset, ShufflesRepeatably) {
  const auto shuffled = [] { return count_to(20).shuffle({.buffer_size = 20, .seed = 1}); };
  const Dataset dataset = shuffled();
  const Numbers first = numbers_in(dataset), sorted = numbers_in(count_to(20));
  EXPECT_NE(first, sorted);
  EXPECT_TRUE(std::is_permutation(first.begin(), first.end(), sorted.begin(), sorted.end()));
  EXPECT_NE(numbers_in(dataset), first);
  EXPECT_EQ(numbers_in(shuffled()), first);
  EXPECT_NE(numbers_in(shuffled().repeat(2).skip(20)), first);

  const Dataset fixed = count_to(20).shuffle({.buffer_size = 3, .reshuffle_each_iteration = false});
  const Numbers local = numbers_in(fixed);
  EXPECT_EQ(numbers_in(fixed), local);
  for (int i = 0; i < 20; ++i) EXPECT_LT(local[i], i + 3);
}

TEST(Dataset, PrefetchReadsOnlyAFewAheadAndPassesErrorsOn) {
  std::atomic<int> made = 0;
  const Dataset source = generator([&]() -> Reader {
    return [&, i = 0]() mutable -> std::optional<Example> {
      if (i == 10) throw Error("the source broke");
      ++made;
      return Example{i++};
    };
  });
  EXPECT_EQ(numbers_in(source.prefetch(2).take(3)), (Numbers{0, 1, 2}));
  EXPECT_LE(made, 5);
  const Reader reader = source.prefetch(4).read();
  for (int i = 0; i < 10; ++i) EXPECT_EQ(reader()->at(0).item<std::int32_t>(), i);
  EXPECT_TRUE(throws([&] { reader(); }, "the source broke"));
}

TEST(Dataset, ExplainsMisuse) {
  EXPECT_TRUE(throws([] { slices({zeros({2}), zeros({3})}); }, "same number of samples, got shapes [2] and [3]"));
  EXPECT_TRUE(throws([] { array({{1}, {1.0f}}).batch(2).to_vector(); }, "one holds int32[] and another float32[]"));
  EXPECT_TRUE(throws([] { count_to(2).batch(0); }, "must be positive"));
  EXPECT_TRUE(throws([] { count_to(2).repeat().to_vector(); }, "has no end"));
  EXPECT_TRUE(throws([] { Example{1}.get<0>(); }, "cannot be unpacked as a pair"));
}

}  // namespace
}  // namespace weft::data
