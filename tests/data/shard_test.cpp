// What one rank reads of a dataset. tests/distributed has the same under mpirun.
#include <atomic>

#include "data/stream.h"
#include "engine/random_scope.h"
#include "support/harness.h"
#include "weft/ops.h"

namespace weft::data {
namespace {

/// The batches of one pass, as `fit` reads them.
Tensors batches_for(const Dataset& batches, std::optional<Shard> shard) {
  RandomState random{.seed = 3};
  const RandomScope scope(random);
  const Stream stream = stream_of(batches.read(0));
  Tensors all;
  while (std::optional<PendingExample> batch = stream(shard ? Demand{Demand::kSomeRows, *shard} : Demand{})) {
    all.push_back(stack((shard ? std::move(*batch).only_rows_of(*shard, "test") : *batch).load(), 1));
  }
  return all;
}

TEST(Shards, MakeUpEachBatchAndDecodeOnlyTheirOwnRows) {
  std::atomic<int> decoded = 0;
  const Dataset rows = slices({range(0, 11)}).map([&](const Example& row) {
    ++decoded;
    return Example{row[0] + random_uniform({})};
  });
  const auto doubled = [](const Example& batch) { return Example{batch[0] * 2.0F}; };
  const auto centred = [](const Example& batch) { return Example{batch[0] - mean(batch[0])}; };
  const auto always = [](const Example&) { return true; };
  const Dataset ready = array({{range(0, 4)}, {range(4, 8)}, {range(8, 11)}});
  // Each with the number of examples that three ranks decode between them.
  const std::pair<Dataset, int> cases[] = {
      {rows.batch(4), 11},
      {rows.shuffle({.buffer_size = 5}).batch(4).prefetch(), 11},
      {rows.prefetch().batch(4).shuffle(), 11},
      {rows.skip(2).repeat().take(12).concatenate(rows.take(3)).batch(6), 15},
      {rows.select([](std::int64_t i) { return i % 2 == 0; }).batch(3), 6},
      {zip({rows, rows.shuffle()}).batch(4), 22},
      {zip({ready, rows.batch(4)}), 11},
      {rows.batch(4).map(doubled, {.row_wise = true}), 11},
      {Dataset([&](std::uint64_t) { return rows.read(7); }).batch(4), 11},
      {rows.batch(4).map(centred), 33},
      {rows.filter(always).batch(4), 33},
  };
  for (const auto& row : cases) {
    SCOPED_TRACE(&row - cases);
    const Tensors whole = batches_for(row.first, {});
    decoded = 0;
    std::vector<Tensors> shards;
    for (const int rank : {0, 1, 2}) shards.push_back(batches_for(row.first, Shard{rank, 3}));
    EXPECT_EQ(decoded, row.second);
    for (std::size_t i = 0; i < whole.size(); ++i) {
      EXPECT_TRUE(test::is_close(concat({shards[0].at(i), shards[1].at(i), shards[2].at(i)}), whole[i])) << i;
    }
  }
}

TEST(Shards, ExplainWhatCannotBeDivided) {
  const Dataset rows = slices({range(0, 8)});
  const auto twice = [](const Example& batch) { return Example{concat({batch[0], batch[0]})}; };
  const Shard half{0, 2};
  EXPECT_TRUE(test::throws([&] { batches_for(rows.batch(4).map(twice, {.row_wise = true}), half); }, "made 4 of 2"));
  EXPECT_TRUE(test::throws([&] { batches_for(zip({rows.batch(4), rows.batch(3)}), half); }, "3 rows, and another 4"));
}

}  // namespace
}  // namespace weft::data
