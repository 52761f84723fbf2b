#include "plan/arena.h"

#include <random>

#include "support/harness.h"

namespace weft::plan {

TEST(Arena, AChainNeedsTwoBlocks) {
  std::vector<Lifetime> chain;
  for (int step = 0; step < 10; ++step) chain.push_back({1000, step, step + 1});
  EXPECT_EQ(layout_arena(chain, 64).bytes, 2048);
}

TEST(Arena, LiveBlocksNeverOverlapAndDeadOnesAreReused) {
  for (const int count : {300, 6000}) {
    std::mt19937 random(count);
    std::vector<Lifetime> blocks;
    for (int step = 0; step < count; ++step)
      blocks.push_back({1 + random() % 5000, step, step + static_cast<int>(random() % 12)});
    const ArenaLayout layout = layout_arena(blocks, 64);
    EXPECT_LT(layout.bytes, 40 * 5000);
    for (int a = 0; a < count; ++a) {
      ASSERT_EQ(layout.offsets[a] % 64, 0);
      ASSERT_LE(layout.offsets[a] + blocks[a].bytes, layout.bytes);
      for (int b = a + 1; b < count && b <= blocks[a].last; ++b) {
        ASSERT_TRUE(layout.offsets[a] + blocks[a].bytes <= layout.offsets[b] ||
                    layout.offsets[b] + blocks[b].bytes <= layout.offsets[a]);
      }
    }
  }
}

}  // namespace weft::plan
